"""Which company a vendor's name stands for, and whether it may be dealt with."""

from stepsign import Case

from .register import Registered
from .settings import Settings
from .spellings import company, spelling

__all__ = ["company", "identity", "is_blocked", "registered", "spelling"]


def registered(case: Case, name: str) -> Registered | None:
    known = case.settings(Settings).register_index
    return known.get(spelling(name)) or known.get(company(name))


def identity(case: Case, name: str) -> str:
    """One key for each company, however it is spelt."""
    entry = registered(case, name)
    return company(entry.name if entry else name)


def is_blocked(case: Case, name: str) -> bool:
    entry = registered(case, name)
    return entry is not None and entry.blocked
