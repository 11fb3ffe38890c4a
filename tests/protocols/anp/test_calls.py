"""The descriptions and the JSON-RPC route, in process."""

import json
import uuid
from dataclasses import replace

import jsonschema
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from stepsign import Process, create_app
from stepsign.auth.accounts import add_caller
from stepsign.auth.did import did_key
from stepsign.core.errors import Unavailable
from stepsign.http.body import MAX_BODY
from stepsign.protocols.operations import OPERATIONS
from tests.protocols.a2a.trip import Trip, trip

URL = "http://127.0.0.1:10002"
REQUEST = {"city": "台北", "nights": 2, "per_night": "80 EUR"}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    other = Process("other")
    other.ask("request", Trip)
    return create_app(trip, other, db=tmp_path_factory.mktemp("anp") / "test.db")


@pytest.fixture(scope="module")
def http(app):
    with TestClient(app, URL, client=("127.0.0.1", 1)) as client:
        yield client


class Agent:
    def __init__(self, app, http, *roles):
        engine, _ = app.open()
        with engine.store.writing() as connection:
            token = add_caller(connection, uuid.uuid4().hex, "agent", roles, engine.clock())
        self.http, self.headers = http, {"Authorization": f"Bearer {token}"}

    def post(self, body, at="trip"):
        content = body if isinstance(body, bytes) else json.dumps(body)
        return self.http.post(f"/agents/{at}/anp", content=content, headers=self.headers)

    def __call__(self, method, at="trip", **params):
        reply = self.post({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}, at)
        assert (reply.status_code, reply.json()["id"]) == (200, 7)
        return reply.json().get("result") or reply.json()["error"]


@pytest.fixture
def agent(app, http):
    return Agent(app, http, "clerk")


def test_the_list_leads_to_each_description_with_no_token(app, http):
    page = http.get("/.well-known/agent-descriptions").json()
    assert page["@type"] == "CollectionPage"
    assert page["url"] == f"{URL}/.well-known/agent-descriptions"
    found = [http.get(item["@id"]).json() for item in page["items"]]
    assert [each["url"] for each in found] == [
        f"{URL}/agents/{name}/ad.json" for name in ("trip", "other")
    ]
    assert [each["interfaces"][0]["humanAuthorization"] for each in found] == [True, False]
    assert "cost (manager)" in found[0]["interfaces"][0]["description"]
    for each in found:
        assert each["did"] == did_key(app.open()[0].key.public_key())
        assert each["security"] in each["securityDefinitions"]
        assert http.get(each["Infomations"][0]["url"]).json()["name"] == each["name"]


def test_a_mounted_app_describes_itself_at_the_base_url_of_its_card(app, http):
    outer = TestClient(Starlette(routes=[Mount("/buying", app)]), "https://mill.example")
    root = "https://mill.example/buying/agents/trip"
    described = outer.get(f"{root}/ad.json").json()
    assert outer.get(f"{root}/.well-known/agent.json").json()["url"] == f"{root}/a2a"
    assert described["interfaces"][0]["content"]["servers"][0]["url"] == f"{root}/anp"
    assert described["did"].startswith("did:wba:mill.example:buying:")


def test_the_interface_describes_what_is_taken_and_given(http, agent):
    interface = http.get("/agents/trip/ad.json").json()["interfaces"][0]["content"]
    methods = {method["name"]: method for method in interface["methods"]}
    assert methods.keys() == OPERATIONS.keys() - {"list_records", "get_report"}
    assert [p["name"] for p in methods["answer_step"]["params"][:2]] == ["case_id", "answer"]
    params = {param["name"]: param["schema"] for param in methods["start_case"]["params"]}
    assert "process" not in params
    jsonschema.validate(answer := REQUEST | {"step": "request"}, params["answer"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"step": "request"}, params["answer"])
    case = agent("start_case", answer=answer)
    jsonschema.validate(case, methods["start_case"]["result"]["schema"])


