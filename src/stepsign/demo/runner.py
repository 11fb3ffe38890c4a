"""Running a script. Each result and refusal that is shown comes from the server's reply."""

import os
import sys
import threading
import time
import webbrowser
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx
from a2a.types import a2a_pb2 as pb

from stepsign.core.errors import StepsignError
from stepsign.demo.client import Conversation, Reply, bearing, conversation
from stepsign.demo.display import Display
from stepsign.demo.script import Script, Turn
from stepsign.demo.subprocesses import AGENT, LOOPBACK, USER, Program, add_callers, running_programs
from stepsign.demo.threads import vendor_site

POLL_SECONDS = 0.2
SAMPLE_SIGNER = "sample {} signer"


def run(script: Script, display: Display, unattended: bool) -> None:
    samples = {SAMPLE_SIGNER.format(role): [role] for role in script.signing_roles}
    people = samples if unattended else {USER: script.signing_roles}
    with running_programs() as programs, vendor_site(script.pages) as site:
        tokens = add_callers(programs.db(script.process), script.agent_roles, people)
        server = programs.serve(script.process, allow_hosts=LOOPBACK)
        facts = {
            "Server": f"{server.url}, real, on a temporary database",
            "Agent": "a scripted A2A client, not a language model",
            "Vendors": f"invented, with their pages at {site}/0 and on",
        }
        display.introduce(script.title, script.about, facts)
        with conversation(server.url, tokens[AGENT]) as agent:
            viewer = next(iter(people))
            _Runner(server, tokens, agent, display, viewer, unattended).run(script.filled(site))
        if not unattended:
            display.linger()


@dataclass
class _Runner:
    _server: Program
    _tokens: Mapping[str, str]  # by the caller's name
    _agent: Conversation
    _display: Display
    _viewer: str
    _unattended: bool
    _counts: Counter[str] = field(default_factory=Counter)

    def run(self, script: Script) -> None:
        first, *turns = script.turns
        reply = self._agent.send(first.send)
        self._show_board(f"/ui/cases/{reply.case_id}")
        self._display.at(reply.part["step"])
        self._display.taken(first.does)
        answered: list[tuple[str, Turn]] = []
        while turns:
            step, turn = reply.part["step"], turns.pop(0)
            self._display.at(step)
            reply = self._take(turn, step["name"])
            if reply.state == pb.TASK_STATE_REJECTED:
                facts = {step["title"]: "not signed, so the case has ended there"}
                self._display.ending("Rejected", facts, "yellow")
                return
            if not turn.refused:
                answered.append((step["name"], turn))
            if "sent_back" in reply.part:
                self._display.sent_back(reply.part["step"]["title"])
                back = [name for name, _ in answered].index(reply.part["step"]["name"])
                turns[:0] = [again for _, again in answered[back:]]
                del answered[back:]
        if reply.state != pb.TASK_STATE_COMPLETED:
            raise StepsignError("The script has ended, but its case has not.")
        facts = {name: text.format_map(reply.results) for name, text in script.ending.items()}
        counts = {name: str(count) for name, count in self._counts.items()}
        self._display.ending("Completed", facts | counts, "green")

    def _show_board(self, path: str) -> None:
        self._display.link("Watch the board:", self._server.link(self._viewer, path))
        if not self._unattended:
            _open_browser(self._server.link(self._viewer, path))  # a link works only once

    def _take(self, turn: Turn, step: str) -> Reply:
        reply = self._agent.send(turn.send)
        errors = reply.part.get("errors", [])
        if expected := [error for error in errors if error["code"] == turn.refused]:
            self._counts["Refusals"] += 1
            self._display.refused(turn.does, expected + [e for e in errors if e not in expected])
            return reply
        if errors or turn.refused:
            message = " ".join(f"{error['field']}: {error['message']}" for error in errors)
            raise StepsignError(f"The demo left its script at {step}. {message or 'Not refused.'}")
        done = turn.does
        while reply.state == pb.TASK_STATE_AUTH_REQUIRED:
            self._display.held(done, reply.part["roles"][0])
            done = f"Signed by {self._await_decision(reply)}"
            reply = self._agent.look()
            if reply.state == pb.TASK_STATE_REJECTED or "sent_back" in reply.part:
                return reply
            self._counts["Signatures"] += 1
        self._display.taken(done, turn.shows.format_map(reply.results.get(step, {})))
        return reply

    def _await_decision(self, held: Reply) -> str:
        """Gives the name of the person who decided."""
        if self._unattended:
            return self._sign_as_sample(held)
        path = held.part["url"].removeprefix(self._server.url)
        self._display.link("Sign it in the inbox:", self._server.link(USER, path))
        while self._agent.look() == held:
            time.sleep(POLL_SECONDS)
        return USER

    def _sign_as_sample(self, held: Reply) -> str:
        part, name = held.part, SAMPLE_SIGNER.format(held.part["roles"][0])
        approval = {
            "step": part["step"]["name"],
            "digest": part["digest"],
            "decision": "approve",
            "acknowledge": [w["acknowledge"] for w in part["warnings"] if w["acknowledge"]],
        }
        address = f"{self._server.url}/api/cases/{held.case_id}/signatures"
        httpx.post(address, json=approval, **bearing(self._tokens[name])).raise_for_status()
        return name


def _open_browser(url: str) -> None:
    # With no desktop, webbrowser would start a text browser on top of the demo.
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
