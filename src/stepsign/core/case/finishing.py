"""What a step's `on_finish` may change in a result that people signed: a status, and no figure."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

_STATUS = re.compile(r"(.*_)?(status|state|stage|phase|decision|outcome)")
# As JSON has an amount, a quantity, a price or a number.
_FIGURE = re.compile(r"-?\d+(\.\d+)?( \S+( \S+)?)?")

Path = tuple[str | int, ...]


def differences(signed: Any, kept: Any, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """Each place where two results differ, with both values. A gained field was None."""
    if isinstance(signed, dict) and isinstance(kept, dict):
        for name in {**signed, **kept}:
            yield from differences(signed.get(name), kept.get(name), (*path, name))
    elif isinstance(signed, list) and isinstance(kept, list) and len(signed) == len(kept):
        for index, pair in enumerate(zip(signed, kept, strict=True)):
            yield from differences(*pair, (*path, index))
    elif signed != kept:
        yield path, signed, kept


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def is_plain(*values: Any) -> bool:
    """Whether each is a word, a yes or no, or nothing."""
    return all(
        not _FIGURE.fullmatch(value) if isinstance(value, str) else isinstance(value, bool | None)
        for value in values
    )


def is_status(result: BaseModel, path: Path) -> bool:
    """A field of fixed choices, a yes or no, or a text that is named as a status."""
    holder: Any = result
    for part in path[:-1]:
        holder = getattr(holder, str(part)) if isinstance(holder, BaseModel) else holder[part]
    field = isinstance(holder, BaseModel) and type(holder).model_fields.get(str(path[-1]))
    return bool(_STATUS.fullmatch(str(path[-1])) or (field and _has_choices(field.annotation)))


def _has_choices(hint: Any) -> bool:
    if get_origin(hint) is Literal or (isinstance(hint, type) and issubclass(hint, bool | Enum)):
        return True
    return any(map(_has_choices, get_args(hint)))
