"""The httpx transport that connects only where the policy lets it, and caps each reply."""

import asyncio
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import httpx

from stepsign.i18n.text import Text
from stepsign.outbound.errors import FetchError
from stepsign.outbound.http.address_policy import Policy, parse_url

CONNECT_SECONDS = 4  # for an address that is not a host's last


@cache
def network() -> httpx.AsyncBaseTransport:
    # It sees addresses, so a connection kept open could serve a name that TLS never checked.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    return httpx.AsyncHTTPTransport(limits=limits)


@asynccontextmanager
async def until(deadline: float, host: str) -> AsyncIterator[None]:
    """Ends at a time of the loop's clock, and keeps the text of httpx's errors from callers."""
    try:
        async with asyncio.timeout_at(deadline):
            yield
    except (TimeoutError, httpx.TimeoutException):
        raise FetchError("timeout", Text("{host} took too long to reply.", host=host)) from None
    except httpx.ConnectError:
        message = Text("{host} took no connection, or its certificate is not valid.", host=host)
        raise FetchError("unreachable", message) from None
    except (httpx.RequestError, OSError):
        raise FetchError(
            "unreachable", Text("The exchange with {host} broke off.", host=host)
        ) from None


class GuardedTransport(httpx.AsyncBaseTransport):
    def __init__(
        self, policy: Policy, wire: httpx.AsyncBaseTransport, max_bytes: int, seconds: float
    ) -> None:
        self._policy = policy
        self._wire = wire
        self._max_bytes = max_bytes
        self._seconds = seconds

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = parse_url(request.url)
        deadline = asyncio.get_running_loop().time() + self._seconds
        async with until(deadline, url.host):
            reply = await self._send(request)
        body = _Body(reply, self._max_bytes, deadline, url.host)
        headers = reply.headers.copy()
        if headers.pop("content-encoding", None):
            headers.pop("content-length", None)
        return httpx.Response(reply.status_code, headers=headers, stream=body)

    async def _send(self, request: httpx.Request) -> httpx.Response:
        headers = request.headers.copy()
        headers.update({"Accept-Encoding": "gzip", "Connection": "close"})
        addresses = await self._policy.addresses(request.url)
        for address in addresses:
            patience = None if address == addresses[-1] else CONNECT_SECONDS
            pinned = httpx.Request(
                request.method,
                request.url.copy_with(host=str(address)),
                headers=headers,
                stream=request.stream,
                extensions={
                    "sni_hostname": request.url.raw_host.decode().rstrip("."),
                    "timeout": request.extensions.get("timeout", {}) | {"connect": patience},
                },
            )
            try:
                return await self._wire.handle_async_request(pinned)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        raise httpx.ConnectError("no address took the connection")


class _Body(httpx.AsyncByteStream):
    """Unpacks by itself, since httpx would unpack a chunk whole before it could be counted."""

    def __init__(self, reply: httpx.Response, max_bytes: int, deadline: float, host: str) -> None:
        self._reply = reply
        self._max_bytes = max_bytes
        self._deadline = deadline
        self._host = host

    async def __aiter__(self) -> AsyncIterator[bytes]:
        assert isinstance(self._reply.stream, httpx.AsyncByteStream)
        encoding = self._reply.headers.get("content-encoding", "").lower()
        gzip = None if encoding in ("", "identity") else zlib.decompressobj(zlib.MAX_WBITS | 16)
        chunks, received, size = aiter(self._reply.stream), 0, 0
        while True:
            async with until(self._deadline, self._host):
                chunk = await anext(chunks, None)
            if chunk is None:
                break
            received += len(chunk)
            try:
                chunk = gzip.decompress(chunk, self._max_bytes - size + 1) if gzip else chunk
            except zlib.error:
                raise self._unreadable() from None
            size += len(chunk)
            if max(size, received) > self._max_bytes:
                message = Text(
                    "The reply of {host} is over {most:,} bytes.",
                    host=self._host,
                    most=self._max_bytes,
                )
                raise FetchError("too_large", message)
            yield chunk
        if gzip and received and (not gzip.eof or gzip.unused_data):
            raise self._unreadable()

    async def aclose(self) -> None:
        await self._reply.aclose()

    def _unreadable(self) -> FetchError:
        return FetchError(
            "unreachable", Text("The reply of {host} could not be unpacked.", host=self._host)
        )
