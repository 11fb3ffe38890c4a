"""Cities and airports."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import airportsdata
from pydantic_core import CoreSchema

from stepsign.i18n.joining import either
from stepsign.i18n.text import Text

from .conventions import NO_CONVENTIONS, Conventions, ValueProblem, ambiguous, clean, field_schema
from .place_names import AIRPORT_NAMES, CITY_AIRPORTS, CITY_NAMES

_GENERIC = re.compile(r"\b(?:international|intl|airport|flughafen)\b|(?:国际|國際)?[机機][场場]|市")
_CITY_OF = {code: city for city, codes in CITY_AIRPORTS.items() for code in codes}


@dataclass(frozen=True)
class Airport:
    iata: str
    name: str
    city: str
    country: str  # ISO 3166-1 alpha-2
    time_zone: str  # An IANA name, for zoneinfo


class Place(str):
    """A main city by its English name, such as Beijing, or an airport by its IATA code."""

    __slots__ = ()

    def __new__(cls, text: str) -> Self:
        return super().__new__(cls, _read(clean(text, "Beijing")))

    @classmethod
    def parse(cls, text: str, conventions: Conventions = NO_CONVENTIONS) -> Self:
        return cls(text)

    @property
    def airports(self) -> tuple[Airport, ...]:
        """The airports that serve this place, the main one first."""
        return tuple(_airport(code) for code in _codes(str(self)))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        return field_schema(cls.parse, str)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: Any) -> dict[str, Any]:
        return {"type": "string", "examples": ["Beijing", "PVG"]}


def _key(name: str) -> str:
    """A name without its case, accents, punctuation and words such as 'airport'."""
    bare = _GENERIC.sub("", unicodedata.normalize("NFKD", name.casefold()))
    return "".join(filter(str.isalnum, bare))


_OWN = {_key(name): place for name, place in (CITY_NAMES | AIRPORT_NAMES).items()}
# A city with one of its airports, in either order: 上海浦东, London Heathrow, Beijing (PEK).
_OWN |= {
    _key(joined): code
    for name, code in (AIRPORT_NAMES | {code: code for code in _CITY_OF}).items()
    for city_name in [other for other, city in CITY_NAMES.items() if city == _CITY_OF[code]]
    for joined in (city_name + name, name + city_name)
}


@cache
def _all_airports() -> Mapping[str, airportsdata.Airport]:
    return airportsdata.load("IATA")


@cache
def _all_names() -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for code, row in _all_airports().items():
        city = row["city"]
        for name in (row["name"], city, city + row["subd"], city + row["country"]):
            if city or name == row["name"]:
                names.setdefault(_key(name), set()).add(code)
    return names


def _codes(place: str) -> tuple[str, ...]:
    return CITY_AIRPORTS.get(place, (place,))


def _airport(code: str) -> Airport:
    row = _all_airports()[code]
    city = _CITY_OF.get(code) or row["city"] or row["name"]
    return Airport(code, row["name"], city, row["country"], row["tz"])


def _read(text: str) -> str:
    key = _key(text)
    if len(text) == 3 and text.isascii() and text.isupper() and text in _all_airports():
        return text
    if key in _OWN:
        return _OWN[key]
    codes = sorted(_all_names().get(key, ())) if key else []
    if len(codes) == 1:
        return codes[0]
    if codes:
        choices = [f"{a.iata} ({a.name}, {a.country})" for a in map(_airport, codes[:8])]
        choices += [Text("others")] if codes[8:] else []
        raise ambiguous(text, either(choices), Text("Write the airport's IATA code."))
    if key.upper() in _all_airports():
        return key.upper()
    fix = Text(
        "No airport is known for {text!r}. Name the nearest city that has one, such as "
        "'Beijing', or its IATA code, such as 'PVG'.",
        text=text,
    )
    raise ValueProblem("invalid", fix)
