"""A person's bare number, and anyone's $ or 元, take the currency of the order or the budget."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any
from unicodedata import normalize

from stepsign import Case, Database
from stepsign.values import Money, UnitPrice, ValueProblem

from ..books.commitments import budgets_in_use, centre_key
from ..importers.attachments import Fields
from ..models.fields import MAX_ORDERS
from ..models.results import Order
from ..orders.numbers import order_number
from .orders import case_of, numbers_in, order_in

_BARE = re.compile(r"[-+\u2212]?[0-9][0-9.,' ]{0,40}")
_SIGN = re.compile("[$＄¥￥元圓圆]")  # each stands for several currencies
_AMOUNTS = ("total", "tax", "withheld_tax", "prepaid", "rounding", "discount", "charge", "amount")


def with_units(db: Database, case: Case, given: Fields) -> Fields:
    """The form refuses whatever this leaves bare, or has the wrong shape."""
    typed = [*_listed(given.get("order_numbers")), given.get("order_number")]
    numbers = numbers_in(each for each in typed if isinstance(each, str))[:MAX_ORDERS]
    orders = [order for n in numbers if (own := case_of(db, n)) and (order := order_in(own, n))]
    currencies = {order.total.currency for order in orders}
    if not numbers and isinstance(centre := given.get("cost_centre"), str):
        key = centre_key(centre)
        currencies = {each.amount.currency for each in budgets_in_use(db) if each.centre_key == key}
    if len(currencies) != 1:
        return given
    units = dict.fromkeys(_AMOUNTS, currencies.pop())
    filled = _filled(case, given, units)
    if lines := _listed(given.get("lines")):
        filled["lines"] = [
            _filled(case, line, units | _units_of(line, orders)) if isinstance(line, dict) else line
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


def _filled(case: Case, fields: Fields, units: dict[str, str]) -> Fields:
    filled, conventions = dict(fields), replace(case.conventions, currency=units["total"])
    for name, unit in units.items():
        if not isinstance(text := fields.get(name), str):
            continue
        if case.by.kind == "person" and _BARE.fullmatch(normalize("NFKC", text).strip()):
            filled[name] = f"{text} {unit}"
        elif _SIGN.search(text):
            with suppress(ValueProblem):
                filled[name] = str(
                    (UnitPrice if name == "price" else Money).parse(text, conventions)
                )
    return filled


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
