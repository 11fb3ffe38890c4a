"""Who is written to, and who signs."""

from typing import TypeVar

from stepsign import Case, Step

from ..models.vendors import Vendor
from ..settings import Settings
from ..vendors.lookup import is_blocked, record_of

T = TypeVar("T")


def wanted(case: Case, asked_for: bool) -> bool:
    return asked_for or case.settings(Settings).send


def addressee(case: Case, name: str) -> Vendor:
    """Finance has signed each address in the register. Any other vendor has none."""
    record = None if is_blocked(case, name) else record_of(case, name)
    return record or Vendor(code="", name=name)


def latest(case: Case, step: Step[T]) -> T | None:
    """A vendor's page stays open while the case has gone back across this step."""
    return case.get(step) or next(reversed(case.superseded(step)), None)


def buyer(case: Case, department: str) -> str:
    return case.settings(Settings).organisation or department
