import json
import sqlite3
import subprocess
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import httpx
import pytest

from benchmarks.scaling.calling import Client
from stepsign.processes.travel import sandbox, travel
from stepsign.testing import Harness
from tests.engine.delegation.parts import GO, buyer, listener, settle, start
from tests.paths import ROOT
from tests.processes.travel.trips import TRIP
from tests.servers import Server

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("remote"), HERE / "maker.py", "travel.flight") as server:
        server.token, server.boss = server.add_agent("peer"), server.add_user("boss", "manager")
        yield server


@pytest.fixture
def relay(remote):
    """Stands before the server. It loses the replies to the next `lose` messages."""

    def respond(request):
        sent = httpx.request(
            request.command,
            remote.url + request.path,
            content=request.body,
            headers={name: v for name, v in request.headers.items() if name.lower() != "host"},
            trust_env=False,
            verify=False,
        )
        if request.rpc.get("method") == "SendMessage" and server.lose and server.lose.pop(0):
            return None
        body = sent.content.replace(remote.url.encode(), server.url.encode())
        return sent.status_code, server.forge(body), {}

    with listener(respond) as server:
        server.lose, server.forge = [], lambda body: body
        server.agents = {
            name: {"url": f"{server.url}/agents/{name}", "token": remote.token}
            for name in ("maker", "flight")
        }
        yield server


def rows(remote, query, *values):
    with closing(sqlite3.connect(remote.db)) as db:
        db.row_factory = sqlite3.Row
        return db.execute(query, values).fetchall()


def tasks_for(remote, item):
    query = "SELECT id, state FROM cases JOIN maker_job ON id = case_id WHERE item = ?"
    return [tuple(row) for row in rows(remote, query, item)]


@pytest.mark.parametrize("lossy", [False, True])
def test_questions_go_up_and_a_signature_is_awaited_across_a_restart(
    remote, relay, tmp_path, lossy
):
    relay.lose = [lossy, False, False, lossy, lossy]
    settings, item = {"agents": relay.agents, "db": tmp_path / "ours.db"}, f"bolt {lossy}"
    with Harness(buyer, **settings) as harness:
        agent, reply = start(harness, item)
        case = reply.case_id
        assert "millimetres" in settle(harness, agent, reply).text
        reply = settle(harness, agent, agent.send(case, {"answer": '{"millimetres": "wide"}'}))
        assert "(invalid)" in reply.text
        reply = settle(harness, agent, agent.send(case, {"answer": {"millimetres": 8}}))
        assert "finish" in reply.text
        agent.send(case, {"answer": {"text": "鍍鋅"}})
        harness.advance(timedelta(seconds=5))
        assert "waits for a person" in agent.get(case).open[0]["progress"]
    [(task, state)] = tasks_for(remote, item)
    assert state == "auth-required"
    with httpx.Client(headers={"authorization": f"Bearer {remote.boss}"}, trust_env=False) as http:
        seen = http.get(f"{remote.url}/agents/maker/rest/tasks/{task}").json()
        digest = seen["status"]["message"]["parts"][1]["data"]["digest"]
        verdict = {"step": "finish", "digest": digest, "decision": "approve"}
        http.post(f"{remote.url}/api/cases/{task}/signatures", json=verdict).raise_for_status()
    with Harness(buyer, **settings) as harness:
        harness.advance(timedelta(hours=1))
        done = harness.agent("reader", "auditor").get(case)
        assert done.results["work"] == {"task_id": task, "text": "鍍鋅"}
        assert remote.token not in json.dumps(harness.sql("SELECT payload FROM ledger"))
    sent = [r.rpc["params"]["message"] for r in relay.seen if r.rpc.get("method") == "SendMessage"]
    assert sum("taskId" in message for message in sent) == 3


