"""Webhooks, on a stand-in network that opens no socket."""

import json
import queue
import uuid

import httpx
import pytest
from a2a.compat.v0_3.types import Task as OldTask
from a2a.types import a2a_pb2 as pb
from google.protobuf.json_format import ParseDict
from starlette.testclient import TestClient

from stepsign import create_app
from stepsign.auth import accounts
from stepsign.engine.webhooks import MAX_ATTEMPTS, MAX_WEBHOOKS
from stepsign.store.tables.system import outbox
from tests.outbound.fakes import Internet
from tests.protocols.a2a.trip import trip
from tests.protocols.a2a.wire import PROCEED, REST, RPC, TRIP, Wire, fault, results, sign, state

URL = "https://shop.test/secret-path"
METHODS = {
    "set": ("CreateTaskPushNotificationConfig", "POST"),
    "get": ("GetTaskPushNotificationConfig", "GET"),
    "list": ("ListTaskPushNotificationConfigs", "GET"),
    "delete": ("DeleteTaskPushNotificationConfig", "DELETE"),
}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return create_app(trip, db=tmp_path_factory.mktemp("push") / "test.db")


@pytest.fixture(scope="module")
def http(app):
    with TestClient(app) as client:
        yield client


class Receiver(Internet):
    """Answers 503 while `failures` are left."""

    def __init__(self, engine, http):
        super().__init__(self._take, {"inner.test": ["10.0.0.5"]})
        self.engine, self.http, self.failures, self.taken = engine, http, 0, queue.Queue()

    def _take(self, request):
        if self.failures:
            self.failures -= 1
            return httpx.Response(503)
        self.taken.put(request)
        return httpx.Response(204)

    def settle(self):
        """Skips each backoff until the outbox is empty, and gives the tasks that were taken."""
        while self._count("outbox"):
            with self.engine.store.writing() as connection:
                waiting = outbox.update().filter_by(lease="")
                connection.execute(waiting.values(due_at=self.engine.clock()))
            self.http.portal.call(self.engine.worker.drain)
        bodies = [json.loads(self.taken.get().content) for _ in range(self.taken.qsize())]
        return [body.get("task", body) for body in bodies]

    def _count(self, table):
        with self.engine.store.writing() as connection:
            return connection.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar()


@pytest.fixture(autouse=True)
def receiver(app, http):
    engine, _ = app.open()
    receiver = Receiver(engine, http)
    engine.outbound.http = receiver.client()
    yield receiver
    receiver.settle()


def call(agent, verb, task, **fields):
    name, method = METHODS[verb]
    params = {"taskId": task["id"], **fields}
    if agent.binding == "rest":
        url = f"{REST}/tasks/{task['id']}/pushNotificationConfigs"
        url += f"/{fields.pop('id')}" if verb in ("get", "delete") else ""
        payload = {"json" if verb == "set" else "params": fields}
        return agent.http.request(method, url, headers=agent.headers, **payload)
    if agent.binding == "0.3":
        name = f"tasks/pushNotificationConfig/{verb}"
        params = {"taskId": task["id"], "pushNotificationConfig": fields}
        if verb != "set":
            params = {"id": task["id"], "pushNotificationConfigId": fields.get("id")}
    body = {"jsonrpc": "2.0", "id": 1, "method": name, "params": params}
    return agent.http.post(RPC, json=body, headers=agent.headers)


def result(agent, verb, task, **fields):
    reply = call(agent, verb, task, **fields).json()
    assert "error" not in reply, reply
    return reply.get("result", reply)


def listed(agent, task):
    found = result(agent, "list", task)
    if agent.binding == "0.3":
        return [each["pushNotificationConfig"]["id"] for each in found]
    return [each["id"] for each in found.get("configs", [])]


def inline(agent, **config):
    key = "pushNotificationConfig" if agent.binding == "0.3" else "taskPushNotificationConfig"
    return {key: config}


def test_a_config_is_set_read_replaced_and_deleted_by_its_owner_alone(agent, http, token, receiver):
    task, colleague = agent.send(TRIP), Wire(http, token("agent", "clerk"), agent.binding)
    result(agent, "set", task, id="a", url="https://other.test")
    made = result(agent, "set", task, id="a", url=URL, token="t")
    assert URL in json.dumps(made)
    result(colleague, "delete", task, id="a")
    assert fault(call(colleague, "get", task, id="a")) == "TASK_NOT_FOUND"
    assert (listed(agent, task), listed(colleague, task)) == (["a"], [])
    assert result(agent, "get", task, id="a") == made
    stranger = Wire(http, token("agent"), agent.binding)
    assert fault(call(stranger, "set", task, url=URL)) == "TASK_NOT_FOUND"
    for _ in range(2):
        result(agent, "delete", task, id="a")
    agent.send(PROCEED, taskId=task["id"])
    assert (listed(agent, task), receiver.settle()) == ([], [])


