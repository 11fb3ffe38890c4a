"""A provider that is three tools on an MCP server."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, RootModel, model_validator

from stepsign import LiveCase, Problem, Refused

from .forms import Offer


class McpTools(BaseModel):
    """The setting, which makes the provider."""

    model_config = ConfigDict(extra="forbid")

    server: str
    search: str
    book: str
    cancel: str
    sandbox: bool = False
    seconds: float = Field(default=30, gt=0, le=60)

    def __call__(self, case: LiveCase) -> "McpProvider":
        return McpProvider(case, self)


class Found(BaseModel):
    offers: list[Offer]


class Booked(BaseModel):
    reference: str | None = Field(default=None, min_length=1, max_length=200)
    refused: str | None = Field(default=None, min_length=1, max_length=500)

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if (self.reference is None) == (self.refused is None):
            raise ValueError("give either reference or refused")
        return self


class McpProvider:
    def __init__(self, case: LiveCase, tools: McpTools) -> None:
        self.name = tools.server
        self.sandbox = tools.sandbox
        self._case = case
        self._tools = tools

    async def search(self, request: Any, currency: str) -> Sequence[Offer]:
        arguments = {"request": request, "currency": currency}
        found = await self._case.call_tool(
            self.name, self._tools.search, arguments, Found, timeout=self._tools.seconds
        )
        return found.offers

    async def book(self, request: Any, offer: Offer, key: str) -> str:
        arguments = {"request": request, "offer": offer, "key": key}
        booked = await self._case.call_tool(
            self.name, self._tools.book, arguments, Booked, timeout=self._tools.seconds
        )
        if booked.reference is None:
            raise Refused(Problem("offer", "invalid", f"{self.name}: {booked.refused}"))
        return booked.reference

    async def cancel(self, key: str) -> None:
        anything = RootModel[JsonValue]
        await self._case.call_tool(
            self.name, self._tools.cancel, {"key": key}, anything, timeout=self._tools.seconds
        )
