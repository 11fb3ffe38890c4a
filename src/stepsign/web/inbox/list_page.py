"""What waits for me."""

import asyncio
from collections.abc import Iterator

from starlette.responses import Response

from stepsign.core.case.state import step_of
from stepsign.core.case.worklist import NEXT_PASS
from stepsign.engine.search.inbox import Section
from stepsign.engine.search.lists import SORTS
from stepsign.i18n.text import Text
from stepsign.web import listings
from stepsign.web.context import PageContext
from stepsign.web.inbox.receipt import receipt_of
from stepsign.web.items import Titles
from stepsign.web.listings import Row

HEADINGS = {
    "resolution": Text("In doubt"),
    "signature": Text("To sign"),
    "answer": Text("To fill in"),
    NEXT_PASS: Text("Open for the next round"),
}


async def inbox(page: PageContext) -> Response:
    queues = await page.engine.queries.inbox(page.caller, page.request.query_params, _sort(page))
    listed = (item for queue in queues.values() for item in queue.items)
    titles = {}
    for case in {item.case.id: item.case for item in listed}.values():
        if case.position.items:  # an item's name is in the results
            case = (await page.engine.queries.get(page.caller, case.id)).case
        titles[case.id] = Titles(page.process(case.process), case)
    return page.render(
        "inbox/list.html",
        queues=queues,
        headings=HEADINGS,
        titles=titles,
        asked={"sort": _sort(page)},
        row_of=Row,
        warned=listings.warned,
        receipt=await receipt_of(page),
    )


async def export(page: PageContext) -> Response:
    queues = await page.engine.queries.inbox(page.caller, {}, _sort(page), listings.MAX_EXPORTED)
    if any(queue.next_token for queue in queues.values()):
        raise listings.too_long()
    return await asyncio.to_thread(listings.sheet, page, "inbox", _cells(page, queues))


def _cells(page: PageContext, queues: dict[str, Section]) -> Iterator[list[object]]:
    for awaits, queue in queues.items():
        for item in queue.items:
            process = page.process(item.case.process)
            step = process.texts.step(step_of(item.step)).title
            awaited = process.awaited(item.case, item.step)
            yield Row(page, item.case, item.listing).cells(HEADINGS[awaits], [step], awaited)


def _sort(page: PageContext) -> str:
    sort = page.request.query_params.get("sort", "")
    return sort if sort in SORTS else ""
