"""One whole order of steel plate from invented vendors, with the refusals on the way.

    with vendor_site() as site:
        play(steel_plate(site), client, Signers(server))

The order is sent by one agent with AGENT_ROLES, to a server that runs with ENVIRONMENT. A client
speaks any protocol: it has `send(case_id, answer)` and `get(case_id)`, and both return a Reply.
A test that drives the order itself calls each move's `check`.
"""

import json
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

AGENT_ROLES = ("buyer", "warehouse")
ENVIRONMENT = {"STEPSIGN_ALLOW_HOSTS": "127.0.0.1"}

_SCENARIO = json.loads(Path(__file__).with_name("steel_plate.json").read_text("utf-8"))


@dataclass(frozen=True)
class Reply:
    """What a caller is told about a case, in no protocol's terms."""

    case_id: str
    state: str
    at: str | None  # the open step
    results: dict  # by step
    errors: tuple = ()  # their codes

    @classmethod
    def of(cls, case_id, state, parts, results):
        """From the data parts of the open steps."""
        (at,) = [part["step"]["name"] for part in parts] or [None]
        errors = tuple(error["code"] for part in parts for error in part.get("errors", ()))
        return cls(case_id, state, at, results, errors)


@dataclass(frozen=True)
class Move:
    send: dict | str  # an answer, or free text
    at: str | None = None  # the open step afterwards; None once the order is complete
    refused: str | None = None  # an error code that the reply must hold, with the case unmoved
    signed_by: str | None = None  # the role that must sign before the case moves
    result: dict = field(default_factory=dict)  # values that the step's result must contain

    def check(self, before, after):
        """`before` is None for the first move, and `after` follows the signature, if any."""
        if self.refused:
            assert self.refused in after.errors, f"{self} was not refused so: {after}"
            _check_unmoved(before, after, "input-required")
            return
        expected = ((), "input-required" if self.at else "completed", self.at)
        assert (after.errors, after.state, after.at) == expected, f"{self} led to {after}"
        if before:
            assert after.case_id == before.case_id, f"{self} opened another case"
            result = {} if "send_back" in self.send else after.results[before.at]
            assert contains(result, self.result), f"{self.result} is not in {result}"

    def check_held(self, before, held):
        """`held` is the reply to an answer that still needs its signature."""
        assert not held.errors, f"{self} was refused: {held}"
        _check_unmoved(before, held, "auth-required")


def steel_plate(site):
    """The moves of an order. Each call has a new invoice number: one is paid only once."""
    today = datetime.now(UTC).date()
    values = {
        "{site}": site,
        "{today}": today,
        "{due}": today + timedelta(days=45),
        "{invoice}": f"INV-{uuid.uuid4().hex[:8].upper()}",
    }
    text = json.dumps(_SCENARIO["moves"])
    for placeholder, value in values.items():
        text = text.replace(placeholder, str(value))
    return [Move(**move) for move in json.loads(text)]


def play(moves, client, sign, between=lambda reply: None):
    """Sends and checks the moves, and returns the last reply.

    `sign(role, case_id)` gives a signature. `between(reply)` runs after each message and signature.
    """
    before = None
    for move in moves:
        reply = client.send(before and before.case_id, move.send)
        if move.signed_by:
            move.check_held(before, reply)
            between(reply)
            sign(move.signed_by, reply.case_id)
            reply = client.get(reply.case_id)
        move.check(before, reply)
        between(reply)
        before = reply
    return before


class Signers:
    """Adds a person for each signing role to a server. Calling it approves as one of them."""

    def __init__(self, server):
        self._server = server
        self.tokens = {role: server.add_user(f"a-{role}", role) for role in ("manager", "finance")}

    def __call__(self, role, case_id):
        url = f"{self._server.url}/api/cases/{case_id}"
        headers = {"Authorization": f"Bearer {self.tokens[role]}"}
        with httpx.Client(headers=headers, timeout=60, trust_env=False) as http:
            (held,) = http.get(url).raise_for_status().json()["open"]
            assert held["roles"] == [role], f"Not for {role} to sign: {held}"
            verdict = {"step": held["step"]["name"], "digest": held["digest"]}
            signed = http.post(f"{url}/signatures", json=verdict | {"decision": "approve"})
        assert signed.status_code == 200, signed.text


@contextmanager
def vendor_site():
    """Serves the vendors' pages on loopback, and gives their address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _VendorPages) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{site.server_port}"
        finally:
            site.shutdown()


class _VendorPages(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path not in _SCENARIO["pages"]:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(_SCENARIO["pages"][self.path].encode())

    def log_message(self, *_):
        pass


def _check_unmoved(before, after, state):
    expected = (before.case_id, state, before.at, before.results)
    found = (after.case_id, after.state, after.at, after.results)
    assert found == expected, f"Expected {expected}, found {found}"


def contains(found, wanted):
    """Objects may have more keys than are wanted. Lists must match in length and order."""
    if isinstance(wanted, dict):
        return all(key in found and contains(found[key], item) for key, item in wanted.items())
    if isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(contains, found, wanted))
    return found == wanted
