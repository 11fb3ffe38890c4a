"""Where offers come from and bookings go."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from stepsign import LiveCase

from .forms import Offer


class Provider(Protocol):
    """`request` is the specialist's own model. Raise `Refused` if surely nothing was done."""

    name: str
    sandbox: bool  # whether its bookings are make-believe

    async def search(self, request: Any, currency: str) -> Sequence[Offer]:
        """The recommended offer first, priced in `currency` if possible."""

    async def book(self, request: Any, offer: Offer, key: str) -> str:
        """Gives the reference. A second call with the same key books nothing more."""

    async def cancel(self, key: str) -> None:
        """Safe to repeat, and to call for a key under which nothing was booked."""


ProviderFactory = Callable[[LiveCase], Provider]
