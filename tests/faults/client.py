"""A caller that sends everything twice, and again until a server answers."""

import random
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.protocols.a2a import wire
from tests.scenario import Reply

PATIENCE_SECONDS = 240
ENDED, NOT_CANCELABLE = -32004, -32002


def patiently(what, pause=0.2):
    """Paces a loop, and fails it if it goes on too long."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(pause)
    raise AssertionError(f"Gave up waiting for {what}.")


class Client:
    """One order's caller. It adds to `counts`, which no other thread may share."""

    def __init__(self, http, urls, tokens, process, counts, seed):
        self._http, self._urls, self._tokens = http, urls, tokens
        self._path = f"/agents/{process}/a2a"
        self._random = random.Random(seed)
        self.counts = counts
        self.acknowledged = {}  # every result that any reply has shown, by case and step

    def send(self, case_id, answer, wait=True):
        first, second = map(self._reply, self._message(case_id, answer, "agent", wait))
        assert first.case_id == second.case_id, f"One message opened two cases: {answer}"
        # A send that waits for an effect reports how far the case has come by then.
        if case_id is None or "freight" not in self._path:
            assert first == second, f"A repeat got another reply:\n{first}\n{second}"
        return second

    def resolve(self, case_id, answer):
        """A late result may settle the doubt first, and end the case."""
        for each in self._message(case_id, answer, "admin"):
            if each.get("error", {}).get("code") != ENDED:
                self._reply(each)

    def get(self, case_id):
        body = _rpc("GetTask", id=case_id)
        return self._reply(self._deliver(self._any(), "agent", self._path, body).json())

    def cancel(self, case_id):
        for response in self._twice("agent", self._path, _rpc("CancelTask", id=case_id)):
            assert response.json().get("error", {}).get("code") in (None, NOT_CANCELABLE)

    def sign(self, role, case_id):
        path = f"/api/cases/{case_id}"
        (held,) = self._deliver(self._any(), role, path).raise_for_status().json()["open"]
        verdict = {"step": held["step"]["name"], "digest": held["digest"], "decision": "approve"}
        # On a busy machine, a server may run out of time to read a vendor's page.
        unread = [each for each in held["warnings"] if each["acknowledge"]]
        assert all("is unverified" in each["text"] for each in unread), unread
        verdict["acknowledge"] = [each["acknowledge"] for each in unread]
        self.counts.update(f"acknowledged: {each['text']}" for each in unread)
        for response in self._twice(role, f"{path}/signatures", verdict):
            assert response.status_code in (200, 409), response.text

    def send_once(self, url, case_id, answer):
        """Gives the response of that replica, whatever it is."""
        body = _send_message(case_id, answer, wait=False)
        return self._http.post(url + self._path, json=body, headers=self._headers("agent"))

    def _headers(self, who):
        return {"Authorization": f"Bearer {self._tokens[who]}", "A2A-Version": "1.0"}

    def _message(self, case_id, answer, who, wait=True):
        body = _send_message(case_id, answer, wait)
        return [response.json() for response in self._twice(who, self._path, body)]

    def _any(self):
        return self._random.randrange(len(self._urls))

    def _twice(self, *request):
        self.counts["messages, each sent twice"] += 1
        one = self._any()
        if self._random.random() < 0.5:
            return self._deliver(one, *request), self._deliver(one + 1, *request)
        with ThreadPoolExecutor(1) as beside:
            other = beside.submit(self._deliver, one + 1, *request)
            return self._deliver(one, *request), other.result()

    def _deliver(self, replica, who, path, body=None):
        headers = self._headers(who)
        for _ in patiently(f"an answer to {path} {body}"):
            for offset in range(len(self._urls)):
                url = self._urls[(replica + offset) % len(self._urls)] + path
                try:
                    response = self._http.request(
                        "POST" if body else "GET", url, json=body, headers=headers
                    )
                except httpx.ConnectError:
                    continue
                except (httpx.NetworkError, httpx.RemoteProtocolError):
                    self.counts["requests cut off"] += 1
                    continue
                # Any other error is the server's fault, and fails the run.
                if not is_retryable(response):
                    return response
                self.counts["retryable errors"] += 1
        return None

    def _reply(self, body):
        assert "error" not in body, body
        task = wire.unwrapped(body)
        parts = task["status"].get("message", {}).get("parts", [])
        opened = [part["data"] for part in parts if "step" in part.get("data", {})]
        reply = Reply.of(task["id"], wire.state(task), opened, wire.results(task))
        known = self.acknowledged.setdefault(reply.case_id, {})
        for step, result in reply.results.items():
            assert known.setdefault(step, result) == result, f"{step} changed in {reply}"
        return reply


def is_retryable(response):
    return response.status_code == 503 or '"retryable"' in response.text


def _send_message(case_id, answer, wait):
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"data": answer}]}
    message |= {"taskId": case_id} if case_id else {}
    return _rpc("SendMessage", message=message, configuration={"returnImmediately": not wait})


def _rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