def test_a_question_is_withdrawn_once_someone_else_has_answered_or_finished_the_task(remote, relay):
    with Harness(buyer, agents=relay.agents) as harness:
        agent, reply = start(harness, "washer")
        assert "millimetres" in settle(harness, agent, reply).text
        harness.advance(timedelta(minutes=5))
        assert agent.get(reply.case_id).state == "input-required"
        [(task, _)] = tasks_for(remote, "washer")
        Client(remote.port, remote.token).send("maker", {"millimetres": 8}, task)
        harness.advance(timedelta(minutes=1))
        assert "finish" in agent.get(reply.case_id).text
        Client(remote.port, remote.token).send("maker", {"text": "zinc"}, task)
        boss = Client(remote.port, remote.boss)
        (held,) = json.loads(boss.call(f"/api/cases/{task}"))["open"]
        verdict = {"step": "finish", "digest": held["digest"], "decision": "approve"}
        boss.call(f"/api/cases/{task}/signatures", json.dumps(verdict))
        harness.advance(timedelta(minutes=1))
        assert agent.get(reply.case_id).results["work"] == {"task_id": task, "text": "zinc"}
        assert not harness.sql("SELECT 1 FROM outbox")


@pytest.mark.parametrize("lost", [False, True])
def test_a_cancel_is_passed_down(remote, relay, lost):
    relay.lose = [lost]
    with Harness(buyer, agents=relay.agents) as harness:
        agent, reply = start(harness, f"nut {lost}")
        assert agent.cancel(reply.case_id).state == "canceled"
        harness.advance(timedelta(seconds=5))
    assert [state for _, state in tasks_for(remote, f"nut {lost}")] == ["canceled"]
    assert sum(r.rpc.get("method") == "SendMessage" for r in relay.seen) == 1


@pytest.mark.more
def test_an_agent_of_0_3_alone():
    python = ROOT / ".venv-a2a-0.3" / "bin" / "python"
    if not python.exists():
        pytest.skip("a2a-sdk 0.3 is not installed. Run: make old-clients")
    with subprocess.Popen([python, HERE / "old_agent.py"], stdout=subprocess.PIPE) as old:
        try:
            url = old.stdout.readline().decode().strip()
            with Harness(buyer, agents={"maker": {"url": url}}) as harness:
                agent, reply = start(harness)
                for colour in ("red", "blue"):
                    assert "Which colour?" in settle(harness, agent, reply).text
                    reply = agent.send(reply.case_id, {"answer": colour})
                assert settle(harness, agent, reply).results["work"]["text"] == "red and blue"
        finally:
            old.kill()


def test_a_remote_specialist_books_what_was_shown_once_and_cancels(remote, relay):
    def held():
        return [(b.reference, b.status, b.calls) for b in sandbox.bookings(rows(remote, ledger))]

    ledger = sandbox.LEDGER_SQL
    with Harness(travel, agents=relay.agents, travel={"remote": {"flight": "flight"}}) as harness:
        agent = harness.agent("bot")
        gate = agent.open(TRIP)
        case, shown = gate.case_id, gate.open[0]["preview"]["offers"][1]
        choice = {"offer": shown["offer"], **GO}

        relay.forge = lambda body: body.replace(shown["price"].encode(), b"999.00 USD")
        reply = settle(harness, agent, agent.send(case, choice))
        assert "as it was shown" in reply.errors[0].message and not held()

        relay.forge = lambda body: body
        agent.send(case, {"send_back": "trip", "comment": "Look again."})
        agent.send(case, TRIP)
        relay.lose = [True, False, True]
        booked = settle(harness, agent, agent.send(case, choice)).results["flight"]
        assert booked.items() >= shown.items() and booked["provider"] == "flight/sandbox"
        assert held() == [(booked["reference"], "booked", 1)]

        agent.cancel(case)
        assert held() == [(booked["reference"], "canceled", 1)]
    assert {
        r["state"] for r in rows(remote, "SELECT state FROM cases WHERE process = 'flight'")
    } == {"canceled"}
