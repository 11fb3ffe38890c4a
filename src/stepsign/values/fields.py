"""Pydantic field types whose values are dates, strings, decimals and prices."""

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any

from pydantic import GetPydanticSchema

from .amounts import UnitPrice, as_written
from .conventions import Conventions, clean, field_schema
from .currencies import read_currency
from .dates import read_day
from .grammar import read_plain_number, read_price
from .numbers import tidy, write


def _field(
    read: Callable[[Any, Conventions], Any], write: Callable[[Any], str], example: str, **keys: str
) -> GetPydanticSchema:
    return GetPydanticSchema(
        lambda _source, _handler: field_schema(read, write),
        lambda _schema, _handler: {"type": "string", **keys, "examples": [example]},
    )


def _day(value: Any, conventions: Conventions) -> date:
    if isinstance(value, date) and not isinstance(value, datetime):
        return value
    return read_day(value, conventions)


def _currency(value: Any, conventions: Conventions) -> str:
    return read_currency([clean(value, "EUR")], conventions)


def _number(value: Any, conventions: Conventions) -> Decimal:
    # Protobuf hands over every JSON number as a float; a small whole one has lost nothing.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if isinstance(value, Decimal | int) and not isinstance(value, bool):
        return tidy(value)
    return tidy(read_plain_number(value, conventions))


def _price(value: Any, conventions: Conventions) -> UnitPrice:
    if isinstance(value, UnitPrice):
        return value
    if not isinstance(value, str):
        return UnitPrice.parse(value)
    return as_written(UnitPrice, value) or UnitPrice(*read_price(value, conventions))


Day = Annotated[date, _field(_day, date.isoformat, "2024-01-15", format="date")]
Currency = Annotated[str, _field(_currency, str, "EUR")]
Number = Annotated[Decimal, _field(_number, write, "12.5")]
PriceOrZero = Annotated[UnitPrice, _field(_price, str, "5.32 CNY/kg", format="unit-price")]
