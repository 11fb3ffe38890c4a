"""The servers of a demo: each is a subprocess on loopback, with a temporary database."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import Connection

from stepsign.auth.accounts import add_caller, login_link
from stepsign.auth.did.keys import did_key
from stepsign.core.errors import StepsignError
from stepsign.settings.cipher import Cipher
from stepsign.store.database import Store
from stepsign.store.identity.secrets import signing_key
from stepsign.store.upgrade.install import install

LOOPBACK = "127.0.0.1"
AGENT, USER = "scripted client", "you"
START_SECONDS = 120
POLL_SECONDS = 0.05
_SERVING = re.compile(r"^Serving .* at (\S+)\n", re.MULTILINE)


@dataclass
class Program:
    name: str
    process: subprocess.Popen[bytes]
    log: Path
    db: str

    @cached_property
    def url(self) -> str:
        """Waits until the program listens."""
        deadline = time.monotonic() + START_SECONDS
        while not (serving := _SERVING.search(output := self.log.read_text("utf-8", "replace"))):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise StepsignError(f"The demo's {self.name} did not start. It message:\n{output}")
            time.sleep(POLL_SECONDS)
        return serving[1]

    @property
    def where(self) -> str:
        return f"{self.url}, process {self.process.pid}"

    def link(self, person: str, path: str) -> str:
        return link_for(self.db, person, self.url, path)


class Programs:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._folder = folder
        self._stack = stack

    def db(self, name: str) -> str:
        return str(self._folder / f"{name}.db")

    def serve(self, process: str, name: str = "", **settings: object) -> Program:
        name = name or process
        return self.start(name, "serve", process, "--port", "0", "--db", self.db(name), **settings)

    def erp(self) -> Program:
        return self.start("erp", "sales", "erp", "--port", "0", "--file", self.db("erp"))

    def start(self, name: str, *arguments: str, **settings: object) -> Program:
        """Starts a stepsign command, and returns at once. None of the user's settings apply."""
        log = self._folder / f"{name}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "stepsign", *arguments],
                cwd=self._folder,
                env=_environment(settings),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)  # its data is thrown away, so it need not tidy up
        return Program(name, process, log, self.db(name))


@contextmanager
def running_programs() -> Iterator[Programs]:
    """On leaving, every program is ended and its files are removed."""
    with ExitStack() as stack:
        # By default these would end the demo at once, and leave its programs running.
        for stop in signal.Signals:
            if stop.name in ("SIGTERM", "SIGHUP"):
                stack.callback(signal.signal, stop, signal.signal(stop, signal.default_int_handler))
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="stepsign-demo-"))
        yield Programs(Path(folder), stack)


@contextmanager
def writing(db: str) -> Iterator[Connection]:
    with closing(Store(db)) as store:
        install(store, [], datetime.now(UTC))
        with store.writing() as connection:
            yield connection


def link_for(db: str, person: str, url: str, path: str) -> str:
    """Logs the person in, once, and leads to a page."""
    with writing(db) as connection:
        return f"{login_link(connection, person, url, datetime.now(UTC))}&next={quote(path)}"


def add_callers(
    db: str, agent_roles: Sequence[str], people: Mapping[str, Sequence[str]], agent: str = AGENT
) -> dict[str, str]:
    """Gives their tokens, by name. Call it before the server starts, or that makes its own."""
    now = datetime.now(UTC)
    with writing(db) as connection:
        tokens = {agent: add_caller(connection, agent, "agent", agent_roles, now)}
        for name, roles in people.items():
            tokens[name] = add_caller(connection, name, "person", roles, now)
    return tokens


def did_of(db: str) -> str:
    with writing(db) as connection:
        return did_key(signing_key(connection, Cipher()).public_key())


def admit(db: str, name: str, did: str) -> None:
    """Lets in another server, which signs its calls as this DID."""
    with writing(db) as connection:
        add_caller(connection, name, "agent", [], datetime.now(UTC), did=did)


def _environment(settings: Mapping[str, object]) -> dict[str, str]:
    """Settings go here, because they hold tokens and anyone can read a command line."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not re.fullmatch(r"STEPSIGN_.*|HOST|PORT|.*_PROXY", name, re.IGNORECASE)
    }
    return inherited | {
        f"STEPSIGN_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
        for name, value in settings.items()
    }
