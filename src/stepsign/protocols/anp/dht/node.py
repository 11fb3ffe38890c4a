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

from stepsign.protocols.anp.dht.protocol import CLIENT_ID, ID_BYTES, DhtProtocol, K
from stepsign.protocols.anp.dht.records import Record, key_of, verified
from stepsign.protocols.anp.dht.storage import RecordStorage
from stepsign.settings.network import Address

REPLY_SECONDS = 2.0
PHASE_SECONDS = 15  # for finding the nodes, and again for reading from them
GREETINGS = 2  # a datagram may be lost
AT_ONCE = 8  # with the usual 3, silent nodes are waited for one after another
MAX_ASKED = 200


class Node:
    def __init__(self, protocol: DhtProtocol, family: int) -> None:
        self._protocol = protocol
        self._family = family
        self.storage: RecordStorage = protocol.storage

    @property
    def address(self) -> Address:
        return Address(*self._protocol.transport.get_extra_info("sockname")[:2])

    def close(self) -> None:
        self._protocol.transport.close()

    async def join(self, bootstrap: Iterable[Address]) -> bool:
        """Whether any other node answers. Joining again refreshes the routing table."""
        greeted = await asyncio.gather(*map(self._greet, bootstrap))
        if (own_id := self._protocol.source_node.id) == CLIENT_ID:
            return any(greeted)
        near, *_ = await asyncio.gather(
            *map(self._nearest, [own_id, *self._protocol.get_refresh_ids()])
        )
        return bool(near)

    async def publish(self, raw: bytes) -> None:
        async def store(key: bytes) -> None:
            self.storage.put(key, raw)
            nodes = await self._nearest(key)
            await asyncio.gather(*(self._protocol.call_store(node, key, raw) for node in nodes))

        if record := verified(raw, time.time()):
            await asyncio.gather(*map(store, record.keys))

    async def find(self, capability: str, did: str = "") -> list[Record]:
        """Asks every node near the key, because no single one need have all the records."""
        key = key_of(capability, did)
        nodes, found = await self._nearest(key), set(self.storage.under(key))
        with suppress(TimeoutError):
            async with asyncio.timeout(PHASE_SECONDS):
                await asyncio.gather(
                    *(self._protocol.records_at(node, key, found) for node in nodes)
                )
        now = time.time()
        valid = [record for raw in found if (record := verified(raw, now)) and key in record.keys]
        latest = {record.identity: record for record in sorted(valid, key=lambda r: r.expires)}
        return [latest[identity] for identity in sorted(latest)]

    async def _greet(self, peer: Address) -> bool:
        with suppress(OSError):
            _, (host, port, *_) = await resolve(peer, self._family)
            for _ in range(GREETINGS):
                if await self._protocol.greet(host, port):
                    return True
        return False

    async def _nearest(self, key: bytes) -> list[Contact]:
        target, crawl = Contact(key), _Crawl(self._protocol)
        known = self._protocol.router.find_neighbors(target)
        with suppress(TimeoutError):
            async with asyncio.timeout(PHASE_SECONDS):
                await NodeSpiderCrawl(crawl, target, known, K, AT_ONCE).find()
        return sorted(crawl.answered, key=target.distance_to)[:K]


class _Crawl:
    """What the library's crawl asks through. Left alone, it gives silent nodes among its result."""

    def __init__(self, protocol: DhtProtocol) -> None:
        self._protocol = protocol
        self._left_out = {protocol.source_node.id}
        self.answered: list[Contact] = []

    async def call_find_node(self, contact: Contact, target: Contact) -> tuple[bool, Any]:
        if len(self._left_out) > MAX_ASKED:
            return True, []
        self._left_out.add(contact.id)
        if (named := await self._protocol.neighbours(contact, target)) is None:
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
async def node_on(bound: socket.socket, *, client_only: bool = False) -> AsyncIterator[Node]:
    protocol = DhtProtocol(
        CLIENT_ID if client_only else secrets.token_bytes(ID_BYTES), RecordStorage(), REPLY_SECONDS
    )
    await asyncio.get_running_loop().create_datagram_endpoint(lambda: protocol, sock=bound)
    node = Node(protocol, bound.family)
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
