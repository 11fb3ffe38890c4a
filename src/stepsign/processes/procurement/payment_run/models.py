"""The forms and results of a payment run."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from stepsign import Gate
from stepsign.values import Day, Money, Number

from ..models.fields import Name
from ..models.vendors import Bank


class Selection(BaseModel):
    pay_on: Day = Field(description="The day on which the bank pays. All that is due by then.")
    returned_from: Name | None = Field(
        default=None,
        description="Only to report a payment that came back late: the number of its run.",
    )


class BatchGate(Gate):
    hold_back: list[Name] = Field(
        default=[], max_length=200, description="Vendors or invoice numbers not to pay this time."
    )
    refunded: list[Name] = Field(
        default=[],
        max_length=200,
        description="The numbers of credit notes that the vendor has paid back, or that you "
        "deducted from a transfer yourselves.",
    )


class Returned(BaseModel):
    payment: Name = Field(description="Its number, such as RUN-000001-2, or its payee.")
    reason: Name = Field(description="As the bank gives it.")


class ConfirmationGate(Gate):
    returned: list[Returned] = Field(
        default=[], description="The payments that the bank did not make, or that came back."
    )


class Item(BaseModel):
    """A payable or a credit, with what the book needs to mark it as paid."""

    entry: str  # its id in the book
    vendor: str
    vendor_key: str
    vendor_code: str | None
    document: str | None
    order_numbers: str
    due: date | None
    amount: Money
    rate: Number | None
    rate_currency: str | None
    cost_centre: str | None


class Transfer(BaseModel):
    number: str  # the bank reports it back
    payee: str
    amount: Money
    reference: str
    holder: str
    account: str
    bank_code: str | None
    items: list[Item]


Why = Literal["vendor_blocked", "not_registered", "no_account", "credit_waits", "held_back"]


class LeftOut(BaseModel):
    vendor: str
    document: str
    amount: Money
    reason: Why


class Selected(BaseModel):
    number: Annotated[str, Field(max_length=30)]
    pay_on: date
    returned_from: str | None = None
    payments: list[Transfer] = []  # of that earlier run


class Carried(BaseModel):
    """For the next run: of all that was approved before that day, only these cases' was open."""

    before: date
    cases: list[str]


class Run(BaseModel):
    case_id: str


class Batch(BaseModel):
    number: str
    pay_on: date
    outcome: str
    totals: list[Money]  # one for each currency
    paid_from: Bank | None  # None if nothing is paid
    payments: list[Transfer]
    set_off: list[Item]  # invoices and credits that cancel each other exactly
    refunded: list[Item] = []  # credits that were settled outside any run
    left_out: list[LeftOut]
    carried: Carried


class CameBack(Transfer):
    reason: str


class Confirmation(BaseModel):
    paid: list[str]  # the payments' numbers
    returned: list[CameBack]
