"""Slowing down an address that keeps failing."""

import ipaddress
import math
from collections import OrderedDict
from datetime import datetime, timedelta

MAX_FAILURES = 10
WINDOW = timedelta(minutes=1)
MAX_ADDRESSES = 10_000


class Throttle:
    """Counts failures in a window that starts at an address's first."""

    def __init__(self, most: int = MAX_FAILURES) -> None:
        self._most = most
        self._windows: OrderedDict[str, tuple[datetime, int]] = OrderedDict()

    def wait(self, address: str, now: datetime) -> int:
        """Seconds until this address may try again."""
        ends, failures = self._window(_network(address), now)
        return math.ceil((ends - now).total_seconds()) if failures >= self._most else 0

    def failed(self, address: str, now: datetime) -> None:
        key = _network(address)
        ends, failures = self._window(key, now)
        self._windows[key] = ends, failures + 1
        self._windows.move_to_end(key)
        if len(self._windows) > MAX_ADDRESSES:
            self._windows.popitem(last=False)

    def _window(self, key: str, now: datetime) -> tuple[datetime, int]:
        ends, failures = self._windows.get(key, (now, 0))
        return (ends, failures) if ends > now else (now + WINDOW, 0)


def _network(address: str) -> str:
    """One IPv6 machine has a whole /64 to choose from."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
