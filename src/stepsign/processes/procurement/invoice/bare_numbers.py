"""A person's bare number takes the currency or the unit of the order that the document names."""

import re
from typing import Any
from unicodedata import normalize

from stepsign import Database

from ..importers.attachments import Fields
from ..models.fields import MAX_ORDERS
from ..models.results import Order
from ..orders.numbers import order_number
from .orders import case_of, numbers_in, order_in

_BARE = re.compile(r"[-+\u2212]?[0-9][0-9.,' ]{0,40}")
_AMOUNTS = ("total", "tax", "withheld_tax", "prepaid", "rounding", "discount", "charge", "amount")


def with_units(db: Database, given: Fields) -> Fields:
    """The form refuses whatever this leaves bare, or has the wrong shape."""
    typed = [*_listed(given.get("order_numbers")), given.get("order_number")]
    numbers = numbers_in(each for each in typed if isinstance(each, str))[:MAX_ORDERS]
    orders = [order for n in numbers if (own := case_of(db, n)) and (order := order_in(own, n))]
    if len(currencies := {order.total.currency for order in orders}) != 1:
        return given
    units = dict.fromkeys(_AMOUNTS, currencies.pop())
    filled = _filled(given, units)
    if lines := _listed(given.get("lines")):
        filled["lines"] = [
            _filled(line, units | _units_of(line, orders)) if isinstance(line, dict) else line
            for line in lines
        ]
    return filled


def _units_of(line: Fields, orders: list[Order]) -> dict[str, str]:
    named = order_number(str(line.get("order_number") or ""))
    own = (order for order in orders if named in ("", order.number))
    found = [
        each for order in own for each in order.lines if str(each.line) == str(line.get("line"))
    ]
    if len(found) != 1:
        return {}
    return {"quantity": found[0].quantity.unit, "price": str(found[0].price).partition(" ")[2]}


def _filled(fields: Fields, units: dict[str, str]) -> Fields:
    return fields | {
        name: f"{text} {unit}"
        for name, unit in units.items()
        if isinstance(text := fields.get(name), str)
        if _BARE.fullmatch(normalize("NFKC", text).strip())
    }


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
