"""What steps 15 and 16 ask for."""

from typing import Literal

from pydantic import BaseModel, Field

from stepsign import File, Gate
from stepsign.values import Day, Money, PriceOrZero, Quantity

from .fields import MAX_LINES, LineNumber, Name, seldom

PaidBy = Literal["transfer", "direct_debit", "card", "cash", "offset"]
Kind = Literal["pro_forma", "corrected", "prepayment", "self_billed", "copy"]


class InvoiceLine(BaseModel):
    line: LineNumber
    quantity: Quantity | None = Field(default=None, description="The quantity billed.")
    price: PriceOrZero | None = Field(default=None, description="The price billed.")
    amount: Money | None = Field(default=None, description="Quantity times price, as printed.")
    discount: Money | None = Field(default=None, description="What is taken off that amount.")
    charge: Money | None = Field(default=None, description="What is added to that amount.")


class Invoice(BaseModel):
    number: Name = Field(description="The vendor's invoice number.")
    date: Day = Field(description="The day it was issued.")
    vendor: Name | None = Field(default=None, description="Who issued it, as printed.")
    order_number: Name | None = Field(default=None, description="Our order's number, if printed.")
    delivery_notes: list[Name] = Field(
        default=[], max_length=MAX_LINES, description="The delivery notes it bills, if printed."
    )
    total: Money = Field(description="The amount payable as printed, tax included.")
    lines: list[InvoiceLine] = Field(default=[], max_length=MAX_LINES)
    discount: Money | None = Field(default=None, description="Taken off the sum of its lines.")
    charge: Money | None = Field(default=None, description="Added to the sum of its lines.")
    prepaid: Money | None = Field(default=None, description="What it deducts as paid already.")
    rounding: Money | None = Field(default=None, description="What it adds to round the total.")
    addressee: Name | None = Field(default=None, description="To whom it is addressed.")
    addressee_tax_number: Name | None = Field(default=None, description="The addressee's.")
    vendor_tax_number: Name | None = Field(default=None, description="The issuer's.")
    payee: Name | None = Field(default=None, description="Who is to be paid, if not the vendor.")
    account: Name | None = Field(default=None, description="The bank account that it names.")
    paid_by: PaidBy | None = Field(default=None, description="How it says that it is paid.")
    payment_reference: Name | None = Field(default=None, description="To quote when paying.")
    corrects: list[Name] = Field(
        default=[], max_length=100, description="The earlier invoices that it refers to."
    )
    kind: Kind | None = Field(default=None, description="If it is no ordinary invoice.")


_LATE = "Invoices for deliveries that were paid without one."


class ReportGate(Gate):
    late_invoices: list[Invoice] = Field(default=[], max_length=100, description=_LATE)


class PaymentGate(Gate):
    model_config = seldom("invoice_later")

    invoice: Invoice | None = Field(
        default=None, description="The vendor's invoice for this delivery, if it has come."
    )
    credit_notes: list[Invoice] = Field(
        default=[], max_length=100, description="The vendor's new credit notes for this order."
    )
    file: File | None = Field(
        default=None, description="The invoice or credit note. An e-invoice is read."
    )
    files: list[File] = Field(default=[], max_length=100, description="Several of them.")
    late_invoices: list[Invoice] = Field(default=[], max_length=100, description=_LATE)
    invoice_later: bool = Field(
        default=False, description="Pay nothing now. The invoice will come by itself."
    )
