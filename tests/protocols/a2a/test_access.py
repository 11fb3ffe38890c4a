from urllib.parse import urlsplit

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from stepsign import create_app
from tests.protocols.a2a.trip import trip
from tests.protocols.a2a.wire import PROCEED, RPC, TRIP, Wire, codes, fault, part, sign, state

CARD = "/.well-known/agent-card.json"
LOCAL, REMOTE = ("127.0.0.1", 5), ("192.0.2.9", 5)  # only labels: nothing leaves the process


def test_one_card_at_every_path_with_no_token(http):
    card = http.get(CARD).json()
    for root in ("", "/agents/trip"):
        for name in ("agent-card.json", "agent.json"):
            assert http.get(f"{root}/.well-known/{name}").json() == card
    assert card["url"] == f"http://testserver{RPC}"
    assert "bearer" in card["securitySchemes"]
    assert all(word in card["description"] for word in ("trigger", "action", '{"proceed": true}'))
    assert http.get(f"/agents/other{CARD}").json()["skills"][0]["id"] == "other"


@pytest.mark.parametrize(
    ("client", "host", "reached"),
    [
        (LOCAL, "localhost:8000", "localhost:8000"),
        (LOCAL, "[::1]:8000", "[::1]:8000"),
        (REMOTE, "Mill.example:8443", "mill.example:8443"),
        (REMOTE, "localhost:8000", "192.0.2.1:81"),
        (REMOTE, "0.0.0.0:8000", "192.0.2.1:81"),
        (REMOTE, "mill.example/x?", "192.0.2.1:81"),
        (REMOTE, "me@mill.example", "192.0.2.1:81"),
        (REMOTE, "mill.example:99999", "192.0.2.1:81"),
        (REMOTE, "[:::]", "192.0.2.1:81"),
    ],
)
def test_the_cards_url_is_one_that_the_caller_reaches(app, http, client, host, reached):
    card = TestClient(app, "http://192.0.2.1:81", client=client).get(CARD, headers={"Host": host})
    assert card.json()["url"] == f"http://{reached}{RPC}"


def test_the_public_url_wins(db):
    with TestClient(create_app(trip, db=db, public_url="https://mill.example/buy/")) as http:
        assert http.get(CARD).json()["url"] == f"https://mill.example/buy{RPC}"


def test_a_mounted_app_gives_its_own_path(app, http):
    outer = TestClient(Starlette(routes=[Mount("/buy", app)]))
    assert outer.get(f"/buy{CARD}").json()["url"] == f"http://testserver/buy{RPC}"


@pytest.mark.parametrize("binding", ["1.0", "0.3", "rest"])
@pytest.mark.parametrize("secret", [None, "wrong"])
def test_a_call_needs_a_token(http, binding, secret):
    wire = Wire(http, secret, binding)
    response = wire.call("send", message=wire.message(TRIP))
    assert response.status_code == 401
    scheme, url, _ = response.headers["www-authenticate"].split('"')
    assert scheme == "Bearer resource_metadata="
    named = http.get(url, headers={"Host": "localhost"}).json()["resource"]
    assert urlsplit(named).path == response.url.path


def test_anothers_case_looks_like_no_case(agent, http, token):
    task, stranger = agent.send(TRIP), Wire(http, token("agent"), agent.binding)
    for verb in ("get", "cancel", "subscribe"):
        hidden = stranger.call(verb, id=task["id"])
        assert fault(hidden) == "TASK_NOT_FOUND"
        assert hidden.text == stranger.call(verb, id="nothing").text
    for verb in ("send", "stream"):
        message = stranger.message(PROCEED, taskId=task["id"])
        assert fault(stranger.call(verb, message=message)) == "TASK_NOT_FOUND"
    auditor = Wire(http, token("person", "auditor"), agent.binding)
    assert codes(auditor.send(PROCEED, taskId=task["id"])) == [("step", "forbidden")]
    assert fault(auditor.call("cancel", id=task["id"])) == "TASK_NOT_CANCELABLE"
    assert agent.get(task)["artifacts"] == task["artifacts"]


def test_the_statuses_of_the_signatures_route(http, token):
    opener, manager = token("person", "clerk", "manager"), token("person", "manager")
    wire = Wire(http, opener)
    task = wire.send(PROCEED, taskId=wire.send(TRIP)["id"])
    for status, secret, changes in [
        (401, "wrong", {}),
        (403, opener, {}),
        (403, token("agent", "manager"), {}),
        (403, token("person", "auditor"), {}),
        (404, token("person"), {}),
        (409, manager, {"digest": "0" * 64}),
        (400, manager, {"decision": "maybe"}),
        (400, manager, {"decision": "send_back", "to": "nowhere", "comment": "Again"}),
    ]:
        assert sign(http, secret, task, **changes).status_code == status
        assert part(wire.get(task)) == part(task)
    assert sign(http, manager, task, decision="reject", comment="Too dear").status_code == 200
    assert state(wire.get(task)) == "rejected"


def test_open_lets_local_programs_work_and_never_sign(db):
    app = create_app(trip, db=db, open=True)
    with TestClient(app, "http://127.0.0.1", client=LOCAL) as http:
        wire = Wire(http, None)
        task = wire.send(PROCEED, taskId=wire.send(TRIP)["id"])
        verdict = {"step": "cost", "digest": part(task)["digest"], "decision": "approve"}
        url = f"/api/cases/{task['id']}"
        assert http.post(f"{url}/signatures", json=verdict).status_code == 403
        assert "securitySchemes" not in http.get(CARD).json()
        for header in ("Origin", "Host", "Authorization"):
            assert http.get(url, headers={header: "mill.example"}).status_code == 401
        assert TestClient(app, "http://127.0.0.1", client=REMOTE).get(url).status_code == 401
