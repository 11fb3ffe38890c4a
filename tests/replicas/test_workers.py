"""`stepsign serve --workers`."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.protocols.a2a.wire import state
from tests.replicas.test_replicas import Replica, bill, first_tokens, race
from tests.servers import run_command

SERVE = (Path(__file__).with_name("bills.py"), "--workers", "2")


@pytest.fixture
def server(tmp_path, postgres_db):
    with Replica(tmp_path, *SERVE, db=postgres_db) as server:
        found = subprocess.run(["pgrep", "-P", str(server.process.pid)], capture_output=True)
        server.workers = [int(pid) for pid in found.stdout.split()]
        yield server


def test_each_worker_answers_and_all_stop_together(server):
    assert len(server.workers) == 2
    assert server.output.count("Serving") == server.output.count("This database was empty") == 1
    server.tokens, states = first_tokens(server.output), set()
    for resting in server.workers:
        os.kill(resting, signal.SIGSTOP)
        try:
            with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as server.http:
                states |= {state(task) for task in race([server], [bill(), bill()])}
        finally:
            os.kill(resting, signal.SIGCONT)
    assert len(states) == 1
    assert "Checked 4 cases: no faults" in server.run("audit", "verify")
    assert server.stop() == 0
    assert not listens(server)


def test_the_server_ends_with_any_worker(server):
    os.kill(server.workers[0], signal.SIGKILL)
    assert server.process.wait(60) == 1
    assert "A worker has ended" in server.output


def test_no_worker_outlives_a_killed_server(server):
    server.kill()
    deadline = time.monotonic() + 60
    while listens(server):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_sqlite_is_refused(tmp_path):
    done = run_command("serve", *SERVE, cwd=tmp_path)
    assert done.returncode == 1
    assert "--workers needs PostgreSQL" in done.stderr
    assert not list(tmp_path.iterdir())


def listens(server):
    try:
        with suppress(httpx.ReadError, httpx.RemoteProtocolError):
            httpx.get(f"{server.url}/healthz", trust_env=False, timeout=60)
    except httpx.ConnectError:
        return False
    return True
