"""A document that may be booked already, under another number or another vendor's name."""

from stepsign import Case, Database, Query

from ..books.papers import papers, stem
from ..books.payables import payables
from ..vendors.lookup import keys
from . import steps
from .models import Document, MatchGate


@Query
def booked(db: Database, case: Case, gate: MatchGate) -> list[str]:
    """Those of its date and total that have its vendor or its number."""
    paper = case[steps.document]
    own = "vendor_key IN :keys AND kind = 'approved' AND dated = :day"
    approved = db.entries(
        payables, own, keys=sorted(keys(case, paper.vendor or "")), day=paper.date
    )
    found = db.entries(
        papers,
        "stem IN :stems AND issued = :day AND case_id <> :own",
        stems=[stem(paper.number), *(stem(each.document or "") for each in approved)],
        day=paper.date,
        own=case.id,
    )
    return sorted({each.number for each in found if each.total == paper.total})


def warn(case: Case, paper: Document) -> None:
    """No acknowledgement: two flats may well have one rent."""
    if case[booked]:
        text = case.text(
            "Invoice {number} has the same date and total as {earlier}.",
            number=paper.number,
            earlier=case[booked],
        )
        case.warn(text)
