"""Quantities and prices for those who read them on paper, in the server's language."""

from stepsign import Case
from stepsign.values import Quantity, UnitPrice

# The same in every language.
_SYMBOLS = (
    "g", "kg", "t", "lb", "short_ton", "long_ton", "shijin", "taijin",
    "mm", "cm", "m", "ft", "inch", "m2", "mL", "L", "m3",
)  # fmt: skip


def unit_name(case: Case, unit: str) -> str:
    return unit.replace("_", " ") if unit in _SYMBOLS else case.label(f"unit_{unit}")


def worded(case: Case, value: Quantity | UnitPrice) -> str:
    return str(value).removesuffix(value.unit) + unit_name(case, value.unit)
