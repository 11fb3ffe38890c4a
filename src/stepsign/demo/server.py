"""Where a demo plays: a real server on a temporary database, and invented web pages."""

import socket
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import uvicorn
from starlette.responses import HTMLResponse
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from stepsign.app import App, Services, system_clock
from stepsign.auth.accounts import add_caller, login_link
from stepsign.core.definition.process import Process
from stepsign.demo.script import Script
from stepsign.settings.model import load_settings
from stepsign.store.database import Store
from stepsign.store.upgrade.install import install

LOOPBACK = "127.0.0.1"
AGENT = "scripted client"


@dataclass(frozen=True)
class Stage:
    url: str
    site: str
    tokens: Mapping[str, str]  # by the caller's name
    engine: Services

    def link(self, person: str, path: str) -> str:
        """Logs the person in, once, and leads to a page."""
        with self.engine.store.writing() as connection:
            link = login_link(connection, person, self.url, self.engine.clock())
        return f"{link}&next={quote(path)}"


@contextmanager
def staged(
    processes: Sequence[Process], script: Script, people: Mapping[str, Sequence[str]]
) -> Iterator[Stage]:
    """`people` gives each signer's roles. None of the user's settings apply."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="stepsign-demo-"))
        server, site = (stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(2))
        given = {
            "db": Path(folder) / "demo.db",
            "port": server.getsockname()[1],
            "allow_hosts": [LOOPBACK],
        }
        settings = load_settings(processes, given, ambient=False)
        # Before the app starts, or it would make callers of its own and print their tokens.
        tokens = add_callers(settings.db, script.agent_roles, people)
        app = App(processes, settings)
        engine, _ = app.open()
        stack.enter_context(_serving(app, server))
        pages = [Route(path, HTMLResponse(page)) for path, page in script.pages.items()]
        stack.enter_context(_serving(Router(pages), site))
        yield Stage(settings.url, f"http://{LOOPBACK}:{site.getsockname()[1]}", tokens, engine)


def add_callers(
    db: str, agent_roles: Sequence[str], people: Mapping[str, Sequence[str]], agent: str = AGENT
) -> dict[str, str]:
    """Gives their tokens, by name."""
    now = system_clock()
    with closing(Store(db)) as database:
        install(database, [], now)
        with database.writing() as connection:
            tokens = {agent: add_caller(connection, agent, "agent", agent_roles, now)}
            for name, roles in people.items():
                tokens[name] = add_caller(connection, name, "person", roles, now)
    return tokens


@contextmanager
def _serving(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
