"""The server's half of static/live.js: a part of a page, sent again whenever it differs."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from weakref import WeakKeyDictionary

from sse_starlette import EventSourceResponse
from starlette.responses import Response

from stepsign.auth import sessions
from stepsign.core.errors import StepsignError
from stepsign.engine.engine import Engine
from stepsign.web.context import PageContext

PAUSE_SECONDS = 0.2  # changes that come within it are sent as one
IDLE_SECONDS = 15  # waiting times grow, and access can end, with no change to any case
CASE_IDLE_SECONDS = 60  # a case's page shows whole minutes, and there may be very many open

Part = Callable[[PageContext], Awaitable[str]]

# Parts are made one at a time, so that a message never queues behind every open page.
_turns: WeakKeyDictionary[Engine, asyncio.Lock] = WeakKeyDictionary()


async def stream(page: PageContext, part: Part, case_id: str | None = None) -> Response:
    """Each event holds the whole part, so a reader who reconnects has missed nothing."""
    await part(page)  # an error is still an HTTP status here
    turn = _turns.setdefault(page.engine, asyncio.Lock())
    idle = CASE_IDLE_SECONDS if case_id else IDLE_SECONDS

    async def events() -> AsyncIterator[dict[str, str]]:
        sent = None
        with page.engine.feed.watch(case_id) as changed, suppress(StepsignError):
            while True:
                async with turn:
                    changed.clear()
                    started = time.monotonic()
                    page.reader = await sessions.reader(page.request, page.engine.auth)
                    html = await part(page)
                cost = time.monotonic() - started
                if html != sent:
                    sent = html
                    yield {"data": html}
                # A part that is slow to make must leave the server time for its real work.
                await asyncio.sleep(max(PAUSE_SECONDS, 2 * cost))
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), idle)

    return EventSourceResponse(events())
