"""Large JSON, a piece at a time.

One call into C keeps the interpreter's lock until it returns, and so stops every other thread.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pydantic_core import to_json

LONG = 100  # members of a list
# A small step waits for the lock some hundred times, so a piece must take about 0.1 ms.
PIECE = 10


def dumps(value: object, *, small: bool = False) -> bytes:
    """As pydantic writes JSON. What is known to be `small` is not searched for long lists."""
    encode = partial(to_json, inf_nan_mode="null")
    return encode(value) if small else b"".join(encoded(value, encode))


def loads(text: str | bytes) -> Any:
    """As `json.loads`. Other threads get their turn in the hook."""
    return json.loads(text, object_hook=lambda members: members)


def encoded(value: Any, encode: Callable[[Any], bytes], *, sort: bool = False) -> Iterator[bytes]:
    """Pieces that join to `encode(value)`, which must write JSON with no spaces."""
    if not is_long(value):
        yield encode(value)
    elif isinstance(value, dict):
        for place, key in enumerate(sorted(value) if sort else value):
            yield (b"," if place else b"{") + encode({key: 0})[1:-2]
            yield from encoded(value[key], encode, sort=sort)
        yield b"}"
    elif len(value) > LONG:
        for start in range(0, len(value), PIECE):
            yield (b"," if start else b"[") + encode(value[start : start + PIECE])[1:-1]
        yield b"]"
    else:
        for place, member in enumerate(value):
            yield b"," if place else b"["
            yield from encoded(member, encode, sort=sort)
        yield b"]"


def converted(value: Any, convert: Callable[[Any], Any]) -> Any:
    """As `convert(value)`, which must turn each member into JSON and leave the keys alone."""
    if not is_long(value):
        return convert(value)
    if isinstance(value, dict):
        return {key: converted(member, convert) for key, member in value.items()}
    if len(value) <= LONG:
        return [converted(member, convert) for member in value]
    starts = range(0, len(value), PIECE)
    return [member for start in starts for member in convert(value[start : start + PIECE])]


def is_long(value: object) -> bool:
    """Whether it is a long list, or holds one."""
    found: list[Any] = [value]
    for each in found:
        if type(each) is dict:
            found += each.values()
        elif type(each) is list:
            if len(each) > LONG:
                return True
            found += each
    return False
