"""Exact money, quantities, prices, dates and places, read as people type them."""

from .amounts import Money, Quantity, UnitPrice
from .conventions import Conventions, ValueProblem
from .fields import Currency, Day, Number, PriceOrZero
from .free import says_free
from .places import Place

__all__ = [
    "Conventions",
    "Currency",
    "Day",
    "Money",
    "Number",
    "Place",
    "PriceOrZero",
    "Quantity",
    "UnitPrice",
    "ValueProblem",
    "says_free",
]
