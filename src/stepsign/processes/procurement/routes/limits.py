"""What the short routes have been used for, which counts against their limits."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, Literal

from stepsign import Book, Case, Database, Query
from stepsign.values import Money

from .. import steps
from ..books.order_book import order_book, vendor_key
from ..models.fields import Name
from ..models.forms import Requisition
from ..models.results import Requested
from ..orders.numbers import order_number
from ..vendors.lookup import keys, vendor_named

DIRECT_DAYS = 30


class Shortcut(Book.Entry):
    route: Literal["reorder", "direct"]
    vendor_key: Name
    requester: Name
    reorder_of: Name | None = None
    total: Money  # with tax


short_routes = Book(
    "short_routes",
    Shortcut,
    indexes=[["vendor_key", "posted_on"], ["requester", "posted_on"], ["reorder_of"]],
)


def taken(case: Case, asked: Requested) -> list[Shortcut]:
    """Once goods have come, an amendment cannot lower it: no one has signed that yet."""
    suppliers = {delivery.vendor for delivery in case.rounds(steps.receipt)}
    versions = (asked, *case.superseded(steps.requisition))
    used = [
        (v.allowed.total.amount, v) for v in versions if v.allowed and v.allowed.vendor in suppliers
    ]
    asked = max(used, key=lambda each: each[0])[1] if used else asked
    if asked.route == "tender" or not asked.allowed:
        return []
    return [
        Shortcut(
            route=asked.route,
            vendor_key=vendor_key(asked.allowed.vendor),
            requester=_requester(case),
            reorder_of=asked.reorder_of,
            total=asked.allowed.total,
        )
    ]


@dataclass
class Earlier:
    """The other cases that count against this one's limits."""

    same_vendor: list[Shortcut] = field(default_factory=list)
    same_requester: list[Shortcut] = field(default_factory=list)
    reorders: list[Shortcut] = field(default_factory=list)
    source: Case | None = None  # of the order that is reordered, while that stands
    ordered_on: date | None = None


@Query
def earlier(db: Database, case: Case, answer: object) -> Earlier:
    asked = answer if isinstance(answer, Requisition) else case[steps.requisition]

    def others(where: str, **values: Any) -> list[Shortcut]:
        return db.entries(short_routes, f"case_id <> :own AND {where}", own=case.id, **values)

    if asked.route == "direct" and asked.vendor:
        recent = "route = 'direct' AND posted_on >= :since AND "
        since, names = (
            case.today - timedelta(DIRECT_DAYS),
            keys(case, vendor_named(case, asked.vendor)),
        )
        return Earlier(
            others(recent + "vendor_key IN :names", since=since, names=sorted(names)),
            others(recent + "requester = :name", since=since, name=_requester(case)),
        )
    if asked.route == "reorder" and asked.reorder_of:
        number = order_number(asked.reorder_of)
        where = "order_number = :number AND kind = 'ordered' AND case_id <> :own"
        lines = db.entries(order_book, where, voided=True, number=number, own=case.id)
        if any(line.voided_on is None for line in lines):
            reorders = others("reorder_of = :number", number=number)
            return Earlier([], [], reorders, db.case(lines[0].case_id), lines[0].posted_on)
    return Earlier()


def _requester(case: Case) -> str:
    return case.opener.acts_for or case.opener.name
