"""What step 8 asks for."""

from pydantic import BaseModel, Field

from stepsign import File
from stepsign.values import UnitPrice

from .fields import MAX_QUOTES, LineNumber, Text, VendorName


class Offer(BaseModel):
    vendor: VendorName
    line: LineNumber
    price: UnitPrice = Field(description="The new price. The quote's other terms still apply.")
    source: Text | None = Field(default=None, description="The URL of a page that states it.")
    excerpt: Text | None = Field(default=None, description="The source's words, with the price.")
    attachment: File | None = Field(
        default=None, description="The vendor's attached mail or quotation that states it."
    )


class Negotiation(BaseModel):
    offers: list[Offer] = Field(
        default=[], max_length=MAX_QUOTES, description="Empty if no price changed."
    )
    notes: Text | None = Field(default=None, description="With whom you negotiated, and how.")
