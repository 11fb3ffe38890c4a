"""Counting reads every row that counts, so a large count is kept for a few seconds."""

import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

T = TypeVar("T")

ALWAYS_FRESH = 1_000  # a count up to this is never kept
KEEP_SECONDS = 10


class CountCache:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[float, Any]] = {}

    def get(self, key: object, count: Callable[[], T], size: Callable[[T], int]) -> T:
        """What `count` gives, or lately gave for a key with the same repr."""
        name, now = repr(key), time.monotonic()
        if (kept := self._kept.get(name)) and kept[0] > now:
            return cast(T, kept[1])
        counted = count()
        if size(counted) > ALWAYS_FRESH:
            # Replaced whole, as other threads are reading it.
            live = {k: v for k, v in self._kept.items() if v[0] > now}
            self._kept = live | {name: (now + KEEP_SECONDS, counted)}
        return counted
