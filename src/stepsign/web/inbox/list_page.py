"""What waits for me."""

from starlette.responses import Response

from stepsign.web.context import PageContext
from stepsign.web.inbox.step_page import may_answer
from stepsign.web.items import Titles

MAX_FOLLOWING = 5  # buttons


async def inbox(page: PageContext) -> Response:
    query = page.request.query_params
    queues = await page.engine.queries.inbox(page.caller, query)
    listed = (item for queue in queues.values() for item in queue.items)
    titles = {}
    for case in {item.case.id: item.case for item in listed}.values():
        if case.position.items:  # an item's name is in the results
            case = (await page.engine.queries.get(page.caller, case.id)).case
        titles[case.id] = Titles(page.process(case.process), case)
    acted_on, following = None, []
    if case_id := query.get("case"):  # the one that was just acted on
        outcome = await page.engine.queries.get(page.caller, case_id)
        acted_on = outcome.case
        titles[acted_on.id] = Titles(page.process(acted_on.process), acted_on)
        following = [
            step
            for step, open_step in acted_on.position.open.items()
            if not (open_step.proposal or open_step.working)
            and open_step.assignee in (None, page.caller.actor.name)
            and may_answer(page, outcome, step)
        ]
    return page.render(
        "inbox/list.html",
        queues=queues,
        titles=titles,
        done=query.get("done"),
        case=acted_on,
        following=following[:MAX_FOLLOWING],
    )
