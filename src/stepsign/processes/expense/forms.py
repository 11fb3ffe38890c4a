"""What a claim asks for, what comes of it, and what a finance department can set."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from stepsign import File
from stepsign.values import Day, Money, Number

Limit = Annotated[Number, Field(ge=0)]


class Claim(BaseModel):
    date: Day = Field(description="The day on which the money was spent.")
    amount: Money = Field(description="What was spent.")
    purpose: str = Field(max_length=1_000, description="What it was spent on.")
    receipt: File | None = None
    category: str | None = Field(default=None, max_length=200, description="Such as travel.")


class Reimbursement(Claim):
    request_id: str
    status: Literal["pending", "approved"]
    claimant: str = Field(max_length=200)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: Limit = Field(
        default=100,
        validate_default=True,
        description="The largest claim that needs no signature, in the home currency.",
    )
    daily_limit: Limit | None = Field(
        default=None, description="The same for the sum of a person's claims with one date."
    )
