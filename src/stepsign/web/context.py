"""One request for a page: who is reading, and in which language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from stepsign.auth import sessions
from stepsign.core import permissions
from stepsign.core.actors import SERVER, Caller
from stepsign.core.case.state import CaseState, StepRecord
from stepsign.core.definition.documents import Chart
from stepsign.core.errors import Unauthenticated
from stepsign.core.hashing import Json
from stepsign.engine.engine import Engine
from stepsign.engine.views import reports
from stepsign.engine.views.documents import earlier_links
from stepsign.http.base_url import MOUNT_PATH
from stepsign.i18n.catalogue import Catalogue, Language, catalogue
from stepsign.i18n.languages import matching, negotiate
from stepsign.i18n.process_texts import humanised
from stepsign.i18n.text import Text
from stepsign.web.charts import charts_of
from stepsign.web.localised import LocalisedProcess, localised
from stepsign.web.templating import templates

LANGUAGE_COOKIE = "stepsign_language"
MAX_COUNTED = 20


@dataclass
class PageContext:
    """Templates have it as `page`, and its `gettext` as `_`."""

    request: Request
    engine: Engine
    reader: Caller | None = None
    form: FormData = field(default_factory=FormData)
    waiting: str = ""  # the count beside "Inbox" in the bar
    display_names: Mapping[str, str] = field(default_factory=dict)

    @property
    def caller(self) -> Caller:
        if self.reader is None:
            raise Unauthenticated
        return self.reader

    @cached_property
    def language(self) -> Language:
        """The reader's own choice, else the server's setting if it has one, else the browser's."""
        request, settings = self.request, self.engine.settings
        for chosen in request.query_params.get("lang"), request.cookies.get(LANGUAGE_COOKIE):
            if found := matching(chosen or ""):
                return found[0]
        if self.reader and (found := matching(self.reader.language or "")):
            return found[0]
        if "language" in settings.model_fields_set:
            return settings.language
        return negotiate(request.headers.get("accept-language", ""))

    @property
    def catalogue(self) -> Catalogue:
        return catalogue(self.language)

    @property
    def csrf(self) -> str:
        return sessions.csrf_token(self.request)

    @cached_property
    def registers(self) -> list[str]:
        """Those that the reader may see."""
        return list(self.engine.queries.registers(self.reader)) if self.reader else []

    @cached_property
    def reporting(self) -> list[str]:
        """The processes whose reports the reader may see."""
        return [
            name
            for name, process in self.engine.processes.items()
            if reports.offered(process, self.caller)
            or (process.charts and permissions.sees_reports(process, self.caller))
        ]

    async def load(self) -> None:
        """What every page shows. Each pays for the count, so it stops early."""
        if self.reader:
            self.display_names = await self.engine.auth.display_names()
            count = await self.engine.queries.waiting(self.reader, MAX_COUNTED + 1)
            self.waiting = f"{MAX_COUNTED}+" if count > MAX_COUNTED else str(count or "")

    def typed(self, name: str) -> str:
        """A field of the posted form. An upload in its place counts as empty."""
        value = self.form.get(name)
        return value.replace("\r\n", "\n").strip() if isinstance(value, str) else ""

    def gettext(self, text: str, plural: str = "", /, **values: object) -> str:
        """Takes a `Text`, or what makes one."""
        return self.catalogue.show(Text(text, plural, **values) if values else text)

    def process(self, name: str) -> LocalisedProcess:
        return localised(self.engine.processes[name], self.language)

    def role(self, name: str) -> str:
        """Outside a case, any process may have the translation."""
        titles = (self.process(process).role(name) for process in self.engine.processes)
        return next((title for title in titles if title != humanised(name)), humanised(name))

    def name(self, name: str) -> str:
        """An account's, or the server's. Two people may choose one display name."""
        if self.is_server(name):
            return self.gettext("The server")
        shown = self.display_names.get(name, name)
        return name if shown == name else f"{shown} ({name})"

    def is_server(self, name: str) -> bool:
        return name == SERVER.actor.name

    def headline(self, case: CaseState) -> str:
        source = case.position.headline
        shown = self.catalogue.show(case.headline, source) if source else case.headline
        return shown or (case.id[:8] if case.position.rounds else self.gettext("Not filled in"))

    @property
    def may_open(self) -> list[str]:
        """A register's cases are opened from its own page."""
        return [
            name
            for name, process in self.engine.processes.items()
            if not self.process(name).key_fields
            if not permissions.why_cannot_open(process, self.caller)
        ]

    def charts(self, case: CaseState, entry: StepRecord) -> Sequence[Chart]:
        return charts_of(self.process(case.process), case, entry)

    def earlier_documents(self, case: CaseState) -> list[tuple[datetime, Json]]:
        """Each link, after the time of its issue."""
        links = earlier_links(self.engine.processes[case.process], case, self.url(""))
        return [(datetime.fromisoformat(link["issued_at"]), link) for link in links]

    def may_export(self, case: CaseState) -> bool:
        return permissions.may_export(self.caller, case)

    def may_manage_letters(self, case: CaseState, step: str) -> bool:
        process = self.engine.processes[case.process]
        return permissions.may_manage_letters(process, self.caller, case, step)

    def url(self, path: str, /, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value})
        return f"{self.request.scope[MOUNT_PATH]}{path}{'?' if given else ''}{given}"

    def here(self, **query: object) -> str:
        """This page's address, with some of its query changed."""
        path = self.request.url.path.removeprefix(self.request.scope[MOUNT_PATH])
        return self.url(path, **{**self.request.query_params, **query})

    def time(self, moment: datetime) -> str:
        local = moment.astimezone(self.engine.settings.timezone)
        return self.catalogue.value("datetime", f"{local:%Y-%m-%d %H:%M}")

    def duration(self, seconds: float) -> str:
        whole = max(int(seconds), 0)
        if whole >= 86_400:
            return self.gettext("{count} day", "{count} days", count=whole // 86_400)
        if whole >= 3_600:
            return self.gettext("{count} hour", "{count} hours", count=whole // 3_600)
        if whole >= 60:
            return self.gettext("{count} minute", "{count} minutes", count=whole // 60)
        return self.gettext("{count} second", "{count} seconds", count=whole)

    def since(self, moment: datetime) -> str:
        return self.duration((self.engine.clock() - moment).total_seconds())

    def html(self, template: str, /, **context: Any) -> str:
        shared = {"page": self, "_": self.gettext}
        return templates.get_template(template).render(shared | context)

    def render(self, template: str, status: int = 200, /, **context: Any) -> Response:
        return HTMLResponse(self.html(template, **context), status)

    def redirect(self, path: str, /, **query: object) -> Response:
        return RedirectResponse(self.url(path, **query), 303)

    def fail(self, status: int, message: str) -> Response:
        return self.render("error.html", status, code=status, message=self.gettext(message))
