"""Tells streams that a case has changed. They then read it, so a slow one holds up no one."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class ChangeFeed:
    def __init__(self) -> None:
        self._watchers: dict[str | None, set[asyncio.Event]] = defaultdict(set)

    @contextmanager
    def watch(self, case_id: str | None) -> Iterator[asyncio.Event]:
        """An event that is set at each change of the case, or with None of any case."""
        changed = asyncio.Event()
        self._watchers[case_id].add(changed)
        try:
            yield changed
        finally:
            self._watchers[case_id].discard(changed)
            if not self._watchers[case_id]:
                del self._watchers[case_id]

    def publish(self, case_id: str) -> None:
        for key in (case_id, None):
            for changed in self._watchers.get(key, ()):
                changed.set()

    def wake_all(self) -> None:
        """For when changes may have gone unheard."""
        for watchers in self._watchers.values():
            for changed in watchers:
                changed.set()
