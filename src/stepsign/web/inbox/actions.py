"""What a person does in the inbox: answer, sign, go back to an earlier step, or cancel."""

from starlette.responses import Response

from stepsign.core.case.state import step_of
from stepsign.core.commands.base import MAX_COMMENT
from stepsign.core.definition.forms import form_schema
from stepsign.core.errors import BadRequest, Ended, Problem
from stepsign.engine.messages import Message, Outcome
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext
from stepsign.web.forms.earlier import earlier_files
from stepsign.web.forms.parse import read_form_answer
from stepsign.web.inbox.decisions import decide
from stepsign.web.inbox.records import overwrites
from stepsign.web.inbox.step_page import part_of, spec_of, step_page, unopened
from stepsign.web.routing import OUT_OF_DATE

_MOVED_ON = Problem("", "wrong_step", Text("The case has moved on."))
_UNSENT = Problem(
    "", "forbidden", Text("Your login had run out. Check what you typed, and send it again.")
)


async def open_case(page: PageContext) -> Response:
    blank = unopened(page)
    step, key = blank.process.first.name, page.typed("_message")
    answer = await read_form_answer(
        page.form, form_schema(blank.process, blank.process.first, False)
    )
    # With the key, a form that is sent twice opens one case.
    message = Message(
        blank.process.name,
        key,
        data=answer.values,
        files=answer.files,
        opening_key=key,
        only_if_taken=True,
    )
    if not key or answer.values.get("step") != step:
        raise BadRequest(OUT_OF_DATE)
    if problem := await overwrites(page, message):
        return await step_page(page, blank, step, [problem], answer)
    outcome = await page.engine.commands.send(page.caller, message)
    if outcome.problems:
        return await step_page(page, blank, step, outcome.problems, answer)
    return _done(page, "answer", outcome)


async def act(page: PageContext) -> Response:
    path = page.request.path_params
    seen = await page.engine.queries.get(page.caller, path["case"])
    spec_of(seen.process, path["step"])
    actions = {"sign": decide, "back": _go_back, "cancel": _cancel}
    return await actions.get(page.typed("_action"), _answer)(page, seen, path["step"])


async def draw_again(page: PageContext) -> Response:
    """A form from before the reader's login, with what it held. Nothing is sent."""
    path = page.request.path_params
    if "case" in path:
        seen, step = await page.engine.queries.get(page.caller, path["case"]), path["step"]
    else:
        seen = unopened(page)
        step = seen.process.first.name
    spec, part = spec_of(seen.process, step), part_of(page, seen, step) or {}
    if "_action" in page.form:
        return await step_page(page, seen, step, [_UNSENT])
    form = part.get("form") or form_schema(seen.process, spec, False)
    stands = "form" in part and page.typed("round") in ("", str(part["step"]["round"]))
    answer = await read_form_answer(page.form, form)
    return await step_page(page, seen, step, [_UNSENT if stands else _MOVED_ON], answer)


async def _answer(page: PageContext, seen: Outcome, step: str) -> Response:
    # A repeat comes after its step has closed, and must still read as the first did.
    part = part_of(page, seen, step) or {}
    form = part.get("form") or form_schema(seen.process, seen.process.step(step), False)
    answer = await read_form_answer(page.form, form)
    round = seen.process.step(step).round or page.typed("round")
    data = answer.values | {"step": step_of(step), "round": round}
    message = Message(
        seen.case.process,
        page.typed("_message"),
        seen.case.id,
        data,
        files=answer.files | await earlier_files(page, seen, answer),
        keep=answer.keep,
    )
    try:
        outcome = await page.engine.commands.send(page.caller, message)
    except Ended:
        return await step_page(page, seen, step, [_MOVED_ON], answer)
    if outcome.problems:
        return await step_page(page, outcome, step, outcome.problems, answer)
    return _done(page, "answer", outcome)


async def _go_back(page: PageContext, seen: Outcome, step: str) -> Response:
    case, to, comment = seen.case, page.typed("back_to"), page.typed("back_comment")
    round = page.typed("round")
    message = Message(
        case.process,
        page.typed("_message"),
        case.id,
        {"send_back": to, "comment": comment},
        asked_at=(step, int(round) if round.isdecimal() and len(round) < 10 else 0),
    )
    try:
        outcome = await page.engine.commands.send(page.caller, message)
    except Ended:
        return await step_page(page, seen, step, [_MOVED_ON])
    if outcome.problems:
        return await step_page(page, outcome, step, outcome.problems)
    return page.redirect(f"/inbox/{case.id}/{to}")


async def _cancel(page: PageContext, seen: Outcome, step: str) -> Response:
    reason = page.typed("cancel_reason")
    if len(reason) > MAX_COMMENT:
        return await step_page(
            page, seen, step, [Problem("", "invalid", Text("This is too long."))]
        )
    if seen.case.position.ending != "canceled":  # else a repeat
        seen = await page.engine.commands.cancel(page.caller, seen.case.id, reason)
    if seen.problems:
        return await step_page(page, seen, step, seen.problems)
    return _done(page, "cancel", seen)


def _done(page: PageContext, what: str, outcome: Outcome) -> Response:
    return page.redirect("/inbox", done=what, case=outcome.case.id)
