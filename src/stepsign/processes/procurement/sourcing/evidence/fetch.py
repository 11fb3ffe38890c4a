"""Opening the pages that quotes name as their sources."""

import asyncio
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from urllib.parse import unquote_plus

from stepsign import Case, FetchError, File, LiveCase, Refused
from stepsign.values import Conventions

from ...importers import extract_text
from ...importers.text_search import Passages
from ...models.offers import Offer
from ...models.quotes import Quote
from ...settings import Settings

AT_ONCE = 8
MAX_KEPT_BYTES = 100_000_000  # of all the pages of one answer
PAGE_SECONDS = 10
READING_SECONDS = 30  # after which no further page of an answer is begun
SEARCH_SECONDS = 120  # for all quotes in all their sources

_URL = re.compile(r"https?://(?P<host>[^/?#\s]*)(?P<rest>[^#]*)", re.I)
_RESERVED_HOST = re.compile(r".*\.(example|invalid)\.?(:[0-9]+)?", re.I)  # RFC 2606


@dataclass(frozen=True)
class Page:
    file: File
    fetched_at: datetime
    text: str
    conventions: Conventions

    @cached_property
    def passages(self) -> Passages:
        return Passages(self.text, self.conventions)


@dataclass(frozen=True)
class _Download:
    host: str
    content: bytes
    content_type: str
    media_type: str


@dataclass(frozen=True)
class Failure:
    reason: str
    blocked: bool = False  # the page may well be there, but the server was not let in


def url_of(quote: Quote | Offer) -> str | None:
    found = _URL.match(quote.source or "")
    return found[0] if found else None


def carries_price(case: Case, quote: Quote | Offer) -> bool:
    """Whether the URL holds the price, which a search page would then repeat as its own text."""
    found = _URL.match(quote.source or "")
    parts = map(unquote_plus, re.split("[/?&=]", found["rest"] if found else ""))
    return any(
        Passages(part, case.conventions).holds(quote.price)
        for part in parts
        if not re.fullmatch("[0-9]{0,2}", part)  # as likely a page number
    )


async def fetch_all(case: LiveCase, urls: set[str]) -> dict[str, Page | Failure]:
    """Fetches each URL once, and keeps each page that it can read."""
    late = Failure(case.text("The time for reading the sources ran out."), blocked=True)
    pages: dict[str, Page | Failure] = dict.fromkeys(urls, late)
    downloads: dict[str, _Download] = {}
    waiting, kept = sorted(urls), 0

    async def work() -> None:
        nonlocal kept
        while waiting:
            url = waiting.pop()
            if kept > MAX_KEPT_BYTES:
                pages[url] = Failure(case.text("The sources are too large to keep."))
            elif isinstance(got := await _fetch(case, url), Failure):
                pages[url] = got
            else:
                downloads[url] = got
                kept += len(got.content)

    seconds = case.settings(Settings).evidence_seconds
    with suppress(TimeoutError):  # what was not read stays marked as late
        async with asyncio.timeout(seconds), asyncio.TaskGroup() as group:
            for _ in range(AT_ONCE):
                group.create_task(work())
    clock, end = asyncio.get_running_loop().time, math.inf
    for url in sorted(downloads, key=lambda url: len(downloads[url].content)):
        if clock() < end:
            pages[url] = await _read(case, downloads[url])
            # From the first page on: it may wait long for a child to start on a busy machine.
            end = min(end, clock() + READING_SECONDS)
    return pages


async def _fetch(case: LiveCase, url: str) -> _Download | Failure:
    host = url.split("/")[2].partition("?")[0]
    if _RESERVED_HOST.fullmatch(host):
        return Failure(case.text("The domain {host} does not exist.", host=host))
    try:
        reply = await case.fetch(url)
    except FetchError as error:
        return Failure(
            case.written(error.args[0]), blocked=error.reason not in ("bad_url", "too_large")
        )
    if reply.status in (404, 410):
        return Failure(case.text("The page does not exist (HTTP {status}).", status=reply.status))
    if not 200 <= reply.status < 300:
        reason = case.text("The site turned the server away (HTTP {status}).", status=reply.status)
        return Failure(reason, blocked=True)
    return _Download(host, reply.content, reply.headers.get("content-type", ""), reply.media_type)


async def _read(case: LiveCase, got: _Download) -> Page | Failure:
    try:
        content = await case.isolate(
            extract_text.read, got.content, got.content_type, seconds=PAGE_SECONDS
        )
    except Refused as refused:
        return Failure(case.written(refused.problems[0].message), blocked=True)
    if content.kind != "text":
        return Failure(case.text("The source has no text that the server can read."))
    # Not .html: a download must not open as a live page either.
    name = f"{got.host.replace(':', '-')}.{'pdf' if got.content.startswith(b'%PDF-') else 'txt'}"
    file = case.keep(name, got.media_type, got.content)
    return Page(file, case.now, content.text, case.conventions)
