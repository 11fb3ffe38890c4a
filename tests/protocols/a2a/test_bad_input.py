import json
import re

import pytest

from tests.protocols.a2a.wire import PROCEED, REST, RPC, TRIP, Wire, codes, fault, results

INTERNAL = re.compile(
    r"Traceback|pydantic|parseError|Failed to parse|lf\.a2a|a2a\.v1|<class|object has no|"
    r"not iterable|unhashable|invalid literal|Proto|\w+Error\b|sqlite"
)
WRONG = [5, -1.5, True, "x", "", [], [5], [None], [[]], {}, {"x": 1}, None, 10**30]


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def mutations(value):
    """The value with each of its members in turn, at any depth, swapped for a wrong one."""
    yield from WRONG
    if isinstance(value, dict):
        for key, member in value.items():
            yield from (value | {key: other} for other in mutations(member))
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from ([*value[:index], other, *value[index + 1 :]] for other in mutations(member))


def faults_of_the_server(responses):
    return sorted(
        {
            response.text[:400]
            for response in responses
            if response.status_code >= 500
            or INTERNAL.search(response.text)
            or fault(response) == "INTERNAL_ERROR"
        }
    )


@pytest.mark.parametrize("body", [b"", b'{"a":', b"\xff\xfe\xfd", "{'高雄'}".encode("big5")])
def test_malformed_json(agent, body):
    assert fault(agent.post(body)) == (
        "INVALID_REQUEST" if agent.binding == "rest" else "JSON_PARSE"
    )


@pytest.mark.parametrize(
    "body",
    ["[]", "5", "null", "[" * 100_000, '{"a":NaN}', '{"a":1e999}', r'{"a":"\u0000"}', "9" * 5000],
    ids=lambda body: body[:12],
)
def test_json_that_is_no_request(agent, body):
    response = agent.post(body)
    assert fault(response) == "INVALID_REQUEST"
    assert not faults_of_the_server([response])


def test_a_body_over_ten_megabytes(agent):
    task = agent.send(TRIP)
    message = agent.message(PROCEED, "x" * 10 * 2**20, taskId=task["id"])
    for response in (agent.call("send", message=message), agent.post(iter([b" " * 2**20] * 11))):
        assert (response.status_code, fault(response)) == (413, "INVALID_REQUEST")
    assert agent.get(task) == task


def test_nesting_up_to_the_limit_is_judged_and_beyond_it_refused(agent):
    task = agent.send("Hello")
    envelope = 5 if agent.binding == "rest" else 6  # with the answer's own object
    deep = TRIP | {"city": nested(32 - envelope)}
    assert codes(agent.send(deep, taskId=task["id"])) == [("city", "invalid")]
    deeper = agent.message(TRIP | {"city": nested(33 - envelope)}, taskId=task["id"])
    assert fault(agent.call("send", message=deeper)) == "INVALID_REQUEST"
    for verb in ("send", "stream"):
        for depth in (31, 32):
            text = agent.message(json.dumps(TRIP | {"city": nested(depth)}), taskId=task["id"])
            response = agent.call(verb, message=text)
            assert fault(response) is None, response.text
            assert "Refused" in response.text
    assert results(agent.get(task)) == {}


def test_no_wrong_type_in_a_message_shows_the_servers_insides(agent):
    task = agent.send(TRIP)
    answer = {"step": "request", "round": 1}
    message = agent.message(answer, ("a.txt", b"1"), taskId=task["id"], metadata={})
    params = {"message": message, "configuration": {"historyLength": 1}}
    tried = [each for each in mutations(params) if isinstance(each, dict)]
    assert not faults_of_the_server([agent.call("send", **each) for each in tried])
    assert agent.get(task)["artifacts"] == task["artifacts"]


@pytest.mark.parametrize("binding", ["1.0", "0.3"])
def test_no_wrong_type_in_the_envelope_shows_the_servers_insides(http, token, binding):
    wire = Wire(http, token("agent"), binding)
    bodies = []
    for verb in ("get", "cancel", "subscribe"):
        params = {"id": "x", "historyLength": 1, "metadata": {}}
        bodies += [*mutations(json.loads(wire.request(verb, params).content)), {"params": {}}]
    responses = [wire.post(json.dumps(body)) for body in bodies]
    assert not faults_of_the_server(responses)
    assert all(map(fault, responses))


@pytest.mark.parametrize("binding", ["1.0", "rest"])
def test_no_wrong_filter_shows_the_servers_insides(http, token, binding):
    wire = Wire(http, token("agent"), binding)
    names = ["pageSize", "pageToken", "status", "statusTimestampAfter", "includeArtifacts"]
    values = [*WRONG, "00010101T000000.0+2359_x", "0001-01-01T00:00:00+23:00"]
    responses = [wire.call("list", **{name: value}) for name in names for value in values]
    assert not faults_of_the_server(responses)


def test_a_wrong_type_is_named(agent):
    response = agent.call("send", message=agent.message(TRIP, taskId=5))
    assert fault(response) == "INVALID_PARAMS"
    assert "message.taskId" in response.json()["error"]["message"]


def test_a_nul_in_a_url_is_refused(http, token):
    headers = Wire(http, token("agent")).headers
    for url in (f"{REST}/tasks/a%00", f"{REST}/tasks?contextId=%00", "/api/cases/a%00"):
        assert http.get(url, headers=headers).status_code == 400


@pytest.mark.parametrize(
    ("method", "version", "error"),
    [
        ("Dance", "1.0", "METHOD_NOT_FOUND"),
        ("GetTask", "9.0", "VERSION_NOT_SUPPORTED"),
        ("GetTask", None, "TASK_NOT_FOUND"),
        ("tasks/get", "1.0", "TASK_NOT_FOUND"),
        ("GetTaskPushNotificationConfig", "1.0", "TASK_NOT_FOUND"),
    ],
)
def test_methods_and_versions(http, token, method, version, error):
    headers = Wire(http, token("agent"), "0.3").headers | (
        {"A2A-Version": version} if version else {}
    )
    body = {"jsonrpc": "2.0", "id": "a", "method": method, "params": {"id": "x"}}
    response = http.post(f"{RPC}/", json=body, headers=headers)
    assert (fault(response), response.json()["id"]) == (error, "a")


def test_a_fault_of_the_server_keeps_its_text_to_the_log(agent, app, monkeypatch, caplog):
    def broken(*_):
        raise RuntimeError("secret")

    monkeypatch.setattr(type(app.open()[0].commands), "send", broken)
    response = agent.call("send", message=agent.message(TRIP))
    assert fault(response) == "INTERNAL_ERROR"
    assert "secret" not in response.text
    assert "secret" in caplog.text
