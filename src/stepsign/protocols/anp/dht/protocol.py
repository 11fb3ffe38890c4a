"""The library's protocol, made safe among strangers, with many records under one key."""

import logging
from ipaddress import ip_address, ip_network
from typing import Any

import umsgpack
from kademlia.node import Node as Contact
from kademlia.protocol import KademliaProtocol
from pydantic import StrictBool, StrictBytes, TypeAdapter, ValidationError

from stepsign.protocols.anp.dht.storage import MAX_PER_KEY, RecordStorage

K = 20  # nodes that keep each record
ID_BYTES = 20
CLIENT_ID = bytes(ID_BYTES)  # the id of a one-off lookup, which no node remembers
MAX_DATAGRAM = 1_500

_REQUEST, _REPLY = b"\x00", b"\x01"
_PAGE = TypeAdapter(tuple[list[StrictBytes], StrictBool])
_PRIVATE = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"]

Sender = tuple[Any, ...]

# They log each stray datagram and each silent node, so a stranger could fill the log.
for _library in ("kademlia", "rpcudp"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


class DhtProtocol(KademliaProtocol):  # type: ignore[misc]
    def __init__(self, node_id: bytes, storage: RecordStorage, seconds: float) -> None:
        super().__init__(Contact(node_id), storage, K)
        self._wait_timeout = seconds

    def datagram_received(self, data: bytes, sender: Sender) -> None:
        """In place, where the library starts two tasks and lets their errors reach the log."""
        if len(data) > MAX_DATAGRAM:
            return
        kind, message_id = data[:1], data[1:21]
        try:
            if kind == _REPLY and message_id in self._outstanding:
                self._settle(message_id, (True, umsgpack.unpackb(data[21:])))
            elif kind == _REQUEST and self.source_node.id != CLIENT_ID:
                reply = self._answer(sender, *umsgpack.unpackb(data[21:]))
                self.transport.sendto(_REPLY + message_id + umsgpack.packb(reply), sender)
        except Exception:  # whatever bytes a stranger sends, the node goes on
            return

    def _answer(self, sender: Sender, method: str, arguments: list[Any]) -> object:
        if not _is_id(arguments[0]):
            raise ValueError
        match method, arguments[1:]:
            case "ping", []:
                return self.rpc_ping(sender, *arguments)
            case "find_node", [key] if _is_id(key):
                return self.rpc_find_node(sender, *arguments)
            case "store", [key, raw]:
                return self.storage.put(key, raw)
            case "records", [key, int(start)] if start >= 0:
                return self.storage.page(key, start)
        raise ValueError

    def _timeout(self, message_id: bytes) -> None:
        self._settle(message_id, (False, None))

    def _settle(self, message_id: bytes, result: tuple[bool, object]) -> None:
        future, timer = self._outstanding.pop(message_id)
        timer.cancel()
        if not future.done():  # its caller may have been cancelled
            future.set_result(result)

    def connection_lost(self, error: Exception | None) -> None:
        for message_id in list(self._outstanding):
            self._timeout(message_id)

    def welcome_if_new(self, contact: Contact) -> None:
        """Hands over no records, as the sender's address may be false. Publishers republish."""
        if contact.id not in (CLIENT_ID, self.source_node.id):
            self.router.add_contact(contact)

    async def greet(self, host: str, port: int) -> Contact | None:
        _, its_id = await self.ping((host, port), self.source_node.id)
        if not _is_id(its_id) or its_id == self.source_node.id:
            return None
        self.welcome_if_new(contact := Contact(its_id, host, port))
        return contact

    async def neighbours(self, contact: Contact, target: Contact) -> list[list[Any]] | None:
        """Those near the target that the contact knows and may name. None if it is silent."""
        _, named = await self.call_find_node(contact, target)
        if not isinstance(named, list):
            return None
        return [each for each in named[:K] if may_refer(contact.ip, each)]

    async def records_at(self, contact: Contact, key: bytes, found: set[bytes]) -> None:
        """Adds them page by page, unverified, so that a lookup cut short keeps what it has."""
        start = 0
        while start < MAX_PER_KEY:
            _, reply = await self.records(
                (contact.ip, contact.port), self.source_node.id, key, start
            )
            try:
                page, more = _PAGE.validate_python(reply)
            except ValidationError:
                return
            found.update(page)
            if not (page and more):
                return
            start += len(page)


def may_refer(referrer: str, named: object) -> bool:
    """A node on the internet cannot have us send datagrams into our own network."""
    match named:
        case [node_id, str(host), int(port)] if _is_id(node_id) and 0 < port < 65536:
            try:
                source, target = ip_address(referrer), ip_address(host)
            except ValueError:
                return False
        case _:
            return False
    if source.version != target.version or target.is_multicast or "%" in host:
        return False
    if target.is_loopback:
        return source.is_loopback
    if any(target in ip_network(block) for block in _PRIVATE):
        return not source.is_global
    return target.is_global and not target.is_reserved


def _is_id(value: object) -> bool:
    return isinstance(value, bytes) and len(value) == ID_BYTES
