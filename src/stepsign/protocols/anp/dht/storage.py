"""The records that a node keeps for the network."""

import time
from collections.abc import Callable

from stepsign.protocols.anp.dht.records import Record, verified

MAX_PER_KEY = 100
MAX_RECORDS = 10_000
PAGE_BYTES = 1_100  # so that a reply crosses any link in one piece


class RecordStorage:
    """When it is full, those who are here can renew and newcomers wait: a flood evicts nobody."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._keys: dict[bytes, dict[object, tuple[Record, bytes]]] = {}
        self._count = 0

    def put(self, key: bytes, raw: object) -> bool:
        record = verified(raw, self._clock())
        if not record or key not in record.keys:
            return False
        assert isinstance(raw, bytes)
        held = self._live(key)
        if earlier := held.get(record.identity):
            if earlier[0].expires > record.expires:
                return False
        elif len(held) >= MAX_PER_KEY or self._count >= MAX_RECORDS:
            return False
        else:
            self._count += 1
        self._keys.setdefault(key, held)[record.identity] = record, raw
        return True

    def under(self, key: bytes) -> list[bytes]:
        """In the order of arrival, which a renewal keeps."""
        return [raw for _, raw in self._live(key).values()]

    def page(self, key: bytes, start: int) -> tuple[list[bytes], bool]:
        """As many as fit a datagram, and whether more follow."""
        page: list[bytes] = []
        for raw in self.under(key)[start:]:
            if sum(map(len, page)) + len(raw) > PAGE_BYTES:
                return page, True
            page.append(raw)
        return page, False

    def sweep(self) -> None:
        for key in list(self._keys):
            self._live(key)

    def _live(self, key: bytes) -> dict[object, tuple[Record, bytes]]:
        held, now = self._keys.pop(key, {}), self._clock()
        live = {identity: kept for identity, kept in held.items() if kept[0].expires > now}
        self._count -= len(held) - len(live)
        if live:
            self._keys[key] = live
        return live
