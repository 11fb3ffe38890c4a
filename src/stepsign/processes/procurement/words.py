"""Quantities and prices for those who read them on paper, in the server's language."""

from stepsign import Case
from stepsign.values import Quantity, UnitPrice

_WORDED = ("piece", "dozen", "box", "pack", "sheet", "set", "pair", "roll", "bag", "drum", "hour")


def unit_name(case: Case, unit: str) -> str:
    return case.label(f"unit_{unit}") if unit in _WORDED else unit.replace("_", " ")


def worded(case: Case, value: Quantity | UnitPrice) -> str:
    return str(value).removesuffix(value.unit) + unit_name(case, value.unit)
