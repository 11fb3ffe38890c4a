"""How much one sender may hold of this replica at a time."""

from collections import Counter
from ipaddress import ip_network
from typing import Literal, NamedTuple

from starlette.types import Scope

from stepsign.core.errors import StepsignError
from stepsign.i18n.text import Text

USAGE = "stepsign.usage"  # holds the request's `Usage`

Resource = Literal["requests", "slow bodies", "bytes"]
FOR_A_CALLER: dict[Resource, int] = {"requests": 2_000, "slow bodies": 100, "bytes": 200 * 2**20}
FOR_AN_ADDRESS: dict[Resource, int] = {"requests": 200, "slow bodies": 20, "bytes": 50 * 2**20}


class OverQuota(StepsignError):
    def __init__(self) -> None:
        super().__init__(
            Text("You have too many requests open. Let some finish, then send this one again.")
        )


class Sender(NamedTuple):
    name: str
    proved: bool  # else the name is an address


Totals = Counter[tuple[Sender, Resource]]


class Usage:
    """What one request holds. It counts against its address until its caller is known."""

    def __init__(self, totals: Totals, scope: Scope) -> None:
        self._totals = totals
        self._sender = Sender(_address(scope), proved=False)
        self._held: dict[Resource, int] = {}
        self.refused = False

    def hold(self, resource: Resource, amount: int) -> None:
        """Sets how much this request holds."""
        if not (more := amount - self._held.get(resource, 0)):
            return
        key = self._sender, resource
        total = self._totals.get(key, 0) + more
        limits = FOR_A_CALLER if self._sender.proved else FOR_AN_ADDRESS
        if more > 0 and total > limits[resource]:
            self.refused = True
            raise OverQuota
        self._held[resource], self._totals[key] = amount, total
        if not total:
            self._totals.pop(key)

    def assign(self, caller: str) -> None:
        size = self._held.get("bytes", 0)
        self.release()
        self._sender = Sender(caller, proved=True)
        self.hold("requests", 1)
        self.hold("bytes", size)

    def release(self) -> None:
        for resource in self._held:
            self.hold(resource, 0)


def _address(scope: Scope) -> str:
    """One subscriber has a whole /64 of IPv6."""
    host = str((scope.get("client") or ("",))[0])
    if ":" not in host or "." in host:
        return host
    try:
        return str(ip_network((host, 64), strict=False))
    except ValueError:
        return host
