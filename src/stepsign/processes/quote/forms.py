"""What is asked, and what is quoted."""

from pydantic import BaseModel, Field

from stepsign.values import Money, Number, Quantity, UnitPrice


class Enquiry(BaseModel):
    product: str = Field(max_length=200, description="Its name in the price list.")
    quantity: Quantity = Field(description="How much is wanted, with its unit.")


class Request(Enquiry):
    stock: Quantity = Field(description="How much is in stock, with its unit.")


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
    stock: Quantity
    short_stock: bool
    sample_prices: bool
