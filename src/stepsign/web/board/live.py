"""The part of a page that its event stream sends anew."""

from datetime import datetime
from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from stepsign.core.case.state import CaseState
from stepsign.i18n.text import Text
from stepsign.web import sse
from stepsign.web.context import PageContext
from stepsign.web.localised import STATES


async def event_stream(part: sse.Part, page: PageContext) -> Response:
    return await sse.stream(page, part, page.request.path_params.get("case"))


def live_part(page: PageContext, template: str, **context: Any) -> str:
    def age(moment: datetime) -> str:
        # With seconds in it, a part would differ at every change to anyone's case.
        seconds = (page.engine.clock() - moment).total_seconds()
        return page.duration(seconds) if seconds >= 60 else page.gettext("< 1 min")

    return Markup(page.html(template, state_of=_state_of, age=age, **context))


def _state_of(case: CaseState) -> tuple[str, str]:
    statuses = {step.run.status for step in case.position.open.values() if step.run}
    if "in_doubt" in statuses:
        return Text("In doubt"), "red"
    if "failed" in statuses:
        return Text("Step failed"), "red"
    working = [step for step in case.position.open.values() if step.working]
    if working and all(step.idle for step in working):
        return Text("Waiting"), "amber"
    return STATES[case.position.state]
