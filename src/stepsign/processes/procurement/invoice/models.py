"""What the two steps ask for and work out."""

from typing import Annotated

from pydantic import BaseModel, Field

from stepsign import File, Gate
from stepsign.values import Day, Money, PriceOrZero, Quantity, UnitPrice

from ..models.fields import MAX_LINES, MAX_ORDERS, Name
from ..models.invoices import Invoice, InvoiceLine
from ..models.payments import Instruction, PayBy, Share

OrderNumbers = Annotated[
    list[Name], Field(max_length=MAX_ORDERS, description="The orders that it bills.")
]
CostCentre = Annotated[
    Name | None, Field(description="Only if it has no order, as rent has: who bears the cost.")
]


class _Head(BaseModel):
    """Puts first the fields that most documents need."""

    file: File | None = Field(default=None, description="The invoice or credit note.")
    vendor: Name | None = None
    number: Name
    date: Day
    total: Money
    order_numbers: OrderNumbers = []
    cost_centre: CostCentre = None


class DocumentLine(InvoiceLine):
    order_number: Name | None = Field(default=None, description="If it bills several orders.")


class Document(Invoice, _Head):
    lines: list[DocumentLine] = Field(default=[], max_length=MAX_LINES)  # type: ignore[assignment]
    credit_note: bool = Field(default=False, description="A total below zero says the same.")
    tax: Money | None = Field(default=None, description="In the total, if it has no order.")
    withheld_tax: Money | None = Field(
        default=None, description="Tax that we keep back and pay for the vendor."
    )


class Arrival(Document):
    """A file may stand for these three."""

    number: Name | None = Field(default=None, description="The vendor's invoice number.")  # type: ignore[assignment]
    date: Day | None = Field(default=None, description="The day it was issued.")  # type: ignore[assignment]
    total: Money | None = Field(  # type: ignore[assignment]
        default=None, description="The amount payable as printed, tax included."
    )


class MatchGate(Gate):
    order_numbers: OrderNumbers = []  # noqa: RUF012
    cost_centre: CostCentre = None
    for_accepted_goods: bool = Field(
        default=False, description="It bills no goods that are still to come, though it is higher."
    )


class Compared(BaseModel):
    """One line of an order, as accepted and as billed."""

    order_number: str
    line: int
    item: str
    accepted: Quantity
    price: UnitPrice
    billed_quantity: Quantity | None = None
    billed_price: PriceOrZero | None = None
    difference: Money | None = None


class Matched(BaseModel):
    vendor: str
    vendor_code: str | None
    number: str
    order_numbers: list[str]
    cost_centre: str | None  # of one that has no order
    payable: Money  # below zero for a credit
    due: Day
    pay_by: PayBy
    instruction: Instruction | None
    reference: str
    payee: str | None  # whom it names, if not the vendor
    withheld_tax: Money | None
    excess: Money | None  # set if finance must give a reason
    compared: list[Compared]
    settled: list[Share]
    at_stake: list[Money]  # what the tiers judge
    awarded: list[Money]  # the same, as the awards were signed
