"""What waits for me."""

from starlette.responses import Response

from stepsign.web.context import PageContext
from stepsign.web.inbox.step_page import may_answer


async def inbox(page: PageContext) -> Response:
    query = page.request.query_params
    queues = await page.engine.queries.inbox(page.caller, query)
    case, following = None, []
    if case_id := query.get("case"):  # the one that was just acted on
        outcome = await page.engine.queries.get(page.caller, case_id)
        case = outcome.case
        following = [
            step
            for step, open_step in case.position.open.items()
            if not (open_step.proposal or open_step.working)
            and open_step.assignee in (None, page.caller.actor.name)
            and may_answer(page, outcome, step)
        ]
    return page.render(
        "inbox/list.html", queues=queues, done=query.get("done"), case=case, following=following
    )
