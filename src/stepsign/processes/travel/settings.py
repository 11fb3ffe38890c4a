"""What a travel office can set."""

from pydantic import BaseModel, Field, ImportString

from stepsign.values import Money

from .providers import ProviderFactory


class Settings(BaseModel):
    limit: Money = Field(
        default=Money.parse("2000 USD"), description="A manager signs for what goes over this."
    )
    side_by_side: bool = Field(default=False, description="Open flight and hotel together.")
    providers: dict[str, ImportString[ProviderFactory]] = Field(
        default={}, description='By specialist: "module:name". The others use the sandbox.'
    )
    model_seconds: float = Field(
        default=30, gt=0, le=120, description="How long a model has to call its tool."
    )
