"""Which company a vendor's name stands for, and whether it may be dealt with.

`identity` and `configured` go by the settings alone. The others read the register too, so they
serve only in a step's own code.
"""

from stepsign import Case

from ..companies.configured import Registered, VendorSettings
from ..companies.name_matching import company, spelling, tax_digits
from ..models.results import Order
from ..models.vendors import Vendor
from .register import vendors

__all__ = ["company", "spelling", "tax_digits"]


def configured(case: Case, name: str) -> Registered | None:
    known = case.settings(VendorSettings).register_index
    return known.get(spelling(name)) or known.get(company(name))


def identity(case: Case, name: str) -> str:
    """One key for each company, however it is spelt."""
    entry = configured(case, name)
    return company(entry.name if entry else name)


def record_of(case: Case, name: str) -> Vendor | None:
    """By a name, an alias or a tax number."""
    aliases = dict.fromkeys((spelling(name), company(name), identity(case, name), tax_digits(name)))
    return next(filter(None, (case.find(vendors, alias) for alias in aliases if alias)), None)


def vendor_named(case: Case, typed: str) -> str:
    """A vendor's code stands for its name."""
    record = None if record_of(case, typed) else case.record(vendors, typed)
    return record.name if record else typed


def vendor_of(case: Case, order: Order) -> str:
    """The order's name for it, unless its record has since been renamed and lost that name."""
    own = case.record(vendors, order.code) if order.code else None
    return own.name if own and own != record_of(case, order.vendor) else order.vendor


def registered(case: Case, name: str) -> Registered | None:
    """What the register and the settings say of it together."""
    if not (record := record_of(case, name)):
        return configured(case, name)
    names = (record.name, *record.aliases, record.tax_number or "", name)
    entries = [entry for each in names if (entry := configured(case, each))]
    others = (each for entry in entries for each in (entry.name, *entry.aliases))
    numbers = (record.tax_number, *(entry.tax_number for entry in entries))
    return Registered.model_construct(
        name=record.name,
        aliases=list(dict.fromkeys([*record.aliases, *others])),
        tax_number=next(filter(None, numbers), None),
        blocked=record.blocked or any(entry.blocked for entry in entries),
    )


def same(case: Case, name: str, other: str) -> bool:
    return identity(case, name) == identity(case, other) or bool(
        keys(case, name) & keys(case, other)
    )


def is_vendor_of(case: Case, name: str, order: Order) -> bool:
    typed = vendor_named(case, name)
    return same(case, typed, order.vendor) or same(case, typed, vendor_of(case, order))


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


def is_configured_blocked(case: Case, name: str) -> bool:
    entry = configured(case, name)
    return entry is not None and entry.blocked
