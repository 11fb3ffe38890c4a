"""What each budget allows, what is committed against it, and what was left on any day."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import MAX_PREC, Decimal, localcontext
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, cast

from pydantic import BaseModel

from stepsign import Book, Case, Database
from stepsign.values import Money

from .. import steps
from ..models.budgets import Budget
from ..models.fields import Name
from ..models.results import Decision
from ..orders import delivered, issue
from ..pricing import pricing_of
from ..settings import Settings
from ..vendors.lookup import spelling
from .order_book import Movement, order_book
from .payables import Payable, payables

Rates = Mapping[str, Mapping[str, Decimal]]  # as the setting
Kind = Literal["award", "closed", "returned", "difference", "invoice"]  # the last has no order

_OWN = "centre_key = :key AND year = :year"
_PLAIN = "net_currency = :currency AND case_id NOT IN :listed"
_NETS = f"""SELECT net FROM commitments WHERE {_OWN} AND {_PLAIN}
    AND posted_on <= :day AND (voided_on IS NULL OR voided_on > :day)"""
# Each spelling of a cost centre among the payables, with one step through their index for each.
_SPELLINGS = """
    WITH RECURSIVE centres(name) AS (
        SELECT MIN(cost_centre) FROM payables
        UNION ALL
        SELECT (SELECT MIN(cost_centre) FROM payables WHERE cost_centre > name)
        FROM centres WHERE name IS NOT NULL
    ) SELECT name FROM centres WHERE name IS NOT NULL
