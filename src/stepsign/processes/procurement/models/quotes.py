"""A vendor's quote for one line."""

import re
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Field, model_validator

from stepsign import File
from stepsign.values import Day, Money, PriceOrZero, Quantity, UnitPrice, says_free

from .fields import LineNumber, Percent, Text, VendorName

# A price in words names no currency or unit. This stands for it until its line is known.
FREE_IN_WORDS = UnitPrice(Decimal(0), "EUR", "lump_sum")


class Quote(BaseModel):
    vendor: VendorName
    line: LineNumber
    price: PriceOrZero = Field(description="As the vendor states it, with currency and unit.")
    source: Text = Field(description="The URL of the page, or the document, that states the price.")
    excerpt: Text = Field(
        description="The source's own words, with the price in them. Of a table, one row's cells "
        "in order, with no headings: 'Bolt | M8 | 0.12'."
    )
    attachment: File | None = Field(
        default=None, description="The attached quotation or screenshot, if no page can be read."
    )
    each: Quantity | None = Field(
        default=None,
        description="What this vendor's box, bag or other pack holds, or what its sheet, bar or "
        "piece weighs, if the price is for one. The excerpt must state it.",
        examples=["100 piece", "140 kg"],
    )
    tax_rate: Percent | None = Field(default=None, description="In percent, such as '13'.")
    tax_included: bool = Field(default=False, description="Whether the price includes the tax.")
    freight: Money | None = Field(default=None, description="For the whole line, net of tax.")
    min_quantity: Quantity | None = Field(default=None, description="The least the vendor sells.")
    valid_until: Day | None = Field(default=None, description="The last day the price holds.")
    free: bool = Field(
        default=False, description="True if the vendor gives this line free of charge, at price 0."
    )

    @model_validator(mode="before")
    @classmethod
    def _free_in_words(cls, given: Any) -> Any:
        price = given.get("price") if isinstance(given, dict) else None
        if isinstance(price, str) and not re.search(r"[^\D0]", price) and says_free(price):
            return given | {"price": FREE_IN_WORDS, "free": True}
        return given
