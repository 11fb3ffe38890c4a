"""Step `selection`: the run's number and day."""

import re
from unicodedata import normalize

from stepsign import Case, Counter, Database, Query

from ..problems import Review
from . import steps
from .models import Run, Selected, Selection, Transfer

NUMBERS = Counter("payment_run")


def _number(count: int) -> str:
    return f"RUN-{count:06}"


def _run_in(typed: str) -> str:
    """A payment's number will do too."""
    digits = re.search("[0-9]+", normalize("NFKC", typed))
    return _number(int(digits[0])) if digits else ""


@Query
def earlier_payments(db: Database, case: Case, given: Selection) -> list[Transfer]:
    if not given.returned_from:
        return []
    sql = "SELECT case_id FROM payment_run_selection WHERE number = :number AND NOT superseded"
    runs = db.select(Run, sql, number=_run_in(given.returned_from))
    earlier = db.case(runs[0].case_id) if runs else None
    signed = earlier.get(steps.batch) if earlier else None
    return signed.payments if signed else []


def select(case: Case, given: Selection) -> Selected:
    if given.returned_from and not case[earlier_payments]:
        Review(case).stop(
            "returned_from",
            "invalid",
            "No run with signed payments has this number. Give one such as RUN-000001.",
        )
    return Selected(
        number=_number(case.draw(NUMBERS)),
        pay_on=given.pay_on,
        returned_from=_run_in(given.returned_from) if given.returned_from else None,
        payments=case[earlier_payments],
    )
