"""The servers that are compared. Each runs in a process and a folder of its own."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path

import psutil
import psycopg

from benchmarks import load
from tests import scenario
from tests.postgres import Cluster
from tests.servers import Server

ROOT = Path(__file__).parent.parent
PROCESS = ROOT / "benchmarks/process.py"


@dataclass
class Running:
    workload: Callable
    ports: list[int]
    pids: list[int]
    database_pid: int | None = None

    def cpu(self):
        """The seconds used so far by the servers, and by PostgreSQL."""
        return sum(map(_cpu, self.pids)), _cpu(self.database_pid) if self.database_pid else 0


def _cpu(pid):
    """With its children, both running and ended."""
    try:
        process = psutil.Process(pid)
        return sum(process.cpu_times()[:4]) + sum(_cpu(child.pid) for child in process.children())
    except psutil.NoSuchProcess:
        return 0


def _running(workload, servers, database_pid=None):
    ports, pids = [s.port for s in servers], [s.process.pid for s in servers]
    return Running(workload, ports, pids, database_pid)


@contextmanager
def on_sqlite(folder):
    with Server(folder, PROCESS) as server:
        yield _running(partial(load.a2a_forms, token=server.add_agent("bot")), [server])


@contextmanager
def durable_postgres():
    """A database's address, and the id of its server's first process."""
    with Cluster(durable=True) as cluster:
        url = cluster.create_database()
        with psycopg.connect(url) as connection:
            for setting in ("fsync", "synchronous_commit"):
                assert connection.execute(f"SHOW {setting}").fetchone() == ("on",), setting
            postmaster = psutil.Process(connection.info.backend_pid).ppid()
        yield url, postmaster


@contextmanager
def on_postgres(folder, replicas):
    with ExitStack() as stack:
        url, postmaster = stack.enter_context(durable_postgres())
        servers = [stack.enter_context(Server(folder, PROCESS, db=url)) for _ in range(replicas)]
        workload = partial(load.a2a_forms, token=servers[0].add_agent("bot"))
        yield _running(workload, servers, postmaster)


@contextmanager
def procurement(folder):
    ThreadingHTTPServer.request_queue_size = 256  # past the default of 5, a fetch stalls a second
    with (
        scenario.vendor_site() as site,
        Server(folder, "procurement", env=scenario.ENVIRONMENT) as server,
    ):
        token, signers = server.add_agent("bot", *scenario.AGENT_ROLES), scenario.Signers(server)
        yield _running(
            partial(load.order, token=token, signers=signers.tokens, site=site), [server]
        )


@contextmanager
def peer(folder, module, workload, durable=True, url=None):
    # A developer's own LangSmith settings would send every step to that service.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("LANGSMITH_", "LANGCHAIN_"))}
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        command = [sys.executable, "-m", "benchmarks.peers", module, str(descriptor)]
        command += [url or folder / "peer.db"] if durable else []
        process = subprocess.Popen(command, cwd=ROOT, env=env, pass_fds=[descriptor])
    try:
        yield Running(workload, [port], [process.pid])
    finally:
        process.kill()
        process.wait()


@contextmanager
def graph_on_postgres(folder):
    with (
        durable_postgres() as (url, postmaster),
        peer(folder, "graph", load.plain_forms, url=url) as running,
    ):
        yield replace(running, database_pid=postmaster)


ENGINES = {
    "stepsign": ("stepsign, SQLite", on_sqlite),
    "sdk-memory": (
        "a2a-sdk, in memory",
        partial(peer, module="sdk", workload=load.a2a_forms, durable=False),
    ),
    "sdk-sqlite": ("a2a-sdk, SQLite", partial(peer, module="sdk", workload=load.a2a_forms)),
    "langgraph": ("LangGraph, SQLite", partial(peer, module="graph", workload=load.plain_forms)),
    "floor": ("Floor, SQLite", partial(peer, module="floor", workload=load.plain_forms)),
    "postgres-1": ("stepsign, PostgreSQL, 1 replica", partial(on_postgres, replicas=1)),
    "postgres-2": ("stepsign, PostgreSQL, 2 replicas", partial(on_postgres, replicas=2)),
    "postgres-langgraph": ("LangGraph, PostgreSQL", graph_on_postgres),
    "order": ("stepsign, SQLite, real order", procurement),
}
