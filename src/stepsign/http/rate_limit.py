"""How many requests one caller may send to this replica."""

import time
from collections.abc import Callable

from starlette.requests import HTTPConnection

from stepsign.core.actors import Caller
from stepsign.core.errors import StepsignError
from stepsign.http.quota import USAGE
from stepsign.i18n.text import Text

BURST_SECONDS = 2
UNCHARGED = "stepsign.uncharged"  # holds the `RateLimit` until the request has been counted


class TooFast(StepsignError):
    def __init__(self) -> None:
        super().__init__(Text("Too many requests. Wait a second, then send the same one again."))


class RateLimit:
    """A token bucket for each caller. Only an admin adds callers, so their number is bounded."""

    def __init__(
        self, per_second: int, clock: Callable[[], float] = time.monotonic, burst: int = 0
    ) -> None:
        self._rate = per_second
        self._burst = burst or per_second * BURST_SECONDS
        self._clock = clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def take(self, name: str) -> None:
        now, burst = self._clock(), self._burst
        left, then = self._buckets.get(name, (burst, now))
        left = min(burst, left + (now - then) * self._rate)
        if left < 1:
            raise TooFast
        self._buckets[name] = left - 1, now


def charged(request: HTTPConnection, caller: Caller) -> Caller:
    """A request counts once, however often its stream asks again who is calling."""
    if limit := request.scope.pop(UNCHARGED, None):
        request.scope[USAGE].assign(caller.actor.name)
        limit.take(caller.actor.name)
    return caller
