"""What waits for me."""

from starlette.responses import Response

from stepsign.web.context import Visit
from stepsign.web.inbox.step_page import may_answer


async def inbox(visit: Visit) -> Response:
    query = visit.request.query_params
    trays = await visit.engine.queries.inbox(visit.caller, query)
    case, following = None, []
    if case_id := query.get("case"):  # the one that was just acted on
        outcome = await visit.engine.queries.get(visit.caller, case_id)
        case = outcome.case
        following = [
            step
            for step, open_step in case.position.open.items()
            if not (open_step.proposal or open_step.working)
            and open_step.assignee in (None, visit.caller.actor.name)
            and may_answer(visit, outcome, step)
        ]
    return visit.render(
        "inbox/list.html", trays=trays, done=query.get("done"), case=case, following=following
    )
