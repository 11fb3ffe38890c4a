"""A decision that arrives twice gets the first one's answer, and counts once."""

import httpx
import pytest
from typer.testing import CliRunner

from stepsign.cli import app
from tests.protocols.a2a import trip
from tests.protocols.a2a.wire import PROCEED, TRIP, Wire, sign
from tests.servers import Server

DECISIONS = pytest.mark.parametrize(
    ("decision", "flags", "kind", "ends"),
    [
        ({"decision": "approve"}, [], "signed", "input-required, at receipt"),
        ({"decision": "reject", "comment": "No."}, ["--reject"], "rejected", "rejected"),
        (
            {"decision": "send_back", "to": "request", "comment": "No."},
            ["--send-back", "request"],
            "sent_back",
            "input-required, at request",
        ),
    ],
    ids=["approve", "reject", "send_back"],
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("resending"), trip.__file__) as server:
        added = CliRunner().invoke(
            app, ["user", "add", "boss", "--role", "manager", "--db", str(server.db)]
        )
        server.manager, server.clerk = added.stdout.strip(), server.add_agent("bot", "clerk")
        yield server


@pytest.fixture
def http(server):
    headers = {"Authorization": f"Bearer {server.manager}"}
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def task(server, http):
    agent = Wire(http, server.clerk)
    return agent.send(PROCEED, taskId=agent.send(TRIP)["id"])


@DECISIONS
def test_over_the_json_api(server, http, task, decision, flags, kind, ends):
    first, again = (sign(http, server.manager, task, **decision) for _ in range(2))
    assert (first.status_code, again.status_code) == (200, 200)
    assert again.json() == first.json()
    ledger = http.get(f"/api/cases/{task['id']}").json()["ledger"]
    assert ledger == first.json()["ledger"]
    assert [entry["kind"] for entry in ledger].count(kind) == 1


@DECISIONS
def test_with_stepsign_sign(server, http, task, monkeypatch, decision, flags, kind, ends):
    """The first decision arrives while the command waits for its user to confirm."""
    first = []
    monkeypatch.setattr(
        "typer.confirm", lambda *_, **__: first.append(sign(http, server.manager, task, **decision))
    )
    given = ["--url", server.url, "--token", server.manager, "--comment", "No.", *flags]
    again = CliRunner().invoke(app, ["sign", task["id"], *given], catch_exceptions=False)
    assert again.stdout.endswith(f"Taken. The case is {ends}.\n")
    ledger = http.get(f"/api/cases/{task['id']}").json()["ledger"]
    assert ledger == first[0].json()["ledger"]
    assert [entry["kind"] for entry in ledger].count(kind) == 1
