"""The page behind a letter's link. It needs no login, and shows only what its forms give."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from starlette.responses import Response
from starlette.routing import Route

from stepsign.core.case.letters import Sent
from stepsign.core.case.state import CaseState
from stepsign.core.case.view import Case
from stepsign.core.commands.correspondence import open_forms
from stepsign.core.commands.letters import CLOSED, TakeReply, Withdraw, spec_of
from stepsign.core.definition.forms import form_schema
from stepsign.core.definition.letters import ReplyForm
from stepsign.core.errors import NotFound, Problem
from stepsign.core.files import by_name
from stepsign.engine.engine import Engine
from stepsign.engine.letters.links import PATH
from stepsign.http.rate_limit import RateLimit, TooFast
from stepsign.web.context import PageContext
from stepsign.web.forms.builder import Builder
from stepsign.web.forms.parse import FormAnswer, read_form_answer
from stepsign.web.inbox.form_page import controls_context
from stepsign.web.routing import page_route

A_SECOND, AT_ONCE = 1, 30  # requests through one link


def letter_routes(engine: Engine) -> list[Route]:
    handler = partial(_reply_page, RateLimit(A_SECOND, burst=AT_ONCE))
    path = PATH + "/{case}/{letter}/{secret}"
    return [
        page_route(engine, path, handler, public=True),
        page_route(engine, path, handler, "POST", public=True),
        page_route(engine, "/ui/cases/{case}/letters/{letter:int}", _withdraw, "POST"),
    ]


async def _withdraw(page: PageContext) -> Response:
    case_id, number = page.request.path_params["case"], page.request.path_params["letter"]
    command = Withdraw(number, send_again=page.form.get("action") == "send_again")
    outcome = await page.engine.commands.withdraw(page.caller, case_id, command)
    if outcome.problems:
        status = 403 if outcome.problems[0].code == "forbidden" else 409
        return page.fail(status, outcome.problems[0].message)
    return page.redirect(f"/ui/cases/{case_id}")


async def _reply_page(limit: RateLimit, page: PageContext) -> Response:
    links, path = page.engine.links, page.request.path_params
    try:
        links.check(path["case"], path["letter"], path["secret"])
        limit.take(path["secret"])
        case, sent = await links.letter(path["case"], int(path["letter"]))
    except (NotFound, TooFast) as error:
        return _closed(page, 404 if isinstance(error, NotFound) else 429, str(error))
    if "lang" not in page.request.query_params:
        page.language = sent.language
    process, now = page.process(case.process), page.engine.clock()
    view = Case(process, case, now)
    if not (forms := sent.stands(now) and open_forms(process, view, sent)):
        return _closed(page, 410, CLOSED)
    answer, problems = None, tuple[Problem, ...]()
    posted = next((form for form in forms if form.name == page.form.get("_form")), None)
    if posted:
        answer = await read_form_answer(page.form, form_schema(process, spec_of(posted), False))
        reply = TakeReply(sent.number, posted.name, answer.values, answer.files)
        if not (problems := await links.reply(case, reply)):
            language = page.request.query_params.get("lang")
            return page.redirect(links.path(case.id, sent.number), lang=language)
    elif page.request.method == "POST":
        return _closed(page, 410, CLOSED)
    draw = partial(_section, page, case, view, sent)
    return page.render(
        "letters/reply.html",
        422 if problems else 200,
        title=forms[0].title(view, sent),
        sent=sent,
        sections=[draw(f, answer, problems) if f is posted else draw(f, None, ()) for f in forms],
    )


def _section(
    page: PageContext,
    case: CaseState,
    view: Case,
    sent: Sent,
    form: ReplyForm[Any],
    answer: FormAnswer | None,
    problems: Sequence[Problem],
) -> str:
    process, last = page.process(case.process), sent.replies.get(form.name)
    builder = Builder(form.prefill(view, sent) if form.prefill else {}, page.form)
    earlier = by_name(last.answer) if last and not form.opens else {}
    values = answer.values if answer else earlier
    drawn = builder.form(
        form_schema(process, spec_of(form), False), values, not (answer or earlier)
    )
    drawn.children = [child for child in drawn.children if child.path != "step"]
    return page.html(
        "letters/form.html",
        **controls_context(view, process, {}, drawn, builder, problems),
        case=case,
        process=process,
        step=form.name,
        sources={},
        title=form.title(view, sent),
        summary=form.show(view, sent) if form.show else None,
        form=drawn,
        hidden=answer.carried() if answer else {},
        last=last,
        said=last and process.recorded(last.says, case.texts),
    )


def _closed(page: PageContext, status: int, message: str) -> Response:
    return page.render("letters/closed.html", status, title=page.gettext(message))
