"""What the database says today of a proposal or a record."""

import logging

from stepsign.core.case.state import CaseState
from stepsign.core.definition.summaries import Summary
from stepsign.core.hashing import Json
from stepsign.web.context import PageContext
from stepsign.web.summaries import checked

log = logging.getLogger(__name__)


async def background_of(page: PageContext, case: CaseState, step: str, values: Json) -> Summary:
    queries, process, now = page.engine.queries, page.process(case.process), page.engine.clock()
    try:
        return checked(await queries.background(page.caller, process, case, step, values, now))
    except Exception:  # a process's own code must not cost the page
        log.exception("Cannot make the background of %s in case %s.", step, case.id)
    return Summary()
