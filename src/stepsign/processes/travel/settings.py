"""What a travel office can set."""

from collections.abc import Collection
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, ImportString, model_validator

from stepsign.values import Money

from .mcp_provider import McpTools
from .providers import ProviderFactory


def _tools_if_table(given: object) -> object:
    return McpTools.model_validate(given) if isinstance(given, dict) else given


Chosen = Annotated[ImportString[ProviderFactory], BeforeValidator(_tools_if_table)]


class Settings(BaseModel):
    limit: Money = Field(
        default=Money.parse("2000 USD"), description="A manager signs for what goes over this."
    )
    side_by_side: bool = Field(default=False, description="Open flight and hotel together.")
    providers: dict[str, Chosen] = Field(
        default={}, description='By specialist: "module:name" or MCP tools. Else the sandbox.'
    )
    remote: dict[str, str] = Field(
        default={}, description="By specialist: the name in `agents` of one that runs elsewhere."
    )
    model_seconds: float = Field(
        default=30, gt=0, le=120, description="How long a model has to call its tool."
    )


def settings_for(specialists: Collection[str]) -> type[Settings]:
    """A misspelt specialist would quietly stay with the sandbox."""

    class Checked(Settings):
        @model_validator(mode="after")
        def _known(self) -> "Checked":
            for name in ("providers", "remote"):
                if unknown := getattr(self, name).keys() - set(specialists):
                    raise ValueError(f"{name} has {min(unknown)}. Use: {', '.join(specialists)}.")
            if both := self.providers.keys() & self.remote.keys():
                raise ValueError(f"{min(both)} is in both providers and remote. Keep one.")
            return self

    return Checked
