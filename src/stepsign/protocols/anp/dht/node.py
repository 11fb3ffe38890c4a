"""One node: it joins, publishes and finds. Importing this needs the extra `anp`."""

import asyncio
import secrets
import socket
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from kademlia.crawling import NodeSpiderCrawl
from kademlia.node import Node as Contact

from stepsign.protocols.anp.dht.protocol import ID_BYTES, VISITOR, K, Wire
from stepsign.protocols.anp.dht.records import Record, key_of, verified
from stepsign.protocols.anp.dht.storage import RecordStorage
from stepsign.settings.network import Address

REPLY_SECONDS = 2.0
PHASE_SECONDS = 15  # for finding the nodes, and again for reading from them
GREETINGS = 2  # a datagram may be lost
AT_ONCE = 8  # with the usual 3, silent nodes are waited for one after another
MAX_ASKED = 200


class Node:
    def __init__(self, wire: Wire, family: int) -> None:
        self._wire = wire
        self._family = family
        self.shelf: RecordStorage = wire.storage

    @property
    def address(self) -> Address:
        return Address(*self._wire.transport.get_extra_info("sockname")[:2])

    def close(self) -> None:
        self._wire.transport.close()

    async def join(self, bootstrap: Iterable[Address]) -> bool:
        """Whether any other node answers. Joining again refreshes the routing table."""
        greeted = await asyncio.gather(*map(self._greet, bootstrap))
        if (own_id := self._wire.source_node.id) == VISITOR:
            return any(greeted)
        near, *_ = await asyncio.gather(
            *map(self._nearest, [own_id, *self._wire.get_refresh_ids()])
        )
        return bool(near)

    async def publish(self, raw: bytes) -> None:
        async def store(key: bytes) -> None:
            self.shelf.put(key, raw)
            nodes = await self._nearest(key)
            await asyncio.gather(*(self._wire.call_store(node, key, raw) for node in nodes))

        if record := verified(raw, time.time()):
            await asyncio.gather(*map(store, record.keys))

    async def find(self, capability: str, did: str = "") -> list[Record]:
        """Asks every node near the key, because no single one need have all the records."""
        key = key_of(capability, did)
        nodes, found = await self._nearest(key), set(self.shelf.under(key))
        with suppress(TimeoutError):
            async with asyncio.timeout(PHASE_SECONDS):
                await asyncio.gather(*(self._wire.records_at(node, key, found) for node in nodes))
        now = time.time()
        valid = [record for raw in found if (record := verified(raw, now)) and key in record.keys]
        latest = {record.open_step: record for record in sorted(valid, key=lambda r: r.expires)}
        return [latest[open_step] for open_step in sorted(latest)]

    async def _greet(self, peer: Address) -> bool:
        with suppress(OSError):
            _, (host, port, *_) = await resolve(peer, self._family)
            for _ in range(GREETINGS):
                if await self._wire.greet(host, port):
                    return True
        return False

    async def _nearest(self, key: bytes) -> list[Contact]:
        target, crawl = Contact(key), _Crawl(self._wire)
        known = self._wire.router.find_neighbors(target)
        with suppress(TimeoutError):
            async with asyncio.timeout(PHASE_SECONDS):
                await NodeSpiderCrawl(crawl, target, known, K, AT_ONCE).find()
        return sorted(crawl.answered, key=target.distance_to)[:K]


class _Crawl:
    """What the library's crawl asks through. Left alone, it gives silent nodes among its result."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._left_out = {wire.source_node.id}
        self.answered: list[Contact] = []

    async def call_find_node(self, contact: Contact, target: Contact) -> tuple[bool, Any]:
        if len(self._left_out) > MAX_ASKED:
            return True, []
        self._left_out.add(contact.id)
        if (named := await self._wire.neighbours(contact, target)) is None:
            return False, None
        self.answered.append(contact)
        return True, [each for each in named if each[0] not in self._left_out]


async def resolve(peer: Address, family: int = socket.AF_UNSPEC) -> tuple[int, tuple[Any, ...]]:
    """IPv4 first, where a name has both."""
    found = await asyncio.get_running_loop().getaddrinfo(
        *peer, family=family, type=socket.SOCK_DGRAM
    )
    first = min(found, key=lambda each: each[0] != socket.AF_INET)
    return first[0], first[4]


@asynccontextmanager
async def node_on(bound: socket.socket, *, visitor: bool = False) -> AsyncIterator[Node]:
    wire = Wire(
        VISITOR if visitor else secrets.token_bytes(ID_BYTES), RecordStorage(), REPLY_SECONDS
    )
    await asyncio.get_running_loop().create_datagram_endpoint(lambda: wire, sock=bound)
    node = Node(wire, bound.family)
    try:
        yield node
    finally:
        node.close()


def bind(where: Address) -> socket.socket:
    bound = socket.socket(
        socket.AF_INET6 if ":" in where.host else socket.AF_INET, socket.SOCK_DGRAM
    )
    try:
        if bound.family == socket.AF_INET6:
            bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, True)
        bound.bind(where)
    except OSError:
        bound.close()
        raise
    return bound


async def routes_to(peers: Sequence[Address]) -> list[str]:
    """The local addresses from which these are reached. Sends nothing."""
    hosts = []
    for peer in peers:
        with suppress(OSError):
            family, there = await resolve(peer)
            with socket.socket(family, socket.SOCK_DGRAM) as probe:
                probe.connect(there)
                hosts.append(probe.getsockname()[0])
    return list(dict.fromkeys(hosts))
