"""Exact money, quantities, prices and dates, read as people type them."""

from .amounts import Money, Quantity, UnitPrice
from .fields import Currency, Day, Number
from .reading import Conventions, ValueProblem

__all__ = [
    "Conventions",
    "Currency",
    "Day",
    "Money",
    "Number",
    "Quantity",
    "UnitPrice",
    "ValueProblem",
]
