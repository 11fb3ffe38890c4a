"""An invoice or credit note with its figures as stated, whatever its format."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Literal

from pydantic import BaseModel

from stepsign.values import Money

from ...models.invoices import Kind, PaidBy
from ..errors import Translatable, text


class EInvoiceLine(BaseModel):
    id: str
    item: str | None
    order_line: str | None = None
    quantity: Decimal
    unit_code: str | None
    price: Decimal  # net of tax, for the base quantity
    base_quantity: Decimal | None = None
    base_unit_code: str | None = None
    adjustment: Money  # the line's charges less its allowances
    charge: Money | None = None  # the charges alone
    amount: Money
    gross: bool = False  # the price and the amount include tax
    recomputed: Money | None  # only where it is not the amount


class EInvoice(BaseModel):
    kind: Literal["invoice", "credit_note"]
    syntax: Literal["UBL", "CII", "MIG", "QR", "数电票"]
    type_code: str | None = None
    special: Kind | None = None  # if it is no ordinary invoice
    number: str
    date: date
    vendor: str | None  # a QR code gives the tax number alone
    vendor_tax_number: str | None = None
    buyer: str | None = None
    buyer_tax_number: str | None = None
    payee: str | None = None  # only if it is not the vendor
    accounts: list[str] = []
    paid_by: PaidBy | None = None
    payment_reference: str | None = None
    delivery_notes: list[str] = []
    corrects: list[str] = []  # the numbers of earlier invoices
    order_reference: str | None = None
    line_total: Money | None = None
    allowances: Money | None = None  # on the whole invoice, as are the charges
    charges: Money | None = None
    tax: Money | None = None
    tax_exclusive: Money | None
    tax_inclusive: Money | None
    prepaid: Money | None = None
    rounding: Money | None = None
    total: Money  # the amount payable
    lines: list[EInvoiceLine]
    warnings: list[Translatable] = []


def added(lines: list[EInvoiceLine], currency: str) -> Money:
    return Money.rounded(sum(line.amount.exact for line in lines), currency)


def line_warnings(lines: list[EInvoiceLine], stated: Money | None, step: Fraction) -> Iterator[str]:
    """Their sum may be off by less than `step` for each line."""
    for line in lines:
        if line.recomputed:
            yield text(
                "{place} states {amount}, but quantity times price is {product}.",
                place=text("Invoice line {line}", line=line.id),
                amount=line.amount,
                product=line.recomputed,
            )
    if lines and stated:
        together = added(lines, stated.currency)
        if together != stated and abs(together.exact - stated.exact) >= step * len(lines):
            yield text(
                "The lines add up to {added}, not to the stated {stated}.",
                added=together,
                stated=stated,
            )
