"""The order book by line: all of it, what is still to come, and what waits for its invoice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from fractions import Fraction
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from stepsign import Database
from stepsign.values import Money, Quantity

from ..books import order_book as book
from ..books.order_book import Kind, Movement
from ..books.payables import Payable, payables
from ..models import forms
from ..pricing import as_quantity, counted

_AT_ONCE = 100  # orders in memory, and values in one query
_NEXT = """SELECT DISTINCT order_number FROM order_book WHERE order_number > :after
    ORDER BY order_number LIMIT :most"""
# The orders in which a line's amounts may not cancel out. The others are not loaded.
# SQLite adds up in floats, hence the margins.
_UNSETTLED = """SELECT DISTINCT order_number FROM order_book
    WHERE order_number BETWEEN :first AND :last AND kind IN :kinds
        AND posted_on <= :day AND (voided_on IS NULL OR voided_on > :day)
    GROUP BY order_number, line
    HAVING COALESCE(MAX(CAST(net AS NUMERIC)), 0) NOT BETWEEN 0.00005 AND 1e9
        OR ABS(SUM(CASE kind WHEN :due THEN 1 ELSE -1 END * CAST(net AS NUMERIC))) > 0.00005"""


class Line(BaseModel):
    order_number: str
    line: int
    vendor: str
    item: str
    cost_centre: str | None


class Open(Line):
    due: date | None
    ordered: Quantity
    accepted: Quantity
    outstanding: Quantity
    net: Money


class Uninvoiced(Line):
    accepted_on: date | None
    accepted: Quantity
    invoiced: Quantity
    net: Money


class History(Line):
    ordered: Quantity
    ordered_on: date | None
    received: Quantity
    received_on: date | None
    accepted: Quantity
    accepted_on: date | None
    closed_short: Quantity | None
    sent_back: Quantity | None
    invoiced: Quantity
    invoiced_on: date | None
    approved_net: Money
    approved_on: date | None
    paid_net: Money
    paid_on: date | None


class _Number(BaseModel):
    order_number: str


class _Moves:
    """Of one line."""

    def __init__(self, entries: Iterable[Movement]) -> None:
        self.all = list(entries)
        self.standing = [entry for entry in self.all if not entry.voided_on]
        self.head = next(iter(self.of("ordered") or self.standing), self.all[0])
        self.currency = next((e.net.currency for e in (self.head, *self.all) if e.net), "")
        asked = next((e for e in (self.head, *self.all) if e.requested), self.head)
        self.line = forms.Line.model_construct(
            item=asked.item, quantity=asked.requested or asked.quantity, each=asked.each
        )

    def of(self, *kinds: Kind) -> list[Movement]:
        return [entry for entry in self.standing if entry.kind in kinds]

    def count(self, kind: Kind) -> Fraction:
        return sum((counted(self.line, entry.quantity) for entry in self.of(kind)), Fraction(0))

    def quantity(self, kind: Kind) -> Quantity:
        return as_quantity(self.line, self.count(kind))

    def net(self, kind: Kind, among: list[Movement] | None = None) -> Money:
        entries = self.standing if among is None else among
        return Money.rounded(
            sum(e.net.exact for e in entries if e.kind == kind and e.net), self.currency
        )

    def last(self, kind: Kind) -> date | None:
        """The day on its paper, if it has one."""
        return max((entry.dated or entry.posted_on for entry in self.of(kind)), default=None)

    def named(self) -> dict[str, Any]:
        return {name: getattr(self.head, name) for name in Line.model_fields}


def open_orders(db: Database, as_of: date) -> Iterator[Open]:
    for lines in _lines(db, as_of, "ordered", "accepted", "closed"):
        for moves in lines:
            left = moves.count("ordered") - moves.count("accepted") - moves.count("closed")
            net = moves.net("ordered") - moves.net("accepted") - moves.net("closed")
            # Goods paid by weight leave a rest in money, and converted units a rest in the count.
            if left > 0 and (net.amount or not moves.net("ordered").amount):
                yield Open(
                    **moves.named(),
                    due=moves.last("ordered"),
                    ordered=moves.quantity("ordered"),
                    accepted=moves.quantity("accepted"),
                    outstanding=as_quantity(moves.line, left),
                    net=max(net, net * 0),
                )


def received_not_invoiced(db: Database, as_of: date) -> Iterator[Uninvoiced]:
    for lines in _lines(db, as_of, "accepted", "invoiced"):
        for moves in lines:
            if (net := moves.net("accepted") - moves.net("invoiced")).amount:
                yield Uninvoiced(
                    **moves.named(),
                    accepted_on=moves.last("accepted"),
                    accepted=moves.quantity("accepted"),
                    invoiced=moves.quantity("invoiced"),
                    net=net,
                )


def order_book(db: Database, as_of: date) -> Iterator[History]:
    for lines in _lines(db, as_of):
        billed = [entry for moves in lines for entry in moves.of("invoiced", "returned")]
        paid_on = _paid_on(db, as_of, billed)
        for moves in lines:
            billed = moves.of("invoiced", "returned")
            paid = [entry for entry in billed if entry.id in paid_on]
            yield History(
                **moves.named(),
                ordered=moves.quantity("ordered"),
                ordered_on=min(
                    (e.posted_on for e in moves.all if e.kind == "ordered"), default=None
                ),
                received=moves.quantity("received"),
                received_on=moves.last("received"),
                accepted=moves.quantity("accepted"),
                accepted_on=moves.last("accepted"),
                closed_short=moves.quantity("closed") if moves.of("closed") else None,
                sent_back=moves.quantity("returned") if moves.of("returned") else None,
                invoiced=moves.quantity("invoiced"),
                invoiced_on=moves.last("invoiced"),
                approved_net=moves.net("invoiced") - moves.net("returned"),
                approved_on=max((entry.posted_on for entry in billed), default=None),
                paid_net=moves.net("invoiced", paid) - moves.net("returned", paid),
                paid_on=max((paid_on[entry.id] for entry in paid), default=None),
            )


def _lines(db: Database, as_of: date, *kinds: Kind) -> Iterator[list[_Moves]]:
    """A few orders at a time, by their numbers. With no kinds, all.

    With kinds, those where the later ones may not have used up the first.
    """
    where = "order_number IN :numbers" + (" AND kind IN :kinds" if kinds else "")
    only = {"kinds": list(kinds)} if kinds else {}
    for some in _numbers(db, as_of, kinds):
        found = db.entries(book.order_book, where, as_of=as_of, voided=True, numbers=some, **only)
        lines = (_Moves(own) for _, own in groupby(sorted(found, key=_line_of), _line_of))
        yield [moves for moves in lines if moves.standing]


def _numbers(db: Database, as_of: date, kinds: tuple[Kind, ...]) -> Iterator[list[str]]:
    last = ""
    while found := db.select(_Number, _NEXT, after=last, most=10 * _AT_ONCE):
        first, last = found[0].order_number, found[-1].order_number
        if kinds:
            span = {"first": first, "last": last, "day": as_of}
            found = db.select(_Number, _UNSETTLED, **span, kinds=list(kinds), due=kinds[0])
        yield from _parts(sorted(row.order_number for row in found))


def _paid_on(db: Database, as_of: date, billed: list[Movement]) -> dict[str, date]:
    """By each movement's id: the day on which the payable that was approved with it was paid."""
    waiting: dict[tuple[str, int], list[Payable]] = defaultdict(list)  # for a run, by their step
    later: dict[str | None, list[Payable]] = defaultdict(list)
    for ids in _parts(sorted({entry.case_id for entry in billed})):
        found = db.entries(payables, "case_id IN :ids AND pay_by = 'run'", as_of=as_of, ids=ids)
        for each in found:
            waiting[each.case_id, each.seq].append(each)
    for ids in _parts([each.id for own in waiting.values() for each in own]):
        for each in db.entries(payables, "settles IN :ids", as_of=as_of, ids=ids):
            later[each.settles].append(each)
    days = {}
    for entry in billed:
        step = waiting[entry.case_id, entry.seq]
        own = [later[p.id] for p in step if entry.order_number in p.order_numbers.split()]
        if all(sum(1 if e.kind == "paid" else -1 for e in entries) > 0 for entries in own):
            days[entry.id] = max((e[-1].posted_on for e in own), default=entry.posted_on)
    return days


def _line_of(entry: Movement) -> tuple[str, int]:
    return entry.order_number, entry.line


def _parts(values: list[str]) -> Iterator[list[str]]:
    return (values[at : at + _AT_ONCE] for at in range(0, len(values), _AT_ONCE))