"""
# Those that its purchases have had: an amendment can move one.
_CENTRES = f"""SELECT DISTINCT cost_centre AS name FROM commitments
    WHERE case_id IN (SELECT case_id FROM commitments WHERE {_OWN})"""


class _Name(BaseModel):
    name: str


class _Net(BaseModel):
    net: Decimal


class _Order(BaseModel):
    order_number: str
    case_id: str


class Allowance(Book.Entry):
    """One version of a budget."""

    centre_key: Name  # the same however the cost centre is spelt
    cost_centre: Name
    year: int
    amount: Money
    owner: Name
    version: int
    retired: bool


class Commitment(Book.Entry):
    centre_key: Name
    cost_centre: Name
    year: int
    requisition: Name  # its number
    title: Name
    net: Money  # in the requisition's currency
    rates: str = ""  # one unit of that in others, by that day's settings: "TWD=65/2 USD=11/10"


allowances = Book("allowances", Allowance, indexes=[["centre_key", "year"]])
commitments = Book("commitments", Commitment, indexes=[["centre_key", "year"]])


def centre_key(cost_centre: str) -> str:
    return spelling(cost_centre)[:200]


def allowed(case: Case, budget: Budget) -> list[Allowance]:
    return [Allowance(centre_key=centre_key(budget.cost_centre), **dict(budget))]


def year_of(case: Case) -> int:
    """An amendment stays in the year of the first award."""
    return (case.first_done(steps.award) or case.today).year


def net_of(case: Case, decision: Decision) -> Money:
    pricing = pricing_of(case)
    kept = delivered.beyond(case, pricing, issue.draft(pricing, decision.awards))
    net = pricing.bill_in_full(decision.awards, pricing.currency).net
    return net + Money.rounded(kept, pricing.currency)


def committed(case: Case, decision: Decision) -> Iterator[Commitment]:
    """Also where there is no budget yet, so that a later one counts it."""
    asked = case[steps.requisition]
    if asked.cost_centre:
        worth = _worth(asked.currency, case.settings(Settings).rates)
        yield Commitment(
            centre_key=centre_key(asked.cost_centre),
            cost_centre=asked.cost_centre,
            year=year_of(case),
            requisition=case[steps.assignment].number,
            title=asked.title,
            net=net_of(case, decision),
            rates=" ".join(f"{currency}={rate}" for currency, rate in sorted(worth.items())),
        )


@dataclass(frozen=True)
class Charge:
    kind: Kind
    case_id: str  # of the purchase, or of an invoice with no order
    day: date
    reference: str  # the number of a requisition, an order or an invoice
    subject: str
    net: Money  # below zero where it gives back
    counted: Money | None  # in the budget's currency; None for want of a rate


@dataclass(frozen=True)
class Standing:
    budget: Allowance
    charges: list[Charge]  # oldest first
    rest: Fraction  # of the awards that are not among them

    @cached_property
    def committed(self) -> Money:
        counted = (charge.counted.exact for charge in self.charges if charge.counted is not None)
        return Money.rounded(sum(counted, self.rest), self.budget.amount.currency)

    @property
    def left(self) -> Money:
        return self.budget.amount - self.committed

    @property
    def uncounted(self) -> list[str]:
        """The currencies that have no rate."""
        return sorted({charge.net.currency for charge in self.charges if charge.counted is None})


def budgets_in_use(db: Database, as_of: date | None = None) -> list[Allowance]:
    """The latest version of each, by year and cost centre."""
    versions = sorted(db.entries(allowances, as_of=as_of), key=lambda each: each.version)
    latest = {(each.year, each.cost_centre): each for each in versions}
    return [each for _, each in sorted(latest.items()) if not each.retired]


def standing(
    db: Database,
    budget: Allowance,
    rates: Rates,
    listed: Sequence[str] = (),
    as_of: date | None = None,
) -> Standing:
    """The many awards that need no rate are only added up, but for those of the `listed` cases.

    `rates` serve for what was posted with no rate for the budget's currency.
    """
    given = _named(budget)
    given.update(currency=budget.amount.currency, listed=["", *listed])
    awards = db.entries(commitments, f"{_OWN} AND NOT ({_PLAIN})", as_of=as_of, **given)
    with localcontext(prec=MAX_PREC):
        rest = sum(row.net for row in db.select(_Net, _NETS, day=as_of or date.max, **given))
    return Standing(budget, _charges(db, budget, awards, rates, as_of), Fraction(rest))


def latest_purchases(db: Database, budget: Allowance, most: int) -> list[str]:
    """Their cases."""
    sql = f"""SELECT case_id AS name FROM commitments WHERE {_OWN} AND voided_on IS NULL
        ORDER BY posted_on DESC, requisition DESC LIMIT :most"""
    return [row.name for row in db.select(_Name, sql, most=most, **_named(budget))]


def exchanged(net: Money, currency: str, rates: Rates, posted: str = "") -> Money | None:
    if net.currency == currency:
        return net
    pairs = (each.split("=") for each in posted.split())
    worth = _worth(net.currency, rates) | {name: Fraction(rate) for name, rate in pairs}
    return Money.rounded(net.exact * worth[currency], currency) if currency in worth else None


def _worth(currency: str, rates: Rates) -> dict[str, Fraction]:
    """A rate that is set one way serves for the other too."""
    back = {other: 1 / Fraction(rate) for other, rate in rates.get(currency, {}).items()}
    return back | {other: Fraction(of[currency]) for other, of in rates.items() if currency in of}


def _named(budget: Allowance) -> dict[str, Any]:
    return {"key": budget.centre_key, "year": budget.year}


def _charges(
    db: Database, budget: Allowance, awards: list[Commitment], rates: Rates, day: date | None
) -> list[Charge]:
    books = {row.name for row in db.select(_Name, "SELECT name FROM books")}
    if commitments.name not in books:
        return []  # the register is served alone
    centres = [row.name for row in db.select(_Name, _CENTRES, **_named(budget))]
    expenses = _expenses(db, budget, centres, day) if payables.name in books else []
    differences = [each for each in expenses if each.order_numbers]
    charges = [
        *_of_orders(
            db, budget, awards, _released(db, budget, centres, day), differences, rates, day
        ),
        *_of_invoices(budget, [each for each in expenses if not each.order_numbers], rates),
    ]
    return sorted(charges, key=lambda charge: charge.day)


def _released(
    db: Database, budget: Allowance, centres: list[str], day: date | None
) -> list[Movement]:
    """What was closed or returned of this budget's purchases."""
    if not centres:
        return []
    where = """kind IN ('closed', 'returned') AND posted_on >= :first AND :key IN (
        SELECT centre_key FROM commitments c WHERE c.year = :year AND c.case_id = (
            SELECT case_id FROM order_book o
            WHERE o.order_number = order_book.order_number AND o.kind = 'ordered' LIMIT 1
        )) AND cost_centre """
    given = _named(budget)
    given.update(as_of=day, first=date(budget.year, 1, 1))
    found = db.entries(order_book, where + "IN :centres", centres=centres, **given)
    return found + db.entries(order_book, where + "IS NULL", **given)  # an amendment can add one