def test_a_case_moves_one_step_a_call_until_a_person_must_sign(agent):
    case = agent("start_case", answer=REQUEST | {"nights": "many"}, key="k")
    assert [error["field"] for error in case["errors"]] == ["nights"]
    named = {"case_id": case["case_id"]}
    for _ in range(2):
        case = agent("answer_step", **named, answer=REQUEST, key="once")
        assert [part["step"]["name"] for part in case["open"]] == ["cost"]
    case = agent("answer_step", **named, answer={"proceed": True})
    assert case["state"] == "auth-required"
    assert case["open"][0]["url"].startswith(URL)
    assert agent("get_case", **named)["results"]["request"]["city"] == "台北"
    assert agent("cancel_case", **named)["state"] == "canceled"
    assert agent("cancel_case", **named, reason="again")["errors"]


def test_the_route_gives_the_process(app, http):
    agent = Agent(app, http)
    ours = agent("start_case", process="trip")["case_id"]
    other = agent("start_case", at="other")["case_id"]
    assert [case["case_id"] for case in agent("list_cases")["cases"]] == [ours]
    assert agent("count_cases") == {"count": 1}
    assert [each["name"] for each in agent("list_processes")["processes"]] == ["trip"]
    assert agent("start_case", process="other")["code"] == -32602
    assert "/agents/other/anp" in agent("cancel_case", case_id=other)["message"]
    assert agent("get_case", at="other", case_id=other)["state"] == "input-required"
    stranger = Agent(app, http)
    assert {stranger("get_case", case_id=each)["code"] for each in (ours, other)} == {-32001}


CALL = {"jsonrpc": "2.0", "id": "a", "method": "get_case"}


@pytest.mark.parametrize(
    ("body", "code", "said"),
    [
        (b"{", -32700, "not valid JSON"),
        (b"[" * 99 + b"]" * 99, -32600, "nested"),
        ([CALL], -32600, "batch"),
        ({"id": 1, "method": "get_case"}, -32600, "jsonrpc"),
        (CALL | {"id": {}}, -32600, "id:"),
        (CALL | {"params": {"case_id": "\0"}}, -32600, "NUL"),
        (CALL | {"method": "sign"}, -32601, "answer_step"),
        (CALL, -32602, "case_id"),
        (CALL | {"params": ["x"]}, -32602, "by name"),
        (CALL | {"params": {"case_id": []}}, -32602, "case_id"),
        (CALL | {"method": "list_cases", "params": {"process": []}}, -32602, "process"),
    ],
)
def test_a_bad_call_gets_a_json_rpc_error(agent, body, code, said):
    reply = agent.post(body).json()
    assert reply["error"]["code"] == code
    assert said in reply["error"]["message"]
    assert reply["id"] == ("a" if code in (-32601, -32602) else None)


def test_a_notification_runs_and_gets_no_reply(app, http):
    agent = Agent(app, http)
    reply = agent.post({"jsonrpc": "2.0", "method": "start_case"})
    assert (reply.status_code, reply.content) == (204, b"")
    assert agent("count_cases") == {"count": 1}


def test_http_tells_of_a_missing_token_and_of_a_body_past_the_limit(http, agent):
    reply = http.post("/agents/trip/anp", json=CALL)
    assert (reply.status_code, reply.json()["error"]["code"]) == (401, -32000)
    assert "www-authenticate" in reply.headers
    assert agent.post(b" " * (MAX_BODY + 1)).status_code == 413


@pytest.mark.parametrize(("fault", "status"), [(KeyError("secret"), 200), (Unavailable(), 503)])
def test_a_failure_inside_stays_inside(agent, monkeypatch, fault, status):
    async def fail(*_):
        raise fault

    monkeypatch.setitem(OPERATIONS, "count_cases", replace(OPERATIONS["count_cases"], run=fail))
    reply = agent.post(CALL | {"method": "count_cases"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, -32603)
    assert "secret" not in reply.text
