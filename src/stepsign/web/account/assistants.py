"""Where a person lets an assistant act for them, and ends that."""

from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from stepsign.auth.oauth.addresses import AUTHORIZE
from stepsign.auth.oauth.assistants import load_sdk
from stepsign.auth.oauth.grants import CannotGrant, offered_roles
from stepsign.core.errors import Unauthenticated
from stepsign.engine.engine import Engine
from stepsign.http.base_url import base_url
from stepsign.web.context import PageContext
from stepsign.web.routing import HEADERS, page_route

# A browser holds `form-action` against each redirect after the form, also the client's own.
_POLICY = HEADERS["Content-Security-Policy"].replace(" form-action 'self';", "")


def assistant_routes(engine: Engine) -> list[Route]:
    return [
        page_route(engine, AUTHORIZE, _consent),
        page_route(engine, AUTHORIZE, _consent, "POST"),
        page_route(engine, "/account/assistants/revoke", _revoke, "POST"),
    ]


async def assistants_section(page: PageContext) -> str:
    return page.html(
        "assistants/list.html",
        assistants=await page.engine.assistants.of(page.caller.actor.name),
        address=f"{base_url(page.request, page.engine.settings)}/mcp",
    )


async def _consent(page: PageContext) -> Response:
    engine, request, person = page.engine, page.request, page.caller
    if person.actor.kind != "person":
        raise Unauthenticated
    await load_sdk()
    from stepsign.auth.oauth.provider import Invalid, read_request

    asked = await read_request(engine.assistants, base_url(request, engine.settings), request)
    if isinstance(asked, Invalid):  # anyone can register a redirect, so none is followed unasked
        return page.render("assistants/invalid.html", 400, invalid=asked)
    problem, chosen = None, [role for role in person.roles if _does_steps(engine, role)]
    if request.method == "POST":
        if page.form.get("decision") != "allow":
            return RedirectResponse(asked.reply(error="access_denied"), 303)
        chosen = sorted({str(role) for role in page.form.getlist("role")})
        try:
            code = await engine.assistants.consent(person, asked.client_id, asked.terms(chosen))
            return RedirectResponse(asked.reply(code=code), 303)
        except CannotGrant as error:
            problem = error.args[0]
    response = page.render(
        "assistants/consent.html",
        400 if problem else 200,
        asked=asked,
        roles=offered_roles(person),
        chosen=chosen,
        problem=problem,
    )
    response.headers["Content-Security-Policy"] = _POLICY
    return response


async def _revoke(page: PageContext) -> Response:
    await page.engine.assistants.revoke(str(page.form.get("agent", "")), page.caller.actor.name)
    return page.redirect("/account")


def _does_steps(engine: Engine, role: str) -> bool:
    """Any other role would only let an agent read."""
    return role.rpartition(":")[2] in engine.auth.anonymous.roles
