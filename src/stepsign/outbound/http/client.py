"""The one HTTP client for URLs that come from callers."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import httpx

from stepsign.i18n.text import Text
from stepsign.outbound.errors import FetchError
from stepsign.outbound.http.address_policy import Policy, Resolver, parse_url, system_resolver
from stepsign.outbound.http.transport import GuardedTransport, network, until

MAX_BYTES = 10_000_000
SECONDS = 20
MAX_REDIRECTS = 5

# Any other header may be a credential.
_FOR_ANY_ORIGIN = {"accept", "accept-language", "user-agent"}


@dataclass(frozen=True)
class Fetched:
    """A reply, whatever its status."""

    status: int
    url: str  # after redirects
    media_type: str  # in lower case, without parameters
    headers: Mapping[str, str] = field(repr=False)
    content: bytes = field(repr=False)

    @property
    def text(self) -> str:
        """In the charset that the headers name, else UTF-8."""
        return httpx.Response(self.status, headers=self.headers, content=self.content).text


class SafeHttpClient:
    """Reaches public addresses and those of `allow_hosts`. Keeps no cookies and uses no proxy.

    Tests give a `resolver`, and a `wire` that is handed each request with its checked address.
    """

    def __init__(
        self,
        allow_hosts: Iterable[str] = (),
        *,
        resolver: Resolver = system_resolver,
        wire: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._policy = Policy(allow_hosts, resolver)
        self._wire = wire

    def transport(
        self, *, max_bytes: int = MAX_BYTES, timeout: float = SECONDS
    ) -> httpx.AsyncBaseTransport:
        """For an SDK's client, with the caps on each request. It raises `FetchError`.

        Leave that client's redirects off: httpx would pass custom headers to another origin.
        """
        return GuardedTransport(self._policy, self._wire or network(), max_bytes, timeout)

    async def check(self, url: str) -> None:
        """Raises if a request to this URL would be refused now. Connects to nothing."""
        parsed = parse_url(url)
        async with until(asyncio.get_running_loop().time() + SECONDS, parsed.host):
            await self._policy.addresses(parsed)

    async def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        content: bytes | None = None,
        max_bytes: int = MAX_BYTES,
        timeout: float = SECONDS,  # noqa: ASYNC109
        follow_redirects: bool = True,
    ) -> Fetched:
        """`timeout` is for all of it, redirects included; `max_bytes` for the unpacked body."""
        request = httpx.Request(method, parse_url(url), headers=headers, content=content)
        request.headers.setdefault("User-Agent", "stepsign")
        transport = self.transport(max_bytes=max_bytes, timeout=timeout)
        async with until(asyncio.get_running_loop().time() + timeout, request.url.host):
            for _ in range(MAX_REDIRECTS + 1):
                reply = await transport.handle_async_request(request)
                try:
                    if not (follow_redirects and reply.has_redirect_location):
                        kind = reply.headers.get("content-type", "").partition(";")[0]
                        return Fetched(
                            reply.status_code,
                            str(request.url),
                            kind.strip().lower(),
                            reply.headers,
                            await reply.aread(),
                        )
                finally:
                    await reply.aclose()
                request = _redirected(request, reply)
        raise FetchError(
            "too_many_redirects", Text("The URL redirects over {most} times.", most=MAX_REDIRECTS)
        )


def _redirected(request: httpx.Request, reply: httpx.Response) -> httpx.Request:
    old = request.url
    try:
        url = parse_url(old.join(reply.headers["location"]))
    except (httpx.InvalidURL, ValueError, FetchError):
        raise FetchError(
            "bad_url", Text("{host} redirects to no plain http(s) URL.", host=old.host)
        ) from None
    method, content = request.method, request.content
    headers = {name: value for name, value in request.headers.items() if name != "host"}
    status = reply.status_code
    if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
        method, content = "GET", b""
        headers = {name: v for name, v in headers.items() if not name.startswith("content-")}
    if (url.scheme, url.netloc) != (old.scheme, old.netloc):
        if content:
            raise FetchError(
                "blocked",
                Text("{host} redirects the request's body to another site.", host=old.host),
            )
        headers = {name: value for name, value in headers.items() if name in _FOR_ANY_ORIGIN}
    return httpx.Request(method, url, headers=headers, content=content)
