"""Which company a vendor's name stands for, and whether it may be dealt with."""

from stepsign import Case

from .name_matching import company, spelling, tax_digits
from .register import Registered, VendorSettings

__all__ = ["company", "identity", "is_blocked", "keys", "registered", "spelling", "tax_digits"]


def registered(case: Case, name: str) -> Registered | None:
    known = case.settings(VendorSettings).register_index
    return known.get(spelling(name)) or known.get(company(name))


def identity(case: Case, name: str) -> str:
    """One key for each company, however it is spelt."""
    entry = registered(case, name)
    return company(entry.name if entry else name)


def keys(case: Case, name: str, tax_number: str | None = None) -> set[str]:
    """Each `identity` that the company may have had under another register, and its tax numbers."""
    names, numbers = [name], [tax_number]
    for entry in filter(None, (registered(case, name), registered(case, tax_number or ""))):
        names += filter(None, (entry.name, *entry.aliases, entry.tax_number))
        numbers.append(entry.tax_number)
    digits = filter(None, (tax_digits(number or "") for number in numbers))
    return {*map(company, names), *(f"#{number}" for number in digits)}


def is_blocked(case: Case, name: str) -> bool:
    entry = registered(case, name)
    return entry is not None and entry.blocked
