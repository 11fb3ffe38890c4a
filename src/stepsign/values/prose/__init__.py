"""Rules that read values out of English, German and Chinese sentences."""

from collections.abc import Iterable
from datetime import date
from typing import Literal

from ..reading import Conventions, ValueProblem

Kind = Literal[
    "date",
    "money",
    "purpose",
    "origin",
    "destination",
    "person",
    "nights",
    "quantity",
    "item",
    "currency",
]


def read(
    text: str,
    kinds: Iterable[Kind],
    conventions: Conventions,
    today: date,
    *,
    tense: Literal["past", "future"],
    currency_shown: str | None = None,
) -> dict[Kind, str | ValueProblem]:
    return {}


def read_span(
    kind: Kind,
    span: str,
    text: str,
    conventions: Conventions,
    today: date,
    *,
    tense: Literal["past", "future"],
) -> str | None:
    return None
