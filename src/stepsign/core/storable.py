"""Text that every database can hold."""

import re
from copy import copy
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from stepsign.core.hashing import canonical_pieces

T = TypeVar("T")

# PostgreSQL cannot store a NUL, and half a surrogate pair is not text.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_SURROGATE = re.compile(b"\xed[\xa0-\xbf]")  # in UTF-8


def may_be_unstorable(values: object) -> bool:
    """A check of JSON values that is far quicker than `storable`."""
    return any(
        b"\\u0000" in piece or _SURROGATE.search(piece) for piece in canonical_pieces(values)
    )


def storable(value: T) -> T:
    """With U+FFFD for each such character, at any depth. For what cannot be refused any more."""
    cleaned: T = _cleaned(value)
    return cleaned


def _cleaned(value: Any) -> Any:
    """The very same object, if it holds none."""
    if isinstance(value, str):
        return UNSTORABLE.sub("\ufffd", value) if UNSTORABLE.search(value) else value
    if isinstance(value, dict):
        items = list(value.items())
        return value if (cleaned := _cleaned(items)) is items else dict(cleaned)
    if isinstance(value, list | tuple | set | frozenset):
        members = [_cleaned(member) for member in value]
        same = all(new is old for new, old in zip(members, value, strict=True))
        return value if same else getattr(value, "_make", type(value))(members)
    if isinstance(value, BaseModel):
        changed = _changed(dict(value))
        return value.model_copy(update=changed) if changed else value
    if is_dataclass(value) and not isinstance(value, type):
        changed = _changed({field.name: getattr(value, field.name) for field in fields(value)})
        value = copy(value) if changed else value
        for name, new in changed.items():
            object.__setattr__(value, name, new)  # it may be frozen
    return value


def _changed(members: dict[str, Any]) -> dict[str, Any]:
    return {name: new for name, old in members.items() if (new := _cleaned(old)) is not old}
