"""What a person does in the inbox: answer, sign, go back to an earlier step, or cancel."""

from pydantic import ValidationError
from starlette.responses import Response

from stepsign.core.commands.base import MAX_COMMENT
from stepsign.core.commands.sign import Sign
from stepsign.core.definition.forms import form_schema
from stepsign.core.errors import BadRequest, Ended, NotFound, Problem
from stepsign.engine.messages import Message, Outcome
from stepsign.web.context import Visit
from stepsign.web.forms.parse import read_posted
from stepsign.web.inbox.step_page import part_of, step_page, unopened

_MOVED_ON = Problem("", "wrong_step", "The case has moved on.")


async def open_case(visit: Visit) -> Response:
    blank = unopened(visit)
    step, key = blank.process.first.name, _text(visit, "_message")
    posted = await read_posted(visit.form, form_schema(blank.process, blank.process.first, False))
    # With the key, a mended answer goes to the case that the refused one opened.
    message = Message(
        blank.process.name, key, data=posted.values, files=posted.files, opening_key=key
    )
    if not key or posted.values.get("step") != step:
        raise BadRequest("This form is out of date. Go back, reload and try again.")
    outcome = await visit.engine.commands.send(visit.caller, message)
    if outcome.problems:
        return step_page(visit, blank, step, outcome.problems, posted)
    return _done(visit, "answer", outcome)


async def act(visit: Visit) -> Response:
    path = visit.request.path_params
    seen = await visit.engine.queries.get(visit.caller, path["case"])
    if path["step"] not in seen.process.steps:
        raise NotFound
    actions = {"sign": _sign, "back": _go_back, "cancel": _cancel}
    return await actions.get(_text(visit, "_action"), _answer)(visit, seen, path["step"])


async def _answer(visit: Visit, seen: Outcome, step: str) -> Response:
    # A repeat comes after its step has closed, and must still read as the first did.
    part = part_of(visit, seen, step) or {}
    form = part.get("form") or form_schema(seen.process, seen.process.steps[step], False)
    posted = await read_posted(visit.form, form)
    data = posted.values | {"step": step, "round": _text(visit, "round")}
    message = Message(
        seen.case.process,
        _text(visit, "_message"),
        seen.case.id,
        data,
        files=posted.files,
        keep=posted.keep,
    )
    try:
        outcome = await visit.engine.commands.send(visit.caller, message)
    except Ended:
        return step_page(visit, seen, step, [_MOVED_ON], posted)
    if outcome.problems:
        return step_page(visit, outcome, step, outcome.problems, posted)
    return _done(visit, "answer", outcome)


async def _sign(visit: Visit, seen: Outcome, step: str) -> Response:
    comment, decision = _text(visit, "comment"), _text(visit, "decision")
    if len(comment) > MAX_COMMENT:
        return step_page(visit, seen, step, [Problem("comment", "invalid", "This is too long.")])
    if not comment and decision != "approve":
        return step_page(visit, seen, step, [Problem("comment", "missing", "Say why.")])
    try:
        verdict = Sign.model_validate(
            {
                "step": step,
                "digest": _text(visit, "digest"),
                "decision": decision,
                "comment": comment or None,
                "to": _text(visit, "to") if decision == "send_back" else None,
                "acknowledge": visit.form.getlist("acknowledge"),
            }
        )
    except ValidationError:
        raise BadRequest("This form is out of date. Go back, reload and try again.") from None
    outcome = await visit.engine.commands.sign(visit.caller, seen.case.id, verdict)
    if outcome.problems:
        return step_page(visit, outcome, step, outcome.problems)
    return _done(visit, decision, outcome)


async def _go_back(visit: Visit, seen: Outcome, step: str) -> Response:
    case, to, comment = seen.case, _text(visit, "back_to"), _text(visit, "back_comment")
    round = _text(visit, "round")
    message = Message(
        case.process,
        _text(visit, "_message"),
        case.id,
        {"send_back": to, "comment": comment},
        asked_at=(step, int(round) if round.isdecimal() and len(round) < 10 else 0),
    )
    try:
        outcome = await visit.engine.commands.send(visit.caller, message)
    except Ended:
        return step_page(visit, seen, step, [_MOVED_ON])
    if outcome.problems:
        return step_page(visit, outcome, step, outcome.problems)
    return visit.redirect(f"/inbox/{case.id}/{to}")


async def _cancel(visit: Visit, seen: Outcome, step: str) -> Response:
    reason = _text(visit, "cancel_reason")
    if len(reason) > MAX_COMMENT:
        return step_page(visit, seen, step, [Problem("", "invalid", "This is too long.")])
    if seen.case.position.ending != "canceled":  # else a repeat
        seen = await visit.engine.commands.cancel(visit.caller, seen.case.id, reason)
    if seen.problems:
        return step_page(visit, seen, step, seen.problems)
    return _done(visit, "cancel", seen)


def _done(visit: Visit, what: str, outcome: Outcome) -> Response:
    return visit.redirect("/inbox", done=what, case=outcome.case.id)


def _text(visit: Visit, name: str) -> str:
    value = visit.form.get(name)
    return value.replace("\r\n", "\n").strip() if isinstance(value, str) else ""
