"""The books as double entries, for an accounting system."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from decimal import Decimal
from heapq import merge
from itertools import groupby
from typing import Any, Literal

from pydantic import BaseModel

from stepsign import Database
from stepsign.values import Money

from ..books.order_book import Movement, order_book
from ..books.payables import Payable, payables
from ..models.accounts import Accounts
from ..settings import Settings
from .days import changes

Event = Literal["goods_accepted", "goods_returned", "payable_approved", "paid", "payment_returned"]
Debits = list[tuple[str, Money | None]]  # by account; a credit is below zero
Entry = tuple[str, Event, Debits, dict[str, Any]]  # its id, and what else its rows say


class Posting(BaseModel):
    posted_on: date
    entry_id: str
    ledger_account: str
    debit: Money | None
    credit: Money | None
    event: Event
    reversal: bool
    vendor: str
    document_number: str | None
    order_numbers: str
    reference: str = ""  # of a payment, as the bank has it
    cost_centre: str | None
    rate: Decimal | None  # one unit of its currency in `rate_currency`
    rate_currency: str | None


def journal(db: Database, as_of: date, since: date | None, settings: Settings) -> Iterator[Posting]:
    goods = changes(db, order_book, "kind IN ('accepted', 'returned')", since, as_of)
    money = changes(db, payables, "TRUE", since, as_of)
    accounts = settings.accounts
    both = _postings(goods, accounts, _of_goods), _postings(money, accounts, _of_payable)
    yield from merge(*both, key=lambda row: row.posted_on)


def hledger(rows: Iterable[Posting]) -> Iterator[str]:
    yield "decimal-mark ."  # or 1.050 could be a thousand and fifty
    for entry_id, own in groupby(rows, lambda row: row.entry_id):
        first, *others = own
        what = first.event.replace("_", " ") + (", reversed" if first.reversal else "")
        tags = {"document": first.document_number, "orders": first.order_numbers}
        tags |= {"reference": first.reference, "cost_centre": first.cost_centre}
        yield f"\n{first.posted_on} ({entry_id}) {_plain(first.vendor, ';|')} | {what}"
        yield from (f"    ; {tag}: {_plain(text, ',:[]')}" for tag, text in tags.items() if text)
        for row in (first, *others):
            yield f"    {row.ledger_account}  {row.debit or f'-{row.credit}'}{_cost(row)}"


def _postings(
    found: Iterable[tuple[date, int, Any]],
    accounts: Accounts,
    entries: Callable[[Any, Accounts], Iterable[Entry]],
) -> Iterator[Posting]:
    for day, sign, each in found:
        for entry_id, event, debits, more in entries(each, accounts):
            for account, amount in debits:
                if amount and (signed := amount * sign).amount:
                    yield Posting(
                        posted_on=day,
                        entry_id=entry_id if sign > 0 else f"{entry_id}-R",
                        event=event,
                        reversal=sign < 0,
                        vendor=each.vendor,
                        document_number=each.document,
                        cost_centre=each.cost_centre,
                        ledger_account=account,
                        debit=signed if signed.amount > 0 else None,
                        credit=-signed if signed.amount < 0 else None,
                        **more,
                    )


def _of_goods(each: Movement, accounts: Accounts) -> Iterator[Entry]:
    if not each.net:
        return
    accepted, foreign = each.kind == "accepted", each.net.currency != each.requisition_currency
    net = each.net if accepted else -each.net
    more = {
        "order_numbers": each.order_number,
        "rate": each.rate if foreign else None,
        "rate_currency": each.requisition_currency if foreign else None,
    }
    debits: Debits = [(accounts.expense_of(each.cost_centre), net), (accounts.not_invoiced, -net)]
    yield f"G-{each.id}", "goods_accepted" if accepted else "goods_returned", debits, more


def _of_payable(each: Payable, accounts: Accounts) -> Iterator[Entry]:
    more = each.model_dump(include={"order_numbers", "reference", "rate", "rate_currency"})
    if each.kind == "approved":
        debits: Debits = [
            (accounts.not_invoiced, each.goods),
            (accounts.expense_of(each.cost_centre), each.expense),
            (accounts.input_tax, each.tax),
            (accounts.deposits, each.deposit),
            (accounts.withheld_tax, each.withheld and -each.withheld),
            (accounts.bank, each.paid_otherwise and -each.paid_otherwise),
            (accounts.payable, -each.amount),
        ]
        yield f"A-{each.id}", "payable_approved", debits, more
    if each.kind != "approved" or each.pay_by == "instruction":
        returned = each.kind == "returned"
        paid = -each.amount if returned else each.amount
        debits = [(accounts.payable, paid), (accounts.bank, -paid)]
        yield f"P-{each.id}", "payment_returned" if returned else "paid", debits, more


def _cost(row: Posting) -> str:
    """With its currency's decimals at least: hledger shows costs to as many as the rate has."""
    if not (row.rate and row.rate_currency):
        return ""
    return f" @ {row.rate + Money.rounded(0, row.rate_currency).amount:f} {row.rate_currency}"


def _plain(text: str, marks: str) -> str:
    """On one line, and without the marks that hledger would read there."""
    return re.sub(rf"[\s\x00-\x1f{re.escape(marks)}]+", " ", text).strip()
