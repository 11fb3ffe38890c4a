"""Copying a long model in a fraction of the time that `deepcopy` takes."""

from copy import deepcopy
from functools import cache
from types import NoneType
from typing import Any, TypeVar, get_args

from pydantic import BaseModel

from stepsign.core.errors import DefinitionError
from stepsign.core.schema.fields import layout_of

T = TypeVar("T")

_set = object.__setattr__


def copied(value: T) -> T:
    """It shares only what cannot change: plain values, and frozen models that hold no other."""
    copy: T = _copy(value)
    return copy


def _copy(value: Any) -> Any:
    kind: Any = type(value)
    if kind is list:
        if all(map(_is_fixed, set(map(type, value)))):
            return value.copy()
        return [_copy(member) for member in value]
    if (names := _changeable(kind)) is None:
        return deepcopy(value)
    fields, given = value.__dict__.copy(), value.__pydantic_fields_set__
    for name in names:
        if fields.get(name) is not None:
            fields[name] = _copy(fields[name])
    copy = object.__new__(kind)
    _set(copy, "__dict__", fields)
    # Setting a field adds its name here, which changes nothing if all are there.
    _set(copy, "__pydantic_fields_set__", given if len(given) == len(fields) else given.copy())
    _set(copy, "__pydantic_extra__", None)
    _set(copy, "__pydantic_private__", None)
    return copy


@cache
def _changeable(kind: Any) -> tuple[str, ...] | None:
    """The fields whose values can change in place. None, unless it is a model of fields alone."""
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return None
    if kind.__private_attributes__ or kind.model_config.get("extra") == "allow":
        return None
    try:
        layout = layout_of(kind)
    except DefinitionError:  # what a `Prepare` gives need fit no table
        return None

    def is_fixed_group(name: str) -> bool:
        hint = kind.model_fields[name].annotation
        return all(isinstance(each, type) and _is_fixed(each) for each in get_args(hint) or [hint])

    return tuple(
        field.name
        for field in layout
        if field.kind in ("list", "json")
        or (field.kind == "group" and not is_fixed_group(field.name))
    )


@cache
def _is_fixed(kind: Any) -> bool:
    if kind in (str, int, NoneType):
        return True
    return _changeable(kind) == () and bool(kind.model_config.get("frozen"))
