"""The address at which a caller reaches this server."""

import ipaddress
import re
import socket
from functools import lru_cache

from starlette.requests import HTTPConnection

from stepsign.settings.model import Settings

_HOST = re.compile(
    r"(?P<name>[a-z0-9_][a-z0-9_.-]{0,252}|\[[0-9a-f:.]{2,45}\])(:(?P<port>\d{1,5}))?", re.ASCII
)
MOUNT_PATH = "stepsign.mount_path"


def host_name(request: HTTPConnection) -> str | None:
    """The name in the Host header, if the header is well formed."""
    match = _HOST.fullmatch(request.headers.get("host", "").lower())
    if match is None or int(match["port"] or 0) > 65_535:
        return None
    name = match["name"].strip("[]")
    return name if name == match["name"] or _address(name) else None


def base_url(request: HTTPConnection, settings: Settings) -> str:
    if settings.public_url:
        return settings.url
    name = host_name(request)
    address = _address(name)
    unspecified = address is not None and address.is_unspecified
    if name and not unspecified and (is_local(request) or not is_loopback(name)):
        authority = request.headers["host"].lower()
    else:
        # The caller named no host that it could use again, but it did reach this socket.
        host, port = request.scope.get("server") or (settings.host, settings.port)
        if is_loopback(host) and not is_local(request):  # through a proxy on this machine
            host = socket.gethostname()
        authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return f"{request.scope['scheme']}://{authority}{request.scope[MOUNT_PATH]}"


def with_host_name(url: str) -> str:
    """Passkeys do not work at an IP address, and the loopback address has a name."""
    return re.sub(r"^(https?://)(127\.0\.0\.1|\[::1\])(?=[:/]|$)", r"\1localhost", url)


def is_own_host(request: HTTPConnection, settings: Settings) -> bool:
    """False where another site's name has been pointed at this server (DNS rebinding)."""
    name = host_name(request)
    known = {socket.gethostname(), settings.host, *settings.trusted_hosts}
    if settings.public_url and settings.public_url.host:
        known.add(settings.public_url.host)
    if name is None:
        return False
    return is_loopback(name) or _address(name) is not None or name in {k.lower() for k in known}


def is_own_address(request: HTTPConnection, settings: Settings) -> bool:
    """Whether `base_url` is surely this server's, and so fit to sign or to take a signature for."""
    name, (host, port) = host_name(request), request.scope.get("server") or ("", None)
    if settings.public_url or name in {trusted.lower() for trusted in settings.trusted_hosts}:
        return True
    if name is None:
        return False
    usual = 443 if request.scope["scheme"] == "https" else 80
    named = request.headers["host"].rpartition("]")[2].partition(":")[2]
    here = (
        name in {host, str(_address(host)), socket.gethostname().lower(), settings.host.lower()}
    ) or (is_loopback(name) and not _address(name) and is_loopback(host))
    return here and int(named or usual) == (port or usual)


def is_local(request: HTTPConnection) -> bool:
    return request.client is None or is_loopback(request.client.host)


def is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.rstrip(".").rpartition(".")[2] == "localhost"


@lru_cache(256)
def _address(name: str | None) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(name or "")
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