def test_each_change_arrives_in_order_as_it_was_despite_failures(agent, http, token, receiver):
    manager, old = token("person", "manager"), agent.binding == "0.3"
    scheme = {"schemes": ["Bearer"]} if old else {"scheme": "Bearer"}
    config = inline(agent, url=URL, token="t-1", authentication=scheme | {"credentials": "c-1"})
    receiver.failures, opening = 3, agent.message(TRIP)
    for _ in range(2):
        opened = agent.result("send", message=opening, configuration=config)
    agent.send({"nonsense": 1}, taskId=opened["id"])
    proceed = agent.message(PROCEED, taskId=opened["id"])
    held = agent.result("send", message=proceed, configuration=config)
    sign(http, manager, held).raise_for_status()
    signed = agent.get(held)
    canceled = agent.result("cancel", id=held["id"])
    assert receiver.settle() == [opened, held, signed, canceled]
    assert (state(held), list(results(signed))) == ("auth-required", ["request", "cost"])
    sent = receiver.requests[-1]
    assert sent.headers["x-a2a-notification-token"] == "t-1"
    assert sent.headers["authorization"] == "Bearer c-1"
    if old:
        assert OldTask.model_validate_json(sent.content).id == held["id"]
    else:
        assert ParseDict(json.loads(sent.content), pb.StreamResponse()).task.id == held["id"]


@pytest.mark.parametrize(
    "config",
    [
        {"url": "http://inner.test"},
        {"url": "file:///hook"},
        {"url": URL, "token": "a\r\nX: b"},
        {"url": URL, "id": "a/b"},
    ],
)
def test_a_bad_config_is_refused_and_its_message_is_not_taken(agent, config):
    task = agent.send(TRIP)
    refused = call(agent, "set", task, **config)
    assert fault(refused) == "INVALID_PARAMS"
    assert refused.json()["error"]["message"].startswith(list(config)[-1])
    message = agent.message(PROCEED, taskId=task["id"])
    refused = agent.call("send", message=message, configuration=inline(agent, **config))
    assert (fault(refused), agent.get(task)) == ("INVALID_PARAMS", task)


def test_configs_are_limited_and_paged(http, token):
    agent = Wire(http, token("agent"))
    task = agent.send(TRIP)
    for number in [*range(MAX_WEBHOOKS), 0]:
        result(agent, "set", task, url=f"{URL}/{number}")
    assert fault(call(agent, "set", task, url=URL)) == "INVALID_PARAMS"
    first = result(agent, "list", task, pageSize=6)
    rest = result(agent, "list", task, pageToken=first["nextPageToken"])
    assert [each["id"] for each in first["configs"] + rest["configs"]] == listed(agent, task)
    assert len(rest["configs"]) == MAX_WEBHOOKS - 6


def test_a_dead_webhook_is_given_up_and_its_secrets_are_not_logged(http, token, receiver, caplog):
    agent = Wire(http, token("agent", "clerk"))
    receiver.failures = MAX_ATTEMPTS
    config = inline(agent, url=URL, token="secret-token")
    caplog.set_level("INFO")
    task = agent.result("send", message=agent.message(TRIP), configuration=config)
    held = agent.send(PROCEED, taskId=task["id"])
    assert receiver.settle() == [held]
    assert "gave up" in caplog.text
    assert "secret-" not in caplog.text


@pytest.mark.parametrize("loss", ["revoked", "role", "address"])
def test_nothing_is_sent_once_it_is_no_longer_allowed(http, token, receiver, loss):
    engine, name = receiver.engine, uuid.uuid4().hex
    with engine.store.writing() as connection:
        key = accounts.add_caller(connection, name, "agent", ["clerk"], engine.clock())
    opener = Wire(http, token("agent", "clerk"))
    task = opener.send(TRIP)
    result(Wire(http, key), "set", task, url=URL)
    with engine.store.writing() as connection:
        if loss == "revoked":
            accounts.revoke(connection, name, "agent")
        elif loss == "role":
            accounts.set_roles(connection, name, "agent", [])
        else:
            receiver.names["shop.test"] = ["10.0.0.5"]
    opener.send(PROCEED, taskId=task["id"])
    assert (receiver.settle(), receiver.requests) == ([], [])
