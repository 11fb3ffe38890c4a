"""What is asked, and what is quoted."""

from typing import Any

from pydantic import BaseModel, Field, model_validator

from stepsign.values import Money, Number, Quantity, UnitPrice


class Enquiry(BaseModel):
    product: str = Field(max_length=200, description="Its name in the price list.")
    quantity: Quantity = Field(description="How much is wanted, with its unit.")


class Request(Enquiry):
    stock: Quantity | None = Field(description="How much is in stock, with its unit.")
    enquiry: str | None = Field(
        default=None,
        max_length=200,
        description="The number of a buyer's request for quotes. With it, leave the stock out.",
    )

    @model_validator(mode="before")
    @classmethod
    def _a_buyer_knows_no_stock(cls, given: Any) -> Any:
        return {"stock": None} | given if isinstance(given, dict) and "enquiry" in given else given


class Quotation(BaseModel):
    # The board shows the first few fields, so the total and its caveats lead.
    number: str
    total: Money
    note: str | None = None
    product: str
    quantity: Quantity
    price: UnitPrice
    discount_percent: Number
    subtotal: Money
    discount: Money
    stock: Quantity | None
    short_stock: bool
    sample_prices: bool
