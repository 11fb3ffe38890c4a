"""What a specialist is: one kind of request, one prompt and one tool."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from stepsign import LiveCase

from .forms import Booking, Trip
from .providers import Provider
from .sandbox import Sandbox, Simulation
from .settings import Settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.runnables import Runnable

Book = Callable[[], Awaitable[str]]


@dataclass(frozen=True)
class Specialist:
    name: str
    purpose: str  # describes its tool to a model, and its agent to callers
    form: type[BaseModel]  # its request: flat, each field described
    request: Callable[[Trip, Mapping[str, Booking]], BaseModel]  # given earlier bookings by name
    simulate: Simulation  # the sandbox's offers
    wanted: Callable[[Trip], bool] | None = None

    @property
    def tool(self) -> str:
        return f"book_{self.name}"

    def provider(self, case: LiveCase) -> Provider:
        chosen = case.settings(Settings).providers.get(self.name)
        return chosen(case) if chosen else Sandbox(case, self.simulate)

    def runnable(
        self, model: "BaseChatModel", checked: Mapping[str, str], book: Book
    ) -> "Runnable[dict[str, Any], str]":
        """From `{"input": text}` to a reference. It books only if the model asks for `checked`."""
        from .llm_chain import chain  # LangChain is an extra

        return chain(self.name, self.tool, self.purpose, self.form, model, checked, book)
