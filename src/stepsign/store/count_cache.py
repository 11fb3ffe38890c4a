"""Counting reads every row that counts, so a large count is kept for a few seconds."""

import time
from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine

T = TypeVar("T")

ALWAYS_FRESH = 1_000  # a count up to this is never kept
KEEP_SECONDS = 10

_kept: WeakKeyDictionary[Engine, dict[str, tuple[float, Any]]] = WeakKeyDictionary()


def tally(
    connection: Connection, key: object, count: Callable[[], T], size: Callable[[T], int]
) -> T:
    """What `count` gives, or lately gave for a key with the same repr."""
    name, now = repr(key), time.monotonic()
    kept = _kept.get(connection.engine, {}).get(name)
    if kept and kept[0] > now:
        return cast(T, kept[1])
    counted = count()
    if size(counted) > ALWAYS_FRESH:
        # Replaced whole, as other threads are reading it.
        live = {k: v for k, v in _kept.get(connection.engine, {}).items() if v[0] > now}
        _kept[connection.engine] = live | {name: (now + KEEP_SECONDS, counted)}
    return counted
