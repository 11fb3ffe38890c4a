"""A2A written out by hand, so that a test sees exactly what is on the wire."""

import base64
import json
import uuid

RPC, REST = "/agents/trip/a2a", "/agents/trip/rest"
TRIP = {"step": "request", "city": "高雄", "nights": 3, "per_night": "80.10 EUR"}
PROCEED = {"proceed": True}
ERRORS = {
    -32700: "JSON_PARSE",
    -32600: "INVALID_REQUEST",
    -32601: "METHOD_NOT_FOUND",
    -32602: "INVALID_PARAMS",
    -32603: "INTERNAL_ERROR",
    -32001: "TASK_NOT_FOUND",
    -32002: "TASK_NOT_CANCELABLE",
    -32003: "PUSH_NOTIFICATION_NOT_SUPPORTED",
    -32004: "UNSUPPORTED_OPERATION",
    -32009: "VERSION_NOT_SUPPORTED",
}
METHODS = {
    "send": ("SendMessage", "message/send", "POST", "/message:send"),
    "stream": ("SendStreamingMessage", "message/stream", "POST", "/message:stream"),
    "get": ("GetTask", "tasks/get", "GET", "/tasks/{id}"),
    "list": ("ListTasks", None, "GET", "/tasks"),
    "cancel": ("CancelTask", "tasks/cancel", "POST", "/tasks/{id}:cancel"),
    "subscribe": ("SubscribeToTask", "tasks/resubscribe", "POST", "/tasks/{id}:subscribe"),
}


class Wire:
    """One caller, on one binding: "1.0", "0.3" or "rest"."""

    def __init__(self, http, token, binding="1.0"):
        self.http, self.binding = http, binding
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        if binding != "0.3":
            self.headers["A2A-Version"] = "1.0"

    def request(self, verb, params):
        new, old, method, path = METHODS[verb]
        if self.binding != "rest":
            name = old if self.binding == "0.3" else new
            body = {"jsonrpc": "2.0", "id": 7, "method": name, "params": params}
            return self.http.build_request("POST", RPC, json=body, headers=self.headers)
        rest = {name: value for name, value in params.items() if name != "id"}
        payload = {"params": rest} if method == "GET" else {"json": rest}
        url = REST + path.format(id=params.get("id"))
        return self.http.build_request(method, url, headers=self.headers, **payload)

    def call(self, verb, **params):
        return self.http.send(self.request(verb, params))

    def post(self, content):
        url = f"{REST}/message:send" if self.binding == "rest" else RPC
        return self.http.post(url, content=content, headers=self.headers)

    def result(self, verb, **params):
        reply = self.call(verb, **params).json()
        assert "error" not in reply, reply
        return unwrapped(reply)

    def send(self, *contents, **fields):
        return self.result("send", message=self.message(*contents, **fields))

    def get(self, task):
        return self.result("get", id=task["id"])

    def message(self, *contents, **fields):
        """Each content is text, data, or a file as (name, bytes)."""
        role = "user" if self.binding == "0.3" else "ROLE_USER"
        parts = [self._part(content) for content in contents]
        return {"messageId": str(uuid.uuid4()), "role": role, "parts": parts} | fields

    def _part(self, content):
        old = self.binding == "0.3"
        if isinstance(content, tuple):
            name, raw = content[0], base64.b64encode(content[1]).decode()
            file = {"name": name, "bytes": raw}
            return {"kind": "file", "file": file} if old else {"filename": name, "raw": raw}
        kind = "text" if isinstance(content, str) else "data"
        return {kind: content} | ({"kind": kind} if old else {})


def unwrapped(reply):
    result = reply.get("result", reply)
    return next(iter(result.values())) if len(result) == 1 else result


def events(lines):
    return (json.loads(line[5:]) for line in lines if line.startswith("data:"))


def fault(response):
    """The name of the protocol error in a response, or None."""
    streamed = "event-stream" in response.headers["content-type"]
    reply = next(events(response.text.splitlines())) if streamed else response.json()
    if not (error := reply.get("error")):
        return None
    return ERRORS.get(error["code"]) or error["details"][0]["reason"]


def state(task):
    return task["status"]["state"].removeprefix("TASK_STATE_").lower().replace("_", "-")


def part(reply):
    message = reply["status"]["message"] if "status" in reply else reply
    return message["parts"][1]["data"]


def codes(reply):
    return [(error["field"], error["code"]) for error in part(reply).get("errors", [])]


def results(task):
    return {each["name"]: each["parts"][0]["data"] for each in task.get("artifacts", [])}


def sign(http, token, task, **changes):
    verdict = {"step": "cost", "digest": part(task)["digest"], "decision": "approve"} | changes
    headers = {"Authorization": f"Bearer {token}"}
    return http.post(f"/api/cases/{task['id']}/signatures", json=verdict, headers=headers)
