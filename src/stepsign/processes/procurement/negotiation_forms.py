"""What step 8 asks for."""

from pydantic import BaseModel, Field

from stepsign.values import UnitPrice

from .fields import MAX_QUOTES, LineNumber, Text, VendorName


class Offer(BaseModel):
    vendor: VendorName
    line: LineNumber
    price: UnitPrice = Field(description="The new price. The quote's other terms still apply.")


class Negotiation(BaseModel):
    offers: list[Offer] = Field(
        default=[], max_length=MAX_QUOTES, description="Empty if no price changed."
    )
    notes: Text | None = Field(default=None, description="With whom you negotiated, and how.")
