"""A make-believe provider, on real airports and time zones.

Its book is the effect's memory. That is kept by key in the server's database, so it outlasts a
restart and every replica sees it.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel

from stepsign import LiveCase, Problem, Refused
from stepsign.values import Money

from .forms import Offer

Simulation = Callable[[Any, Callable[[int], Money]], Iterable[Offer]]

LEDGER_SQL = "SELECT payload FROM ledger WHERE kind = 'progress' ORDER BY at, seq"
# Not exchange rates: they only give made-up prices a familiar size.
_SCALES = {"CNY": 7, "HKD": 8, "INR": 85, "JPY": 150, "KRW": 1400, "TWD": 32}


class Held(BaseModel):
    key: str
    reference: str
    status: Literal["booked", "canceled"] = "booked"
    calls: int = 0  # to book, under this key


class Sandbox:
    name = "sandbox"
    sandbox = True

    def __init__(self, case: LiveCase, simulate: Simulation) -> None:
        self._case = case
        self._simulate = simulate

    async def search(self, request: Any, currency: str) -> Sequence[Offer]:
        def price(dollars: int) -> Money:
            return Money(Decimal(dollars * _SCALES.get(currency, 1)), currency)

        return [offer for offer in self._simulate(request, price) if self._on_sale(offer)]

    async def book(self, request: Any, offer: Offer, key: str) -> str:
        held = self._held()
        if held is None and not self._on_sale(offer):
            raise Refused(Problem("offer", "invalid", self._case.text("That offer has expired.")))
        held = held or Held(key=key, reference=f"SANDBOX-{offer.offer}-{key[:6].upper()}")
        await self._case.remember("sandbox", held.model_copy(update={"calls": held.calls + 1}))
        return held.reference

    async def cancel(self, key: str) -> None:
        if (held := self._held()) and held.status == "booked":
            await self._case.remember("sandbox", held.model_copy(update={"status": "canceled"}))

    def _held(self) -> Held | None:
        found = self._case.recall("sandbox")
        return Held.model_validate(found) if found else None

    def _on_sale(self, offer: Offer) -> bool:
        is_stay = offer.origin == offer.destination
        return (offer.ends_at if is_stay else offer.starts_at) > self._case.now


def bookings(rows: Iterable[Mapping[str, Any]]) -> list[Held]:
    """The sandbox's book as it stands, oldest first, from the rows of `LEDGER_SQL`."""
    memos = (json.loads(row["payload"])["data"]["memo"] for row in rows)
    states = (Held.model_validate(memo["sandbox"]) for memo in memos if "sandbox" in memo)
    return list({held.key: held for held in states}.values())
