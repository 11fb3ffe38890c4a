"""A vendor's quote for one line."""

from pydantic import BaseModel, Field

from stepsign import File
from stepsign.values import Day, Money, Number, Quantity, UnitPrice

from .fields import LineNumber, Text, VendorName


class Quote(BaseModel):
    vendor: VendorName
    line: LineNumber
    price: UnitPrice = Field(description="As the vendor states it, with currency and unit.")
    source: Text = Field(description="The URL of the page, or the document, that states the price.")
    excerpt: Text = Field(description="The source's own words, with the price in them.")
    attachment: File | None = Field(
        default=None, description="The attached quotation or screenshot, if no page can be read."
    )
    each: Quantity | None = Field(
        default=None,
        description="What this vendor's box, pack, set or roll holds, if the price is for one. "
        "The excerpt must state it.",
        examples=["100 piece"],
    )
    tax_rate: Number | None = Field(default=None, description="In percent, such as '13'.")
    tax_included: bool = Field(default=False, description="Whether the price includes the tax.")
    freight: Money | None = Field(default=None, description="For the whole line, net of tax.")
    min_quantity: Quantity | None = Field(default=None, description="The least the vendor sells.")
    valid_until: Day | None = Field(default=None, description="The last day the price holds.")
