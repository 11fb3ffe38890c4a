"""Naming a deputy and handing cases over: the pages, and the same as JSON."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_jsonable_python
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.auth.bearer import bearer
from stepsign.core.actors import Caller
from stepsign.core.errors import Problem, Refused, refusal
from stepsign.engine.engine import Engine
from stepsign.engine.people import HandOverReport
from stepsign.http.body import check_text, parse_json, read_body
from stepsign.values import ValueProblem
from stepsign.values.dates import read_day
from stepsign.web.api import PRIVATE
from stepsign.web.context import PageContext
from stepsign.web.routing import page_route

MAX_TYPED = 200

M = TypeVar("M", bound=BaseModel)


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, str_max_length=MAX_TYPED)


class DeputyForm(_Form):
    deputy: str
    first_day: str | None = None
    last_day: str


class HandOverForm(_Form):
    leaver: str
    successor: str
    case: str | None = Field(None, min_length=1)


def people_routes(engine: Engine) -> list[Route]:
    def api(path: str, method: str, act: Callable[[Caller, Any], Awaitable[object]]) -> Route:
        async def endpoint(request: Request) -> Response:
            caller = await bearer(request, engine.auth)
            body = parse_json(await read_body(request)) if method in ("PUT", "POST") else None
            try:
                return JSONResponse(to_jsonable_python(await act(caller, body)), headers=PRIVATE)
            except Refused as refused:
                errors = [asdict(problem) for problem in refused.problems]
                return JSONResponse({"errors": errors}, _status(refused.problems))

        return Route(path, endpoint, methods=[method])

    async def name(caller: Caller, body: object) -> object:
        await name_deputy(engine, caller, body)
        return await engine.people.deputies(caller)

    async def end(caller: Caller, _: None) -> object:
        await engine.people.end_deputy(caller)
        return await engine.people.deputies(caller)

    return [
        page_route(engine, "/deputy", _deputy_page),
        page_route(engine, "/deputy", _change_deputy, "POST"),
        page_route(engine, "/hand-over", _hand_over_page),
        page_route(engine, "/hand-over", _submit_hand_over, "POST"),
        api("/api/deputy", "GET", lambda caller, _: engine.people.deputies(caller)),
        api("/api/deputy", "PUT", name),
        api("/api/deputy", "DELETE", end),
        api("/api/hand-overs", "POST", lambda caller, body: _hand_over(engine, caller, body)),
    ]


async def name_deputy(
    engine: Engine, caller: Caller, sent: object, person: str | None = None
) -> None:
    form, days = _read(DeputyForm, sent), {}
    for field in ("first_day", "last_day") if form.first_day else ("last_day",):
        try:
            days[field] = read_day(getattr(form, field), engine.settings.conventions)
        except ValueProblem as problem:
            raise refusal(field, problem.code, problem.message) from None
    await engine.people.name_deputy(
        caller, form.deputy, days.get("first_day"), days["last_day"], person
    )


async def _hand_over(engine: Engine, caller: Caller, sent: object) -> HandOverReport:
    form = _read(HandOverForm, sent)
    return await engine.people.hand_over(caller, form.leaver, form.successor, form.case)


async def _deputy_page(page: PageContext, problems: tuple[Problem, ...] = ()) -> Response:
    people = page.engine.people
    try:
        deputies, colleagues = (
            await people.deputies(page.caller),
            await people.colleagues(page.caller),
        )
    except Refused as refused:
        return page.fail(403, refused.problems[0].message)
    return page.render(
        "people/deputy.html",
        _status(problems),
        deputies=deputies,
        colleagues=colleagues,
        today=people.today,
        problems=problems,
        typed=_posted(page, DeputyForm),
    )


async def _change_deputy(page: PageContext) -> Response:
    try:
        if page.form.get("end"):
            await page.engine.people.end_deputy(page.caller)
        else:
            await name_deputy(page.engine, page.caller, _posted(page, DeputyForm))
    except Refused as refused:
        return await _deputy_page(page, refused.problems)
    return page.redirect("/deputy")


async def _hand_over_page(
    page: PageContext, problems: tuple[Problem, ...] = (), report: HandOverReport | None = None
) -> Response:
    try:
        leavers = await page.engine.people.leavers(page.caller)
    except Refused as refused:
        return page.fail(403, refused.problems[0].message)
    return page.render(
        "people/hand_over.html",
        _status(problems),
        leavers=leavers,
        report=report,
        problems=problems,
        typed=_posted(page, HandOverForm) or page.request.query_params,
    )


async def _submit_hand_over(page: PageContext) -> Response:
    try:
        report = await _hand_over(page.engine, page.caller, _posted(page, HandOverForm))
    except Refused as refused:
        return await _hand_over_page(page, refused.problems)
    return await _hand_over_page(page, report=report)


def _posted(page: PageContext, form: type[BaseModel]) -> dict[str, str]:
    return {
        name: check_text(str(page.form[name])) for name in form.model_fields if name in page.form
    }


def _read(form: type[M], sent: object) -> M:
    try:
        return form.model_validate(sent)
    except ValidationError as error:
        found = (Problem(".".join(map(str, e["loc"])), "invalid", e["msg"]) for e in error.errors())
        raise Refused(*found) from None


def _status(problems: tuple[Problem, ...]) -> int:
    return 200 if not problems else 403 if problems[0].code == "forbidden" else 400
