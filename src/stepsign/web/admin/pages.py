"""The list of people and agents, and the page of each."""

from collections.abc import Sequence
from datetime import datetime

from starlette.responses import Response
from starlette.routing import Route

from stepsign.auth.admin import Entry
from stepsign.auth.roles import spellings
from stepsign.core import permissions
from stepsign.core.actors import ADMIN, AUDITOR, NAMED, Kind, name_key
from stepsign.core.errors import NotFound, Problem, Refused
from stepsign.engine.engine import Engine
from stepsign.http.base_url import base_url
from stepsign.http.body import check_text
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext
from stepsign.web.people import name_deputy
from stepsign.web.routing import OUT_OF_DATE, Handler, page_route

MAX_ROWS = 200
MAX_TYPED = 2_000

_EVENTS = {
    "added": Text("Account added"),
    "carried_over": Text("Account added"),
    "changed": Text("Account changed"),
    "token_issued": Text("Token, link or session issued"),
    "token_withdrawn": Text("Token, link or session ended"),
    "access_ended": Text("All tokens and sessions ended"),
    "deputy_named": Text("Deputy named"),
    "deputy_ended": Text("Deputy removed"),
    "handed_over": Text("Case handed over"),
    "consented": Text("Assistant allowed"),
    "passkey_enrolled": Text("Passkey added"),
    "passkey_confirmed": Text("Passkey confirmed"),
    "passkey_removed": Text("Passkey removed"),
    "assistant_connected": Text("Assistant connected"),
    "assistant_disconnected": Text("Assistant disconnected"),
}


def admin_routes(engine: Engine) -> list[Route]:
    def route(path: str, handler: Handler, method: str = "GET") -> Route:
        async def guarded(page: PageContext) -> Response:
            if problem := permissions.why_cannot_manage_accounts(page.caller):
                return page.fail(403, problem.message)
            return await handler(page)

        return page_route(engine, path, guarded, method)

    return [
        route("/admin", _list),
        route("/admin", _add, "POST"),
        route("/admin/accounts/{account}", _show),
        route("/admin/accounts/{account}", _act, "POST"),
    ]


async def _list(page: PageContext, problems: Sequence[Problem] = ()) -> Response:
    everyone = await page.engine.auth.admin.everyone(page.caller)
    sought = name_key(page.request.query_params.get("find", ""))
    found = [each for each in everyone if sought in name_key(_words(each))]
    found.sort(key=lambda each: (not each.active, each.account.kind != "person"))
    return page.render(
        "admin/list.html",
        400 if problems else 200,
        entries=found[:MAX_ROWS],
        more=max(len(found) - MAX_ROWS, 0),
        people=_people(everyone),
        known=_known_roles(page.engine),
        problems=problems,
        typed=page.form,
    )


async def _add(page: PageContext) -> Response:
    kind: Kind = "agent" if page.form.get("kind") == "agent" else "person"
    typed = (_typed(page, name) for name in ("name", "roles", "acts_for", "days"))
    try:
        id, token = await page.engine.auth.admin.add(page.caller, kind, *typed)
    except Refused as refused:
        return await _list(page, refused.problems)
    return await _show(page, id, secret=token)


async def _show(
    page: PageContext, id: str = "", problems: Sequence[Problem] = (), secret: str = ""
) -> Response:
    engine = page.engine
    everyone = await engine.auth.admin.everyone(page.caller)
    entry = _entry(everyone, id or page.request.path_params["account"])
    account = entry.account
    usable = spellings({name: process.roles for name, process in engine.processes.items()})
    history = await engine.auth.admin.history(page.caller, account.name)
    return page.render(
        "admin/account.html",
        400 if problems else 200,
        entry=entry,
        account=account,
        people=[name for name in _people(everyone) if name != account.name],
        known=_known_roles(engine),
        unknown=[role for role in account.roles.split() if role not in usable],
        deputy=(await engine.people.deputies(page.caller, account.name)).mine,
        history=[
            (datetime.fromisoformat(e["at"]), _EVENTS.get(e["kind"], e["kind"]), e) for e in history
        ],
        secret=secret,
        problems=problems,
        typed=page.form if problems else {},
    )


async def _act(page: PageContext) -> Response:
    engine, caller, id = page.engine, page.caller, page.request.path_params["account"]
    admin, secret = engine.auth.admin, ""
    name = _entry(await admin.everyone(caller), id).account.name
    try:
        match page.form.get("act"):
            case "profile":
                await admin.edit(caller, id, _all(page, "display_name", "email", "language"))
            case "roles":
                await admin.set_roles(caller, id, _typed(page, "roles"))
            case "company" if issuer := engine.auth.company.issuer:
                await admin.link(caller, id, issuer, _typed(page, "subject"))
            case "token":
                secret = await admin.rotate(caller, id, _typed(page, "days"))
            case "link":
                secret = await admin.login_link(caller, id, base_url(page.request, engine.settings))
            case "revoke":
                await admin.revoke(caller, id)
            case "deputy":
                sent = _all(page, "deputy", "first_day", "last_day")
                await name_deputy(engine, caller, sent, name)
            case "end_deputy":
                await engine.people.end_deputy(caller, name)
            case _:
                return page.fail(400, OUT_OF_DATE)
    except Refused as refused:
        return await _show(page, problems=refused.problems)
    if secret:  # it is shown once, and stays out of addresses
        return await _show(page, secret=secret)
    return page.redirect(f"/admin/accounts/{id}", saved=1)


def _typed(page: PageContext, name: str) -> str:
    if len(text := check_text(str(page.form.get(name, "")))) > MAX_TYPED:
        fix = Text("Give at most {count} characters.", count=MAX_TYPED)
        raise Refused(Problem(name, "invalid", fix))
    return text


def _all(page: PageContext, *names: str) -> dict[str, str]:
    return {name: _typed(page, name) for name in names}


def _entry(everyone: list[Entry], id: str) -> Entry:
    if entry := next((each for each in everyone if each.account.id == id), None):
        return entry
    raise NotFound


def _people(everyone: list[Entry]) -> list[str]:
    return [each.account.name for each in everyone if each.active and each.account.kind == "person"]


def _words(entry: Entry) -> str:
    a = entry.account
    said = a.name, a.display_name, a.email, a.acts_for, a.roles, a.group_roles
    return " ".join(filter(None, said))


def _known_roles(engine: Engine) -> list[str]:
    roles = {ADMIN, AUDITOR}.union(*(process.roles for process in engine.processes.values()))
    return sorted(roles - {NAMED})
