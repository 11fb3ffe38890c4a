"""Which orders a document bills."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import BaseModel

from stepsign import Case, Database, Query

from .. import steps as purchase
from ..books.order_book import order_book
from ..models.results import Order
from ..orders.balance import accounts_of
from ..orders.numbers import order_number
from ..payment.balance import Balance, OnBook, exact, on_book
from ..payment.duplicates import check_belongs
from ..payment.three_way_match import gross
from ..problems import Review
from ..vendors.lookup import keys, spelling
from . import steps
from .goods import GoodsMatcher
from .models import Document, MatchGate

_BETWEEN = re.compile(r"[,;\uff0c\uff1b\u3001\n]|(?<=\d)[\s/&+]+(?=po)", re.IGNORECASE)
_LATEST = """
    SELECT DISTINCT order_number FROM order_book
    WHERE vendor_key IN :keys AND kind = 'ordered' AND voided_on IS NULL
    ORDER BY order_number DESC LIMIT 30
"""
# Of any age: those with goods to come or to be invoiced, and those whose papers it cites.
# SQLite adds up in floats, hence the margin.
_OLDER = """
    SELECT order_number FROM order_book WHERE vendor_key IN :keys AND voided_on IS NULL
    GROUP BY order_number
    HAVING SUM(CASE WHEN kind = 'ordered' THEN 1 WHEN kind IN ('closed', 'invoiced') THEN -1 ELSE 0
            END * CAST(net AS NUMERIC)) > 0.0005
        OR SUM(CASE kind WHEN 'accepted' THEN 1 WHEN 'invoiced' THEN -1 ELSE 0
            END * CAST(net AS NUMERIC)) > 0.0005
        OR MAX(CASE WHEN lower(document) IN :cited THEN 1 ELSE 0 END) = 1
"""


class _Number(BaseModel):
    order_number: str


@dataclass(frozen=True)
class Held:
    """An order's case, and what the books hold of the order."""

    case: Case | None
    book: OnBook


def numbers_in(typed: Iterable[str]) -> list[str]:
    """People put several into one field."""
    parts = (part.strip() for text in typed for part in _BETWEEN.split(text))
    return list(dict.fromkeys(order_number(part) for part in parts if part))


def case_of(db: Database, number: str) -> Case | None:
    where = "order_number = :number AND kind = 'ordered'"
    entries = db.entries(order_book, where, voided=True, number=number)
    return db.case(entries[-1].case_id) if entries else None


def order_in(own: Case, number: str) -> Order | None:
    """Its latest revision, also while it is being amended."""
    issued = filter(None, (own.get(purchase.order), *reversed(own.superseded(purchase.order))))
    return next((o for each in issued for o in each.orders if o.number == number), None)


def unknown_order(review: Review, number: str) -> None:
    review.refuse(
        "order_numbers", "invalid", "There is no order {number}. Check its number.", number=number
    )


def named(case: Case, gate: MatchGate) -> list[str]:
    return numbers_in(gate.order_numbers) or case[steps.document].order_numbers


@Query
def held(db: Database, case: Case, gate: MatchGate) -> dict[str, Held]:
    """The orders that are named, or else those of the vendor that it may bill."""
    if not (numbers := named(case, gate)):
        paper = case[steps.document]
        vendor = sorted(keys(case, paper.vendor or ""))
        cited = ["", *(number.lower() for number in (*paper.delivery_notes, *paper.corrects))]
        found = db.select(_Number, _LATEST, keys=vendor)
        found = [*found, *db.select(_Number, _OLDER, keys=vendor, cited=cited)]
        numbers = sorted({row.order_number for row in found})
    return {number: Held(case_of(db, number), on_book(db, number)) for number in numbers}


def balance_of(number: str, order: Held) -> Balance | None:
    """None if the order is being amended, or an amendment has cancelled it."""
    if not (order.case and order.case.get(purchase.order)):
        return None
    own = (each for each in accounts_of(order.case).values() if each.order.number == number)
    return next((Balance(order.case, account, order.book) for account in own), None)


def cancelled(case: Case, gate: MatchGate) -> Order | None:
    """The one order that is named, if it is gone and its deposit is not."""
    if len(numbers := named(case, gate)) != 1:
        return None
    order = case[held][numbers[0]]
    if not (order.case and order.book.shares) or balance_of(numbers[0], order):
        return None
    is_gone = order.case.given_up or order.case.get(purchase.order) is not None
    return order_in(order.case, numbers[0]) if is_gone else None


def check_named(review: Review, paper: Document) -> list[Balance]:
    balances = []
    for number, order in review.case[held].items():
        balance = balance_of(number, order)
        if not order.case:
            unknown_order(review, number)
        elif not (order.case.get(purchase.order) or order.case.given_up):
            review.refuse(
                "",
                "awaiting_goods",
                "Order {number} is being amended. Match this again once it is issued.",
                number=number,
            )
        elif not balance or (order.case.given_up and not paper.credit_note):
            review.refuse(
                "order_numbers", "invoice_mismatch", "Order {number} is cancelled.", number=number
            )
        else:
            check_belongs(review, "", paper, balance.account.order)
            balances.append(balance)
    review.finish()
    return balances


def candidates(case: Case, paper: Document) -> list[Balance]:
    """Of the vendor's orders, those that such a document can be for."""
    found = filter(None, (balance_of(number, order) for number, order in case[held].items()))
    return [
        each
        for each in found
        if each.account.currency == paper.total.currency
        if paper.credit_note or each.account.is_open or exact(*each.uninvoiced.values())
    ]


def find(review: Review, paper: Document) -> list[Balance]:
    """By the papers that it cites, or else by its amount. Where that leaves a doubt, ask."""
    case, balances = review.case, candidates(review.case, paper)
    cited = {spelling(number) for number in (*paper.delivery_notes, *paper.corrects)}
    found = [
        each
        for each in balances
        if cited & {*map(spelling, (*each.worth, *(match.number for match in each.matches)))}
    ]
    if not found and paper.credit_note:
        found = balances if len(balances) == 1 else []
    elif not found:
        found = [each for each in balances if GoodsMatcher(case, each, paper).explains(paper)]
        waiting = [each for each in balances if exact(*each.uninvoiced.values())]
        if len(found) > 1:
            found = []
        elif not found and gross(paper) == sum(exact(*b.uninvoiced.values()) for b in waiting):
            found = waiting
    if not found:
        review.stop(
            "order_numbers",
            "missing",
            "Say which orders this bills. It may be for: {orders}. If it has no order, give the "
            "cost centre that bears it.",
            orders=[each.account.order.number for each in balances] or "-",
        )
    numbers = [each.account.order.number for each in found]
    case.warn(case.text("It names no order, and fits {orders}.", orders=numbers))
    return found
