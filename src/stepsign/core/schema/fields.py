"""The shape of a model as plain data. Tables, pages and the audit need no process code."""

from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import AnyUrl, BaseModel, JsonValue, RootModel
from pydantic_core import from_json, to_json

from stepsign.core import pieces
from stepsign.core.errors import DefinitionError
from stepsign.core.files import File
from stepsign.values import Money, Quantity, UnitPrice

M = TypeVar("M", bound=BaseModel)

# Subclasses stand before their bases: a bool is an int, and a datetime is a date.
_KINDS: dict[type, str] = {
    bool: "boolean",
    int: "integer",
    str: "text",
    time: "text",
    AnyUrl: "text",
    Decimal: "decimal",
    datetime: "datetime",
    date: "date",
    Money: "money",
    Quantity: "quantity",
    UnitPrice: "unit_price",
    File: "file",
    dict: "json",
}
_BOUNDS = ("gt", "ge", "lt", "le")


@dataclass(frozen=True)
class Field:
    """`kind` is a scalar kind, `group` (of `fields`) or `list` (of the one field in `fields`)."""

    name: str
    kind: str
    required: bool = True
    fields: tuple["Field", ...] = ()


@cache
def layout_of(model: type[BaseModel]) -> tuple[Field, ...]:
    return _fields(model, ())


def file_list(layout: tuple[Field, ...]) -> str | None:
    """The form's list of files, which takes those that no field names."""
    return next((f.name for f in layout if f.kind == "list" and f.fields[0].kind == "file"), None)


def as_model(model: type[M], stored: object) -> M:
    """It shares nothing with what is stored, so a step's code can change it at will."""
    copy = pieces.converted(stored, lambda piece: from_json(to_json(piece)))
    return model.model_validate(copy, extra="ignore")


def _fields(model: type[BaseModel], within: tuple[type, ...]) -> tuple[Field, ...]:
    if model in within:
        raise DefinitionError(
            f"{model.__name__} contains itself, so it fits no table. Use a flat list of items "
            "that name their parent."
        )
    if issubclass(model, RootModel):
        raise DefinitionError(f"{model.__name__} has no named field. Use a BaseModel with one.")
    fields = []
    for name, info in model.model_fields.items():
        where = f"{model.__name__}.{name}"
        if info.alias or info.validation_alias or info.serialization_alias:
            raise DefinitionError(f"{where} has an alias. Remove it: a field has one name.")
        field = _field(name, info.annotation, info.is_required(), where, (*within, model))
        bounded = any(hasattr(rule, bound) for rule in info.metadata for bound in _BOUNDS)
        if bounded and field.kind in ("money", "quantity", "unit_price"):
            raise DefinitionError(
                f"{where} has a currency or unit, so Field cannot bound it. Compare its amount "
                "in the step's check."
            )
        fields.append(field)
    return tuple(fields)


def _field(name: str, hint: Any, required: bool, where: str, within: tuple[type, ...]) -> Field:
    origin, args = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _field(name, args[0], required, where, within)
    if origin in (Union, UnionType):
        options = [arg for arg in args if arg is not NoneType]
        if len(options) > 1:
            raise DefinitionError(
                f"{where} can be of several types, and a column has one. Use one optional field "
                "for each."
            )
        return _field(name, options[0], required, where, within)
    if origin is list:
        return Field(name, "list", required, (_field("value", args[0], True, where, within),))
    if origin is Literal:
        hint = type(args[0])
    if isinstance(hint, type) and issubclass(hint, Enum):
        hint = type(next(iter(hint)).value)
    if hint is JsonValue or origin is dict:
        hint = dict
    if isinstance(hint, type):
        for base, kind in _KINDS.items():
            if issubclass(hint, base):
                return Field(name, kind, required)
        if issubclass(hint, BaseModel):
            return Field(name, "group", required, _fields(hint, within))
    if hint is float:
        raise DefinitionError(
            f"{where} is a float, which is not exact. Use Money, Quantity or Number from "
            "stepsign.values."
        )
    raise DefinitionError(
        f"{where} has the type {hint!r}, which fits no column. Use str, int, bool, a Literal, "
        "File, a type from stepsign.values, a model, or a list of these."
    )
