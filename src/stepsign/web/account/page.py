"""A person's account page."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from starlette.responses import Response
from starlette.routing import Route

from stepsign.engine.engine import Engine
from stepsign.i18n.languages import LANGUAGES
from stepsign.i18n.text import Text
from stepsign.web.context import LANGUAGE_COOKIE, PageContext
from stepsign.web.routing import OUT_OF_DATE, page_route

Section = Callable[[PageContext], Awaitable[str]]  # gives what `page.html` made, or nothing


def account_routes(engine: Engine, sections: Sequence[Section]) -> list[Route]:
    return [
        page_route(engine, "/account", partial(_show, sections)),
        page_route(engine, "/account", _set_language, "POST"),
    ]


async def _show(sections: Sequence[Section], page: PageContext) -> Response:
    if page.caller.actor.kind != "person":
        return page.fail(403, Text("That token belongs to an agent. Only people can log in."))
    return page.render(
        "account/page.html",
        account=await page.engine.auth.account(page.caller.actor.name),
        sections=[await section(page) for section in sections],
    )


async def _set_language(page: PageContext) -> Response:
    if (language := str(page.form.get("language"))) not in LANGUAGES:
        return page.fail(400, OUT_OF_DATE)
    await page.engine.auth.set_language(page.caller.actor.name, language)
    response = page.redirect("/account")
    response.delete_cookie(LANGUAGE_COOKIE)
    return response
