"""Which URLs and addresses the server may reach."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Iterable, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import httpx

from stepsign.core.errors import StepsignError
from stepsign.i18n.text import Text
from stepsign.outbound.errors import FetchError

Address = IPv4Address | IPv6Address
Resolver = Callable[[str], Awaitable[Sequence[str]]]

MAX_URL = 8_000

_NAME = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?")
_NAT64 = IPv6Network("64:ff9b::/96")
# Special blocks that some releases of Python take for global.
_SPECIAL = [ip_network(block) for block in ("192.0.0.0/24", "fec0::/10", "3fff::/20")]


async def system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def parse_url(given: str | httpx.URL) -> httpx.URL:
    text = str(given).strip()
    if len(text) > MAX_URL:
        raise FetchError("bad_url", Text("A URL has at most {most} characters.", most=MAX_URL))
    try:
        url = httpx.URL(text)
        named = _literal(url.host) or _NAME.fullmatch(url.raw_host.decode("ascii"))
    except (httpx.InvalidURL, ValueError):
        raise FetchError("bad_url", Text("Give a URL such as https://example.com/page.")) from None
    if url.scheme not in ("http", "https") or not named:
        raise FetchError(
            "bad_url", Text("Give a URL that starts with http:// or https:// and a host.")
        )
    if url.port is not None and not 0 < url.port < 65536:
        raise FetchError("bad_url", Text("A URL's port is a number from 1 to 65535."))
    if url.userinfo:
        raise FetchError("bad_url", Text("Take the user name and password out of the URL."))
    return url


class Policy:
    """Public addresses, and the host names, addresses and CIDR blocks that `allowed` names."""

    def __init__(self, allowed: Iterable[str], resolver: Resolver) -> None:
        self._resolver = resolver
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in allowed:
            try:
                self._networks.append(ip_network(entry.strip("[]"), strict=False))
            except ValueError:
                self._names.add(_allowed_name(entry))

    async def addresses(self, url: httpx.URL) -> list[Address]:
        """Where to connect. Resolving the name again could give another answer."""
        host = url.raw_host.decode()
        if literal := _literal(host):
            found = [literal]
        else:
            try:
                found = [ip_address(each) for each in dict.fromkeys(await self._resolver(host))]
            except OSError:
                raise FetchError(
                    "unreachable", Text("The host {host} was not found.", host=host)
                ) from None
        if host.rstrip(".") not in self._names and not all(map(self._permits, found)):
            raise FetchError(
                "blocked",
                Text(
                    "{host} is not a public address. An admin can name it in STEPSIGN_ALLOW_HOSTS.",
                    host=host,
                ),
            )
        return found

    def _permits(self, address: Address) -> bool:
        meant = _unwrapped(address)
        if any(address in network or meant in network for network in self._networks):
            return True
        special = meant.is_multicast or meant.is_reserved or any(meant in net for net in _SPECIAL)
        return meant.is_global and not special


def _literal(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _allowed_name(entry: str) -> str:
    try:
        if _NAME.fullmatch(entry):
            return httpx.URL(host=entry).raw_host.decode().rstrip(".")
    except httpx.InvalidURL:
        pass
    raise StepsignError(
        f"allow_hosts: write {entry!r} as a host name, an address or a block such as 10.0.0.0/8, "
        "with no scheme, port or wildcard."
    )
