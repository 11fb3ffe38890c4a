"""The pages of the company login."""

import hashlib
import logging

from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from stepsign.auth.company.identity import NotLetIn
from stepsign.core.errors import NotFound
from stepsign.engine.engine import Engine
from stepsign.http.base_url import base_url
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext
from stepsign.web.login import destination, logged_in, login_page
from stepsign.web.routing import page_route

log = logging.getLogger(__name__)

CALLBACK = "/login/callback"
KEPT_SECONDS = 3_600  # longer than a login may take, so that the next try leads to the same page


def company_routes(engine: Engine) -> list[Route]:
    return [
        page_route(engine, "/login/company", _begin, public=True),
        page_route(engine, CALLBACK, _finish, public=True),
    ]


async def _begin(page: PageContext) -> Response:
    company = page.engine.auth.company
    if company.issuer is None:
        raise NotFound
    try:
        if company.provider is None:
            if (who := await company.of_host(page.request)) is None:
                raise NotLetIn(Text("Log in to your company's application first."))
            return await logged_in(page, await company.log_in_from_host(who), destination(page))
        base = base_url(page.request, page.engine.settings)
        url, state, sealed = await company.provider.begin(base + CALLBACK, destination(page))
    except NotLetIn as error:
        return login_page(page, 502 if company.provider else 403, message=error.args[0])
    response, secure = RedirectResponse(url, 303), base.startswith("https:")
    response.set_cookie(
        _cookie(state), sealed, KEPT_SECONDS, path=page.url(CALLBACK), secure=secure, httponly=True
    )
    return response


async def _finish(page: PageContext) -> Response:
    company, query = page.engine.auth.company, page.request.query_params
    if company.provider is None:
        raise NotFound
    state = query.get("state", "")
    sealed = page.request.cookies.get(_cookie(state), "")
    next = company.provider.destination(sealed) or destination(page)
    try:
        if sealed and "error" in query:
            said = f"{query['error']} {query.get('error_description', '')}"
            log.warning("The OpenID provider refused a login: %r", said[:300])
            raise NotLetIn(Text("The company login was canceled or refused."))
        answer = await company.provider.finish(sealed, state, query.get("code", ""))
        response = await logged_in(page, await company.log_in(answer), next)
    except NotLetIn as error:
        response = login_page(page, 403, message=error.args[0], next=next)
    response.delete_cookie(_cookie(state), page.url(CALLBACK))
    return response


def _cookie(state: str) -> str:
    """One for each login, so that two tabs do not spoil each other's."""
    return f"stepsign_flow_{hashlib.sha256(state.encode()).hexdigest()[:12]}"
