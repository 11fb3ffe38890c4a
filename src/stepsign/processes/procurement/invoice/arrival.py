"""The step `document`: reading the paper, and booking its number once."""

from dataclasses import dataclass

from stepsign import Case, Database, Input, LiveCase, Query

from .. import steps
from ..importers.attachments import Fields
from ..importers.invoices import payment_fields
from ..importers.invoices.lines import Ordered
from ..models.results import Order
from ..orders.numbers import order_number
from ..payment.balance import exact
from ..payment.duplicates import Admission, issuer_of
from ..payment.history import Uses, uses_of
from ..payment.line_match import size
from ..problems import Review
from ..vendors.lookup import record_of, spelling, vendor_named, vendor_of
from .bare_numbers import with_units
from .models import Arrival, Document
from .orders import case_of, numbers_in, order_in, unknown_order


@dataclass(frozen=True)
class Known:
    orders: dict[str, Order | None]
    uses: Uses


def prefill(case: Case) -> dict[str, object]:
    usual = ("file", "vendor", "number", "date", "total", "cost_centre", "tax")
    rest = (name for name in Arrival.model_fields if name not in usual)
    note = case.text("As printed, with tax. A number alone is in the order's or budget's currency.")
    return dict.fromkeys(rest, Input(folded=True)) | {
        "vendor": Input(register="vendors"),
        "cost_centre": Input(register="budgets"),
        "total": Input(note=note),
        "order_numbers": [None],
        "lines": dict.fromkeys(("quantity", "price", "order_number")),
    }


async def read(case: LiveCase, given: Fields, text: str) -> Fields:
    async def ordered(number: str) -> Ordered | None:
        own = await case.query(lambda db: case_of(db, number))
        if not (own and own.get(steps.order) and (order := order_in(own, number))):
            return None
        return order, dict(enumerate(own[steps.requisition].lines, 1))

    given = await case.query(lambda db: with_units(db, case, given))
    return await payment_fields.document(case, given, text, ordered)


@Query
def known(db: Database, case: Case, paper: Arrival) -> Known:
    cited = [paper.order_number, *(line.order_number for line in paper.lines)]
    numbers = numbers_in([*paper.order_numbers, *filter(None, cited)])
    key = ("credit" if _is_credit(paper) else "invoice", paper.number or "")
    return Known(
        {n: order_in(own, n) if (own := case_of(db, n)) else None for n in numbers},
        {key: [use for use in uses_of(db, *key) if use.paper.case_id != case.id]},
    )


def admit(case: Case, given: Arrival) -> Document:
    review, named = Review(case), case[known].orders
    orders = [order for order in named.values() if order]
    vendor = vendor_named(case, issuer_of(case, given) or (orders[0].vendor if orders else ""))
    for number in (number for number, order in named.items() if not order):
        unknown_order(review, number)
    stated = {"vendor": spelling(vendor) or named, "number": given.number}
    for field, value in (stated | {"date": given.date, "total": given.total}).items():
        if not value:
            review.refuse(field, "missing", "Give this as printed, or attach an e-invoice.")
    review.finish()
    assert given.total
    credit = _is_credit(given)
    total = min(given.total, -given.total) if credit else given.total
    read = {"vendor": vendor, "total": total, "credit_note": credit, "order_number": None}
    lines = [
        line.model_copy(update={"order_number": order_number(line.order_number or "") or None})
        for line in given.lines
    ]
    paper = Document(**dict(given) | read | {"order_numbers": list(named), "lines": lines})
    _check_amounts(review, paper)
    record = record_of(case, vendor)
    vendor = vendor_of(case, orders[0]) if orders else record.name if record else vendor
    admission = Admission(review, vendor, orders, case[known].uses)
    (admission.credit if credit else admission.invoice)("", paper)
    review.finish()
    return paper.model_copy(update={"vendor": vendor})


def _is_credit(paper: Arrival) -> bool:
    """A final invoice is below zero too, if it deducts more than it bills."""
    if paper.credit_note or exact(paper.total) >= 0:
        return paper.credit_note
    return exact(paper.total) + size(paper.prepaid) <= 0 or exact(paper.prepaid) < 0


def _check_amounts(review: Review, paper: Document) -> None:
    whole = size(paper.total) + size(paper.prepaid)
    if not (whole or paper.credit_note):
        review.refuse("total", "invalid", "Give more than zero.")
    for field in ("tax", "withheld_tax", "prepaid"):
        part = getattr(paper, field)
        if part and (part.currency != paper.total.currency or size(part) > whole):
            review.refuse(field, "invalid", "Give a part of the total, in its currency.")