def _expenses(
    db: Database, budget: Allowance, centres: list[str], day: date | None
) -> list[Payable]:
    """What was approved with no order or beyond one, and may count against this budget."""
    keys = {budget.centre_key, *map(centre_key, centres)}
    if not (names := [r.name for r in db.select(_Name, _SPELLINGS) if centre_key(r.name) in keys]):
        return []
    first = date(budget.year, 1, 1) - timedelta(days=1)  # a paper may be dated tomorrow
    where = "cost_centre IN :names AND posted_on >= :first AND expense IS NOT NULL"
    found = db.entries(payables, where, as_of=day, names=names, first=first)
    return [each for each in found if each.kind == "approved"]


def _of_orders(
    db: Database,
    budget: Allowance,
    found: list[Commitment],
    moved: list[Movement],
    differences: list[Payable],
    rates: Rates,
    day: date | None,
) -> Iterator[Charge]:
    currency, named = budget.amount.currency, _named(budget)
    for each in found:
        counted = exchanged(each.net, currency, rates, each.rates)
        yield Charge(
            "award", each.case_id, each.posted_on, each.requisition, each.title, each.net, counted
        )
    awards = {each.case_id: each for each in found}
    numbers = {m.order_number for m in moved} | {d.order_numbers.split()[0] for d in differences}
    if not numbers:
        return
    # A return is posted by its credit note's case, so it is the order that leads to the award.
    ordered = """SELECT order_number, case_id FROM order_book
        WHERE kind = 'ordered' AND order_number IN :numbers ORDER BY posted_on"""
    lines = db.select(_Order, ordered, numbers=sorted(numbers))
    if unlisted := sorted({line.case_id for line in lines} - awards.keys()):
        more = db.entries(
            commitments, f"{_OWN} AND case_id IN :ids", as_of=day, ids=unlisted, **named
        )
        awards |= {each.case_id: each for each in more}
    award_of = {line.order_number: awards.get(line.case_id) for line in lines}

    def charge(
        kind: Kind, entry: Movement | Payable, number: str, subject: str, net: Money | None
    ) -> Iterator[Charge]:
        if net and (award := award_of.get(number)):
            if net.currency != award.net.currency:
                net = Money.rounded(net.exact * Fraction(entry.rate or 1), award.net.currency)
            counted = exchanged(net, currency, rates, award.rates)
            yield Charge(kind, award.case_id, entry.posted_on, number, subject, net, counted)

    for move in moved:
        net = move.net and -move.net
        yield from charge(cast(Kind, move.kind), move, move.order_number, move.item, net)
    for paid in differences:
        number = paid.order_numbers.split()[0]
        yield from charge("difference", paid, number, paid.document or "", paid.expense)


def _of_invoices(budget: Allowance, found: list[Payable], rates: Rates) -> Iterator[Charge]:
    """One with no order counts in the year of its date."""
    for each in found:
        own = centre_key(each.cost_centre or ""), (each.dated or each.posted_on).year
        if each.expense and own == (budget.centre_key, budget.year):
            posted = f"{each.rate_currency}={each.rate}" if each.rate else ""
            yield Charge(
                "invoice",
                each.case_id,
                each.posted_on,
                each.document or "",
                each.vendor,
                each.expense,
                exchanged(each.expense, budget.amount.currency, rates, posted),
            )
