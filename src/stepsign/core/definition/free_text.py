"""The option that lets a step be answered in plain language."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

from pydantic import BaseModel

from stepsign.core.errors import DefinitionError
from stepsign.core.hashing import Json
from stepsign.core.schema.fields import Field, file_list, layout_of
from stepsign.freetext import Kind
from stepsign.values import Conventions, Money, ValueProblem

_TYPES = {"date": "date", "money": "money", "quantity": "quantity", "nights": "integer"}


@dataclass(frozen=True)
class FreeText:
    """Which kind of value fills which field. `tense` places a date such as "Monday"."""

    fields: Mapping[str, Kind]
    _: KW_ONLY
    tense: Literal["past", "future"]


def check(option: object, step: str, form: type[BaseModel]) -> None:
    where = f"free_text= of {step}"
    if not isinstance(option, FreeText) or option.tense not in ("past", "future"):
        raise DefinitionError(f'Write {where} as FreeText({{"field": "kind"}}, tense="past").')
    for path, kind in option.fields.items():
        if kind not in get_args(Kind):
            kinds = ", ".join(get_args(Kind))
            raise DefinitionError(f"{where}: {kind!r} is no kind. The kinds are {kinds}.")
        if (field := field_at(form, path)) is None:
            raise DefinitionError(
                f"{where}: {form.__name__} has no field {path}. Name one as date or lines.0.item."
            )
        if field.kind != (needed := _TYPES.get(kind, "text")):
            raise DefinitionError(f"{where}: {kind} fills a field of type {needed}, not {path}.")


def field_at(form: type[BaseModel], path: str) -> Field | None:
    field = Field("", "group", fields=layout_of(form))
    for name in path.split("."):
        inside = {"0" if field.kind == "list" else child.name: child for child in field.fields}
        if name not in inside:
            return None
        field = inside[name]
    return field


def file_place(form: type[BaseModel]) -> str | None:
    """The form's field for a file, if it has just one and no list of them."""
    places = [field.name for field in layout_of(form) if field.kind == "file"]
    return places[0] if len(places) == 1 and not file_list(layout_of(form)) else None


def currency_shown(option: FreeText, values: Json, conventions: Conventions) -> str | None:
    """What a bare amount means: the currency of the amount on the form, else the home one."""
    amounts = [path for path, kind in option.fields.items() if kind == "money"]
    for path in amounts:
        with suppress(ValueProblem):
            return Money.parse(values.get(path, ""), conventions).currency
    return conventions.currency if amounts else None
