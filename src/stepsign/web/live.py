"""The server's half of static/live.js: a part of a page, sent again whenever it differs."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from sse_starlette import EventSourceResponse
from starlette.responses import Response

from stepsign.core.errors import StepsignError
from stepsign.web import session
from stepsign.web.visit import Visit

PAUSE_SECONDS = 0.2  # changes that come within it are sent as one
IDLE_SECONDS = 15  # waiting times grow, and access can end, with no change to any case

Part = Callable[[Visit], Awaitable[str]]


async def stream(visit: Visit, part: Part, case_id: str | None = None) -> Response:
    """Each event holds the whole part, so a reader who reconnects has missed nothing."""
    await part(visit)  # a fault is still an HTTP status here

    async def events() -> AsyncIterator[dict[str, str]]:
        sent = None
        with visit.engine.feed.watch(case_id) as changed, suppress(StepsignError):
            while True:
                changed.clear()
                started = time.monotonic()
                visit.reader = await session.reader(visit.request, visit.engine)
                html = await part(visit)
                cost = time.monotonic() - started
                if html != sent:
                    sent = html
                    yield {"data": html}
                # A part that is slow to make must leave the server time for its real work.
                await asyncio.sleep(max(PAUSE_SECONDS, 2 * cost))
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), IDLE_SECONDS)

    return EventSourceResponse(events())
