"""A real `stepsign serve`, in a process of its own.

with Server(tmp_path, "procurement", "--language", "de") as server:
    token = server.add_agent("bot", "buyer")
    httpx.get(f"{server.url}/healthz")
    server.restart()
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import httpx

from stepsign.auth.accounts import add_caller
from stepsign.store.database import Store

STEPSIGN = [sys.executable, "-m", "stepsign"]
START_SECONDS = 60


def clean_environment():
    """This process's environment, less whatever stepsign would read as a setting."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("STEPSIGN_") and name not in ("HOST", "PORT")
    }


def spawn(args, cwd, env, stdout, stderr):
    """Starts a command in a new interpreter. Under pytest, `forks.Fork` takes its place."""
    with stdout.open("ab") as out, stderr.open("ab") as err:
        return subprocess.Popen([*STEPSIGN, *args], cwd=cwd, env=env, stdout=out, stderr=err)


def run_command(*args, cwd=".", env=None):
    """Runs a stepsign command to its end, and gives a `subprocess.CompletedProcess`."""
    args = [str(arg) for arg in args]
    with tempfile.TemporaryDirectory() as folder:
        streams = Path(folder, "stdout"), Path(folder, "stderr")
        code = spawn(args, Path(cwd).absolute(), env or clean_environment(), *streams).wait()
        return subprocess.CompletedProcess(args, code, *(s.read_text("utf-8") for s in streams))


class Server:
    """Runs in `folder`, which holds its log and, unless `db` is given, its database.

    `args` go to `serve`. Port 0 takes a free one, which a restart keeps.
    """

    def __init__(self, folder, *args, db=None, port=0, env=None):
        self.folder = Path(folder)
        self.args = [str(arg) for arg in args]
        self.db = str(db or self.folder / "stepsign.db")
        self.port = port
        self.env = clean_environment() | (env or {})
        self.process = None
        self._log = self.folder / f"serve-{id(self)}.log"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def output(self):
        """What the latest start has printed, on both streams."""
        return self._log.read_text("utf-8", errors="replace")

    def start(self):
        """Returns once the server answers."""
        command = ["serve", *self.args, "--db", self.db, "--port", str(self.port)]
        self._log.write_bytes(b"")
        self.process = self._spawn(command, self.folder, self.env, self._log, self._log)
        try:
            self._wait()
        except BaseException:
            self.kill()
            raise

    def kill(self):
        """kill -9: the server gets no chance to tidy up."""
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Asks the server to end, and returns its exit code."""
        self.process.terminate()
        return self.process.wait(START_SECONDS)

    def restart(self):
        self.kill()
        self.start()

    def add_user(self, name, *roles):
        """Returns the person's token."""
        return self._add(name, "person", roles)

    def add_agent(self, name, *roles):
        """Returns the agent's token."""
        return self._add(name, "agent", roles)

    def run(self, *args):
        """Runs another stepsign command on this server's database, and returns what it prints."""
        done = run_command(*args, "--db", self.db, cwd=self.folder, env=self.env)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def _spawn(self, *how):
        return spawn(*how)

    def _add(self, name, kind, roles):
        with closing(Store(self.db)) as database, database.writing() as connection:
            return add_caller(connection, name, kind, roles, datetime.now(UTC))

    def _wait(self):
        deadline = time.monotonic() + START_SECONDS
        while not (serving := re.search(r"^Serving .*\n", self.output, re.MULTILINE)):
            assert self.process.poll() is None, f"The server ended:\n{self.output}"
            assert time.monotonic() < deadline, f"The server did not start:\n{self.output}"
            time.sleep(0.02)
        # With --public-url the line does not show the port, so give one.
        self.port = self.port or int(re.search(r"127\.0\.0\.1:(\d+)", serving[0])[1])
        # Plain HTTP, so loading the certificates would be wasted.
        options = {"timeout": START_SECONDS, "trust_env": False, "verify": False}
        httpx.get(f"{self.url}/healthz", **options).raise_for_status()
