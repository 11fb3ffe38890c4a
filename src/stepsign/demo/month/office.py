"""A real server whose clock can be set, and the agent and people who use it."""

import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from importlib import import_module
from typing import Any
from zoneinfo import ZoneInfo

import httpx

from stepsign.app import App
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json
from stepsign.demo.client import bearing
from stepsign.demo.subprocesses import AGENT, LOOPBACK, USER, add_callers
from stepsign.demo.threads import serving
from stepsign.processes import BESIDE_PROCUREMENT
from stepsign.settings.model import load_settings

ZONE = ZoneInfo("Asia/Taipei")
MANAGER, FINANCE = "sample manager", "sample treasurer"
REQUESTER, OWNER = "sample requester", "sample budget owner"
PEOPLE = {
    MANAGER: ["manager"],
    FINANCE: ["finance"],
    REQUESTER: [],
    OWNER: [],
    USER: ["buyer", "manager", "finance"],
}


class Clock:
    """It runs on from wherever it is set."""

    def __init__(self) -> None:
        self.ahead = timedelta()

    def __call__(self) -> datetime:
        return datetime.now(UTC) + self.ahead

    def set(self, day: date) -> None:
        self.ahead = datetime.combine(day, time(9), ZONE) - datetime.now(UTC)


class Office:
    def __init__(self, url: str, http: httpx.Client, tokens: dict[str, str], clock: Clock) -> None:
        self.url, self.clock, self._http, self._tokens = url, clock, http, tokens

    def request(self, by: str, path: str, body: Json | None = None) -> httpx.Response:
        headers = bearing(self._tokens[by])["headers"]
        reply = self._http.request("POST" if body else "GET", path, json=body, headers=headers)
        if reply.is_error:
            raise StepsignError(f"The demo left its script at {path}. {reply.text}")
        return reply

    def case(self, process: str = "procurement") -> "Case":
        return Case(self, process)

    def report(self, name: str, as_of: date) -> Json:
        return dict(self.request(FINANCE, f"/api/reports/procurement/{name}?as_of={as_of}").json())


@dataclass
class Case:
    """As an A2A client sees it. The first message opens it."""

    office: Office
    process: str
    id: str | None = None

    def __post_init__(self) -> None:
        self.state = ""
        self.part: Json = {}  # the open step's form or sign-off
        self.results: Json = {}

    def send(self, *answers: Json, by: str = AGENT) -> "Case":
        for answer in answers:
            if errors := self.attempt(answer, by):
                raise StepsignError(f"The demo left its script at {answer}. {errors}")
        return self

    def attempt(self, answer: Json, by: str = AGENT) -> list[Json]:
        """Gives why the answer is refused, if it is."""
        message = {"messageId": uuid.uuid4().hex, "role": "user", "taskId": self.id}
        parts = [{"kind": "data", "data": answer}]
        self._call(by, "message/send", {"message": message | {"parts": parts}})
        return list(self.part.get("errors", []))

    def look(self) -> "Case":
        return self._call(AGENT, "tasks/get", {"id": self.id})

    def sign(self, by: str, decision: str = "approve", comment: str = "") -> "Case":
        signature = {
            "step": self.part["step"]["name"],
            "digest": self.part["digest"],
            "decision": decision,
            "comment": comment,
        }
        self.office.request(by, f"/api/cases/{self.id}/signatures", signature)
        return self.look()

    def cancel(self) -> None:
        self._call(AGENT, "tasks/cancel", {"id": self.id})

    def warning(self, about: str) -> str:
        return " ".join(each["text"] for each in self.part["warnings"] if about in each["text"])

    def _call(self, by: str, method: str, params: Json) -> "Case":
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = self.office.request(by, f"/agents/{self.process}/a2a", call).json()
        if not (task := reply.get("result")):
            raise StepsignError(f"The demo left its script at {params}. {reply['error']}")
        parts = task["status"].get("message", {}).get("parts", [])
        self.id, self.state = task["id"], task["status"]["state"]
        self.part = next(_data(parts), {})
        self.results = {a["name"]: next(_data(a["parts"]), {}) for a in task.get("artifacts", [])}
        return self


@contextmanager
def open_office(db: str, first_day: date, **settings: Any) -> Iterator[Office]:
    """None of the user's own settings apply."""
    names = ("procurement", *BESIDE_PROCUREMENT)
    served = [getattr(import_module(f"stepsign.processes.{name}"), name) for name in names]
    tokens, clock = add_callers(db, ["buyer", "warehouse"], PEOPLE), Clock()
    clock.set(first_day)
    with socket.create_server((LOOPBACK, 0)) as listener:
        settings |= {"db": db, "port": listener.getsockname()[1], "timezone": ZONE.key}
        loaded = load_settings(served, settings | {"allow_hosts": [LOOPBACK]}, ambient=False)
        app = App(served, loaded, clock)
        app.open()
        with (
            serving(app, listener) as url,
            httpx.Client(base_url=url, timeout=60, trust_env=False) as http,
        ):
            yield Office(url, http, tokens, clock)


def _data(parts: list[Json]) -> Iterator[Json]:
    return (part["data"] for part in parts if "data" in part)
