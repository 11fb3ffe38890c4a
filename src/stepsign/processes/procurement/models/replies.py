"""What a vendor fills in on its page, and what is kept of it."""

from typing import Annotated

from pydantic import BaseModel, Field

from stepsign import File, Gate
from stepsign.values import Day, Money, Quantity, UnitPrice

from .fields import MAX_LINES, Name, Percent, seldom

Note = Annotated[str, Field(max_length=1_000)]


class SendGate(Gate):
    model_config = seldom("send")

    send: bool = Field(default=False, description="Send it to each vendor in the register.")


class Price(BaseModel):
    line: int
    price: UnitPrice
    freight: Money | None = Field(default=None, description="For the whole line, net of tax.")
    min_quantity: Quantity | None = None


class Quotation(BaseModel):
    prices: list[Price] = Field(default=[], max_length=MAX_LINES)
    tax_rate: Percent | None = Field(default=None, description="In percent, such as '13'.")
    tax_included: bool = False
    valid_until: Day | None = None
    quotation: File | None = Field(
        default=None, description="In place of the prices, or with them."
    )
    note: Note | None = None


class Priced(Price):
    """With the line as it then was, since a requisition can change."""

    item: str
    spec: str | None
    quantity: Quantity


class Quoted(Quotation):
    prices: list[Priced] = []  # type: ignore[assignment]


class Confirmation(BaseModel):
    confirmed: bool = Field(default=False, description="We will deliver as ordered.")
    proposed_date: Day | None = Field(default=None, description="If you cannot keep the date.")
    note: Note | None = None


class Bill(BaseModel):
    file: File
    number: Name | None = Field(default=None, description="An e-invoice needs only its file.")
    date: Day | None = None
    total: Money | None = None


class Billed(Bill):
    """The first answer of the process `invoice`."""

    vendor: str
    order_numbers: list[str]
