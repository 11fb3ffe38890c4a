"""Where a demo of several programs plays: each is a process of its own, on loopback."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from stepsign.core.errors import StepsignError

START_SECONDS = 120
POLL_SECONDS = 0.05
_SERVING = re.compile(r"^Serving .* at (\S+)\n", re.MULTILINE)


@dataclass
class Program:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    @cached_property
    def url(self) -> str:
        """Waits until the program listens."""
        deadline = time.monotonic() + START_SECONDS
        while not (serving := _SERVING.search(said := self.log.read_text("utf-8", "replace"))):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise StepsignError(f"The demo's {self.name} did not start. It said:\n{said}")
            time.sleep(POLL_SECONDS)
        return serving[1]


class Programs:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._folder = folder
        self._stack = stack

    def db(self, name: str) -> str:
        return str(self._folder / f"{name}.db")

    def serve(self, name: str, **settings: object) -> Program:
        """Starts a process's server, on the database of its name."""
        return self.start(name, "serve", name, "--port", "0", "--db", self.db(name), **settings)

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
        return Program(name, process, log)


@contextmanager
def programs() -> Iterator[Programs]:
    """On leaving, every program is ended and its files are removed."""
    with ExitStack() as stack:
        # By default these would end the demo at once, and leave its programs running.
        for stop in signal.Signals:
            if stop.name in ("SIGTERM", "SIGHUP"):
                stack.callback(signal.signal, stop, signal.signal(stop, signal.default_int_handler))
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="stepsign-demo-"))
        yield Programs(Path(folder), stack)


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
