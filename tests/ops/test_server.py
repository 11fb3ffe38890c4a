"""A real server through a full disk, a lost database and a stop."""

import json
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import pytest

from tests.ops.waiting import eventually
from tests.postgres import Cluster, binaries
from tests.protocols.a2a import trip
from tests.protocols.a2a.wire import PROCEED, TRIP, Wire, events, results, state
from tests.servers import Server

BINDINGS = ("1.0", "0.3", "rest")


@contextmanager
def serving(folder, *args, db=None):
    with (
        Server(folder, trip.__file__, *args, db=db) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http,
    ):
        yield server, http, server.add_agent("bot", "clerk")


def assert_retryable(http, token, task):
    for binding in BINDINGS:
        wire = Wire(http, token, binding)
        for verb in ("send", "stream"):
            reply = wire.call(verb, message=wire.message(PROCEED, taskId=task["id"]))
            assert reply.status_code == 503, (binding, verb, reply.text)
            assert int(reply.headers["retry-after"]) > 0
            assert "Send the same message again" in reply.json()["error"]["message"]
    assert http.get("/healthz").status_code == 503


def assert_resumes(http, token, task):
    eventually(lambda: http.get("/healthz").status_code == 200)
    assert state(Wire(http, token).send(PROCEED, taskId=task["id"])) == "auth-required"


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.parametrize("language", ["en", "zh-TW"])
def test_a_full_disk_is_retryable_and_passes(tmp_path, language):
    with serving(tmp_path, "--language", language) as (server, http, token):
        task = Wire(http, token).send(TRIP)
        full = (tmp_path / "stepsign.db-wal").stat().st_size
        before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (full, before[1]))
        assert_retryable(http, token, task)
        assert state(Wire(http, token).get(task)) == "input-required"
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)
        assert_resumes(http, token, task)
        assert server.output.count("The database is unavailable") == 1


@pytest.mark.skipif(not binaries(), reason="needs PostgreSQL")
def test_a_lost_database_is_retryable_and_passes(tmp_path):
    with (
        Cluster() as cluster,
        serving(tmp_path, db=cluster.create_database()) as (server, http, token),
    ):
        task = Wire(http, token).send(TRIP)
        cluster.stop("immediate")
        assert http.get("/healthz").status_code == 503
        assert_retryable(http, token, task)
        assert "stepsign_database_up 0" in http.get("/metrics").text
        cluster.start()
        assert_resumes(http, token, task)
        assert cluster.password not in server.output


def test_a_stop_finishes_messages_and_ends_streams(tmp_path):
    flags = ("--log-format", "json", "--log-level", "DEBUG")
    with serving(tmp_path, *flags) as (server, http, token), ThreadPoolExecutor() as pool:
        watcher = Wire(http, token)
        task = watcher.send(TRIP)
        stream = http.send(watcher.request("subscribe", {"id": task["id"]}), stream=True)
        assert "stepsign_open_streams 1.0" in http.get("/metrics").text

        with closing(sqlite3.connect(server.db)) as holder:
            holder.execute("BEGIN IMMEDIATE")  # keeps the messages in flight
            wires = [Wire(http, token, binding) for binding in BINDINGS]
            streamed = [pool.submit(w.call, "stream", message=w.message(TRIP)) for w in wires]
            sent = pool.submit(watcher.send, TRIP)
            for _ in range(20):  # lets them arrive
                watcher.get(task)
            server.process.terminate()
            assert len(list(events(stream.iter_lines()))) == 1
            assert not sent.done()

        assert "request" in results(sent.result())
        for reply in streamed:
            last = json.dumps(list(events(reply.result().text.splitlines()))[-1])
            assert "input-required" in last.lower().replace("_", "-")
        assert server.process.wait(60) == 0

    logged = server.output.partition("Serving")[2].splitlines()[1:]
    lines = [json.loads(line) for line in logged]
    assert {line["level"] for line in lines} == {"debug", "info"}
    assert "trip.request: finished, by bot" in [
        line["message"] for line in lines if line.get("case") == task["id"]
    ]
    assert token not in server.output
