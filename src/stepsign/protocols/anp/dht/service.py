"""A server's part in the network, and one-off lookups. The library is imported on use."""

import asyncio
import logging
import socket
import time
from collections.abc import Callable, Coroutine, Iterable, Sequence
from functools import partial
from ipaddress import ip_address
from typing import TYPE_CHECKING

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from stepsign.auth.did.keys import did_key
from stepsign.core.definition.process import Process
from stepsign.core.errors import StepsignError
from stepsign.extras import require
from stepsign.outbound.http.address_policy import parse_url
from stepsign.protocols.anp.dht.records import LIFETIME, MAX_BYTES, Record, signed
from stepsign.settings.model import Settings
from stepsign.settings.network import Address, address

if TYPE_CHECKING:
    from stepsign.protocols.anp.dht.node import Node

log = logging.getLogger(__name__)

REPUBLISH_SECONDS = LIFETIME / 3
REJOIN_SECONDS = 15

Offer = Callable[[float], bytes]  # signs a record with this expiry


async def look_up(
    bootstrap: Sequence[Address], capability: str, dids: Sequence[str] = ("",)
) -> list[Record]:
    """Without joining. It listens only on a local address that reaches a bootstrap node."""
    require("kademlia", "anp")
    from stepsign.protocols.anp.dht.node import bind, node_on, routes_to

    for host in await routes_to(bootstrap):
        async with node_on(bind(Address(host, 0)), client_only=True) as node:
            if await node.join(bootstrap):
                return await _find(node, capability, dids)
    named = ", ".join(map(str, bootstrap))
    raise StepsignError(
        f"No node answers at {named}. Check the address, and that UDP gets through."
    )


class DhtService:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._bootstrap = [address(each) for each in settings.network.bootstrap]
        self._node: Node | None = None
        for name, agent in settings.agents.items():
            if agent.capability and not (settings.network.bind or self._bootstrap):
                raise StepsignError(f"agents.{name}.capability needs network.bootstrap.")
        if self._bootstrap:
            require("kademlia", "anp")

    def services(
        self, processes: Iterable[Process], key: Ed25519PrivateKey
    ) -> list[Callable[[], Coroutine[None, None, None]]]:
        """Binds now, so that a mistake stops the start. Joining is left to the service."""
        if not (where := self._settings.network.bind):
            return []
        require("kademlia", "anp")
        from stepsign.protocols.anp.dht.node import bind

        publishes = self._settings.network.publish
        offers = [self._offer(each, key, address(where)) for each in processes if publishes]
        try:
            bound = bind(address(where))
        except OSError as error:
            message = f"Cannot listen on {where}: {error.strerror}. Choose another network.bind."
            raise StepsignError(message) from None
        who = f", publishing as {did_key(key.public_key())}" if offers else ""
        log.info("Network node at %s%s", Address(*bound.getsockname()[:2]), who)
        return [partial(self._serve, bound, offers)]

    async def find(self, capability: str, dids: Sequence[str]) -> list[tuple[str, str]]:
        """The endpoints that these DIDs have published, in their order."""
        return [(each.did, each.endpoint) for each in await self._records(capability, dids)]

    async def _records(self, capability: str, dids: Sequence[str]) -> list[Record]:
        if not self._node:
            return await look_up(self._bootstrap, capability, dids) if self._bootstrap else []
        if not (found := await _find(self._node, capability, dids)):
            await self._node.join(self._bootstrap)  # its next try may be a while off
            return await _find(self._node, capability, dids)
        return found

    def _offer(self, process: Process, key: Ed25519PrivateKey, where: Address) -> Offer:
        url = parse_url(f"{self._settings.url}/agents/{process.name}")
        if url.host in ("127.0.0.1", "::1", "localhost") and not ip_address(where.host).is_loopback:
            raise StepsignError(f"network.publish: others cannot reach {url}. Set public_url.")
        offer = partial(signed, key, [process.name, process._skill], str(url))
        try:
            if len(offer(time.time())) <= MAX_BYTES:
                return offer
        except ValueError:
            pass
        raise StepsignError(
            f"network.publish: {process.name} does not fit a record of {MAX_BYTES} bytes. "
            "Shorten its name, its skill id or public_url."
        )

    async def _serve(self, bound: socket.socket, offers: Sequence[Offer]) -> None:
        from stepsign.protocols.anp.dht.node import node_on

        async with node_on(bound) as node:
            self._node = node
            try:
                await self._republish(node, offers)
            finally:
                self._node = None

    async def _republish(self, node: "Node", offers: Sequence[Offer]) -> None:
        """Often at first, when other nodes may be starting too, and then seldom."""
        pause, was_joined = 1.0, None
        while True:
            node.storage.sweep()
            joined = await node.join(self._bootstrap)
            for offer in offers:
                await node.publish(offer(time.time() + LIFETIME))
            if joined != was_joined:
                pause, was_joined = 1.0, joined
                if joined:
                    log.info("Joined the network.")
                elif self._bootstrap:
                    log.warning("No node of network.bootstrap answers. The server keeps trying.")
            await asyncio.sleep(pause)
            pause = min(pause * 3, REPUBLISH_SECONDS if joined else REJOIN_SECONDS)


async def _find(node: "Node", capability: str, dids: Sequence[str]) -> list[Record]:
    found = await asyncio.gather(*(node.find(capability, did) for did in dids))
    return [record for records in found for record in records]
