"""What a document and its match post to the books."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

from stepsign import Case

from ..books import papers
from ..books.order_book import Movement
from ..books.payables import Payable
from ..models.payments import Share
from ..payment import postings
from ..payment.balance import exact
from ..payment.line_match import size
from . import steps
from .models import Document, Matched


def number(case: Case, paper: Document) -> Iterator[papers.Paper]:
    return papers.entries("credit" if paper.credit_note else "invoice", [paper])


def cited(case: Case, paper: Document) -> list[papers.CitedOrder]:
    return [papers.CitedOrder(order_number=n, number=paper.number) for n in paper.order_numbers]


def settlements(case: Case, matched: Matched) -> list[papers.Settlement]:
    return postings.settled([share for share in matched.settled if share.order_number])


def goods(case: Case, matched: Matched) -> Iterator[Movement]:
    for share in matched.settled:
        yield from postings.movements(share, matched.number, case[steps.document].date)


def payables(case: Case, matched: Matched) -> Iterator[Payable]:
    """One, unless its orders differ in their cost centre or rate."""
    groups: dict[object, list[Share]] = defaultdict(list)
    for share in matched.settled:
        groups[share.cost_centre, share.rate, share.requisition_currency].append(share)
    stated = matched.model_dump(include={"vendor_code", "reference", "payee", "due", "pay_by"})
    stated |= {"document": matched.number, "dated": case[steps.document].date}
    rest, sign = size(matched.withheld_tax), -1 if case[steps.document].credit_note else 1
    for shares in groups.values():
        withheld = min(rest, max(sign * exact(*(share.payable for share in shares)), Fraction(0)))
        rest -= withheld
        yield from postings.if_any(postings.approved(case, shares, sign * withheld, **stated))
