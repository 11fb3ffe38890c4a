"""What is owed to vendors, and what became of it."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from stepsign import Book
from stepsign.values import Money, Number

from ..models.fields import Name


class Payable(Book.Entry):
    """A payable is `approved` once. Later entries name it in `settles`."""

    kind: Literal["approved", "paid", "returned"]
    settles: Annotated[str, Field(max_length=100)] | None = None  # the id of an approved entry
    vendor: Name
    vendor_key: Name
    vendor_code: Name | None = None  # in the register, when it was approved
    document: Name | None = None  # the invoice's or credit note's number
    order_numbers: str = ""  # separated by spaces
    reference: str = ""  # to quote when paying
    payee: Name | None = None  # whom the invoice names, if not the vendor. No run pays them.
    dated: date | None = None  # of the document; of a payment, the day for which it was ordered
    due: date | None = None
    amount: Money  # below zero for a credit
    # An instruction counts as paid when it is signed: it has no later entry, and is in no run.
    pay_by: Literal["instruction", "run"] = "run"
    rate: Number | None = None  # one unit of its currency in `rate_currency`, if that is another
    rate_currency: str | None = None
    cost_centre: Name | None = None
    # Of an approved entry: goods + expense + tax + deposit - withheld - paid_otherwise = amount.
    goods: Money | None = None  # net, as the order book has them as invoiced, less returns
    expense: Money | None = None  # net, of what has no order, and differences
    tax: Money | None = None
    deposit: Money | None = None  # asked for, or below zero deducted
    withheld: Money | None = None  # tax that we pay for the vendor
    paid_otherwise: Money | None = None  # with no payment of ours, such as by direct debit


payables = Book(
    "payables",
    Payable,
    indexes=[
        ["settles"],
        ["vendor_key"],
        ["kind", "pay_by"],
        ["posted_on"],
        ["cost_centre", "posted_on"],
    ],
)
