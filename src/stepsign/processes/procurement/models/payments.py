"""What steps 15 and 16 work out."""

from typing import Literal

from pydantic import BaseModel

from stepsign.values import Day, Money, Number, Quantity

from .invoices import Invoice

PayBy = Literal["instruction", "run"]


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
    excess: Money | None = None  # above the tolerance, and accepted by finance


class Billed(BaseModel):
    """Goods of one line, at the order's price."""

    line: int
    item: str
    quantity: Quantity
    net: Money
    tax: Money


class Share(BaseModel):
    """What a settlement changes on one order."""

    order_number: str
    vendor: str
    cost_centre: str | None = None
    rate: Number
    requisition_currency: str
    order_total: Money
    order_tax: Money
    payable: Money  # below zero for a credit that leaves the order
    credited: Money
    credit_left: Money
    credit_note: str | None = None  # its number, if this is the share of one
    credit_used: Money | None = None  # of what earlier settlements left
    credit_from: list[str] = []  # the credit notes that left it
    paid_otherwise: Money | None = None
    deposit_change: Money | None = None  # asked for, or below zero deducted
    adjustment: Money | None = None  # differences, less credits for which no goods went back
    matches: list[Match] = []
    invoiced: list[Billed] = []
    returned: list[Billed] = []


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
    invoice_later: bool = False
    pay_by: PayBy | None = None  # release 0.1.0 knew instructions alone
    due: Day | None = None
    reference: str | None = None  # for a run to quote
    payee: str | None = None  # whom the invoice names, if not the vendor
    vendor_code: str | None = None
    deposit_change: Money | None = None  # these five are as in `Share`
    credit_used: Money | None = None
    credit_from: list[str] = []
    adjustment: Money | None = None
    invoiced: list[Billed] = []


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
    settled: list[Share] = []  # by the late invoices, and the refunds
