"""What is owed to vendors, and what was spent with them."""

from collections.abc import Callable, Iterator
from datetime import date
from typing import Any

from pydantic import BaseModel

from stepsign import Database
from stepsign.values import Money

from ..books.payables import Payable, payables
from ..vendors.lookup import spelling
from .days import changes

# Each age, and the most days overdue that it holds.
AGES = {"not_due": 0, "overdue_30": 30, "overdue_60": 60, "overdue_90": 90, "overdue_longer": None}

# By that day, each payment of it, if it had any, had come back.
# With `=`, SQLite would go through the index of all that were ever approved.
_UNPAID = """vendor_key = :key AND pay_by <> 'instruction'
    AND kind NOT IN ('paid', 'returned') AND 0 = (
    SELECT COALESCE(SUM(CASE later.kind WHEN 'paid' THEN 1 ELSE -1 END), 0) FROM payables later
    WHERE later.settles = payables.case_id || '-' || payables.seq || '-' || payables."no"
        AND later.posted_on <= :day AND (later.voided_on IS NULL OR later.voided_on > :day))"""
_CODES = """SELECT vendor_key, MIN(vendor_code) AS vendor_code FROM payables
    WHERE vendor_code IS NOT NULL AND posted_on <= :day GROUP BY vendor_key"""


class Unpaid(BaseModel):
    vendor: str
    document_number: str | None
    order_numbers: str
    due_on: date
    not_due: Money | None = None
    overdue_30: Money | None = None
    overdue_60: Money | None = None
    overdue_90: Money | None = None
    overdue_longer: Money | None = None
    amount: Money


class VendorSpend(BaseModel):
    vendor: str
    net: Money
    tax: Money
    total: Money


class CentreSpend(BaseModel):
    cost_centre: str | None
    net: Money
    tax: Money
    total: Money


class MonthSpend(BaseModel):
    month: str
    net: Money
    tax: Money
    total: Money


class _Vendor(BaseModel):
    vendor_key: str


class _Code(_Vendor):
    vendor_code: str


def payables_by_age(db: Database, as_of: date) -> Iterator[Unpaid]:
    for each in _unpaid(db, as_of):
        due = each.due or each.posted_on
        age = next(age for age, most in AGES.items() if most is None or (as_of - due).days <= most)
        if each.amount.amount:
            yield Unpaid(
                **dict(each) | {"due_on": due, age: each.amount}, document_number=each.document
            )


def _unpaid(db: Database, as_of: date) -> Iterator[Payable]:
    """A vendor at a time."""
    vendors = db.select(_Vendor, "SELECT DISTINCT vendor_key FROM payables")
    for key in sorted(row.vendor_key for row in vendors):
        found = db.entries(payables, _UNPAID, as_of=as_of, key=key, day=as_of)
        yield from sorted(found, key=lambda each: each.due or each.posted_on)


def spend_by_vendor(db: Database, as_of: date, since: date | None) -> list[VendorSpend]:
    """Names that had one code in the register are one vendor."""
    codes = {row.vendor_key: row.vendor_code for row in db.select(_Code, _CODES, day=as_of)}

    def vendor(_: date, each: Payable) -> tuple[object, str]:
        code = each.vendor_code or codes.get(each.vendor_key)
        return (code, None if code else each.vendor_key), each.vendor

    rows = (VendorSpend(vendor=name, **sums) for name, sums in _spend(db, since, as_of, vendor))
    return sorted(rows, key=lambda row: (row.net.currency, -row.net.amount))


def spend_by_cost_centre(db: Database, as_of: date, since: date | None) -> list[CentreSpend]:
    def centre(_: date, each: Payable) -> tuple[object, str]:
        return spelling(each.cost_centre or ""), each.cost_centre or ""

    found = _spend(db, since, as_of, centre)
    rows = (CentreSpend(cost_centre=name or None, **sums) for name, sums in found)
    return sorted(rows, key=lambda row: (row.net.currency, -row.net.amount))


def spend_by_month(db: Database, as_of: date, since: date | None) -> list[MonthSpend]:
    found = _spend(db, since, as_of, lambda day, _: (f"{day:%Y-%m}", f"{day:%Y-%m}"))
    rows = (MonthSpend(month=name, **sums) for name, sums in found)
    return sorted(rows, key=lambda row: (row.net.currency, row.month))


def _spend(
    db: Database,
    since: date | None,
    as_of: date,
    group: Callable[[date, Payable], tuple[object, str]],
) -> Iterator[tuple[str, dict[str, Any]]]:
    """What was approved, less credits. A deposit is no spend. `group` gives a key and a name."""
    sums: dict[object, tuple[str, Money, Money]] = {}
    for day, sign, each in changes(db, payables, "kind = 'approved'", since, as_of):
        (key, name), zero = group(day, each), each.amount * 0
        name, net, tax = sums.get((key, zero.currency), (name, zero, zero))
        net += ((each.goods or zero) + (each.expense or zero)) * sign
        sums[key, zero.currency] = name, net, tax + (each.tax or zero) * sign
    for name, net, tax in sums.values():
        if net.amount or tax.amount:
            yield name, {"net": net, "tax": tax, "total": net + tax}
