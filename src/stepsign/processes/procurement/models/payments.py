"""What steps 15 and 16 work out."""

from pydantic import BaseModel

from stepsign.values import Money

from .invoices import Invoice


class Match(BaseModel):
    number: str  # of the invoice
    delivery_notes: list[str]
    goods_value: Money
    corrected: Money  # billed too much, and made up for by a credit note
    difference: Money  # what is left over: less the next two, it counts against the tolerance
    rounding: Money | None = None  # the document's own, stated or not
    underbilled: Money | None = None  # by which it is below its goods
    paid_otherwise: Money | None = None  # with no instruction of ours: prepaid, or debited
    replaces: list[str] = []  # the invoices that it corrects


class Instruction(BaseModel):
    payee: str
    amount: Money
    reference: str


class Payment(BaseModel):
    vendor: str
    order_number: str
    delivery_note: str
    accepted_value: Money  # of all the order's deliveries so far
    paid_before: Money
    self_billed: Money | None  # this delivery's value, if it had no invoice
    credited: Money  # by this payment's credit notes
    credit_left: Money
    payable: Money
    instruction: Instruction | None  # None if nothing is payable
    invoice: Invoice | None
    late_invoices: list[Invoice]
    credit_notes: list[Invoice]
    matches: list[Match]
    paid_otherwise: Money | None = None  # by this payment's invoices
    withheld: Money | None = None  # of this delivery's value, until the final invoice


class Refund(BaseModel):
    vendor: str
    amount: Money


class Duration(BaseModel):
    step: str
    seconds: int


class Report(BaseModel):
    spent: Money
    saved: Money
    durations: list[Duration]
    refunds: list[Refund]  # credit that no payment was left to use up
    late_invoices: list[Invoice]
    matches: list[Match]
