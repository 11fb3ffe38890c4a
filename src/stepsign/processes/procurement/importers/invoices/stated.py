"""An invoice or credit note with its figures as stated, whatever its format."""

from datetime import date
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from stepsign.values import Money

from ...models.invoices import Kind, PaidBy


class StatedLine(BaseModel):
    id: str
    item: str | None
    order_line: str | None
    quantity: Decimal
    unit_code: str | None
    price: Decimal  # net of tax, for the base quantity
    base_quantity: Decimal | None
    base_unit_code: str | None
    adjustment: Money  # the line's charges less its allowances
    charge: Money | None = None  # the charges alone
    amount: Money
    gross: bool = False  # the price and the amount include tax
    recomputed: Money | None  # only where it is not the amount


class Stated(BaseModel):
    kind: Literal["invoice", "credit_note"]
    syntax: Literal["UBL", "CII", "MIG", "QR", "数电票"]
    type_code: str | None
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
    order_reference: str | None
    line_total: Money | None
    allowances: Money | None = None  # on the whole invoice, as are the charges
    charges: Money | None = None
    tax: Money | None = None
    tax_exclusive: Money | None
    tax_inclusive: Money | None
    prepaid: Money | None
    rounding: Money | None
    total: Money  # the amount payable
    lines: list[StatedLine]
    warnings: list[str]
