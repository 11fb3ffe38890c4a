"""Playing a script. Each result and refusal that is shown comes from the server's reply."""

import os
import sys
import threading
import time
import webbrowser
from collections import Counter
from collections.abc import Sequence

from a2a.types import a2a_pb2 as pb
from rich.console import Console

from stepsign.core.definition.process import Process
from stepsign.core.errors import StepsignError
from stepsign.demo import signing
from stepsign.demo.client import Conversation, Reply, conversation
from stepsign.demo.screen import Screen
from stepsign.demo.script import Script, Turn
from stepsign.demo.server import AGENT, Stage, staged

POLL_SECONDS = 0.2


def play(script: Script, processes: Sequence[Process], console: Console, unattended: bool) -> None:
    screen = Screen(console)
    people = signing.people(script.signing_roles, unattended)
    with (
        screen.running(),
        staged(processes, script, people) as stage,
        conversation(stage.url, stage.tokens[AGENT]) as agent,
    ):
        screen.opening(script, stage.url, stage.site)
        _Play(stage, agent, screen, next(iter(people)), unattended).run(script.staged(stage.site))
        if not unattended:
            screen.linger()


class _Play:
    def __init__(
        self, stage: Stage, agent: Conversation, screen: Screen, viewer: str, unattended: bool
    ) -> None:
        self._stage = stage
        self._agent = agent
        self._screen = screen
        self._viewer = viewer
        self._unattended = unattended
        self._tally: Counter[str] = Counter()

    def run(self, script: Script) -> None:
        first, *turns = script.turns
        reply = self._agent.send(first.send)
        self._show_board(f"/ui/cases/{reply.case_id}")
        self._screen.at(reply.part["step"])
        self._screen.taken(first.does)
        answered: list[tuple[str, Turn]] = []
        while turns:
            step, turn = reply.part["step"], turns.pop(0)
            self._screen.at(step)
            reply = self._take(turn, step["name"])
            if reply.state == pb.TASK_STATE_REJECTED:
                facts = {step["title"]: "not signed, so the case has ended there"}
                self._screen.ending("Rejected", facts, "yellow")
                return
            if not turn.refused:
                answered.append((step["name"], turn))
            if "sent_back" in reply.part:
                self._screen.sent_back(reply.part["step"]["title"])
                back = [name for name, _ in answered].index(reply.part["step"]["name"])
                turns[:0] = [again for _, again in answered[back:]]
                del answered[back:]
        if reply.state != pb.TASK_STATE_COMPLETED:
            raise StepsignError("The script has ended, but its case has not.")
        facts = {name: text.format_map(reply.results) for name, text in script.ending.items()}
        counts = {name: str(count) for name, count in self._tally.items()}
        self._screen.ending("Completed", facts | counts, "green")

    def _show_board(self, path: str) -> None:
        self._screen.link("Watch the board:", self._stage.link(self._viewer, path))
        if not self._unattended:
            _open_browser(self._stage.link(self._viewer, path))  # a link works only once

    def _take(self, turn: Turn, step: str) -> Reply:
        reply = self._agent.send(turn.send)
        errors = reply.part.get("errors", [])
        if expected := [error for error in errors if error["code"] == turn.refused]:
            self._tally["Refusals"] += 1
            self._screen.refused(turn.does, expected + [e for e in errors if e not in expected])
            return reply
        if errors or turn.refused:
            said = " ".join(f"{error['field']}: {error['message']}" for error in errors)
            raise StepsignError(f"The demo left its script at {step}. {said or 'Not refused.'}")
        done = turn.does
        while reply.state == pb.TASK_STATE_AUTH_REQUIRED:
            self._screen.held(done, reply.part["roles"][0])
            done = f"Signed by {self._await_decision(reply)}"
            reply = self._agent.look()
            if reply.state == pb.TASK_STATE_REJECTED or "sent_back" in reply.part:
                return reply
            self._tally["Signatures"] += 1
        self._screen.taken(done, turn.shows.format_map(reply.results.get(step, {})))
        return reply

    def _await_decision(self, held: Reply) -> str:
        """Gives the name of the person who decided."""
        if self._unattended:
            return signing.sign_as_sample(self._stage, held.case_id, held.part)
        path = held.part["url"].removeprefix(self._stage.url)
        self._screen.link("Sign it in the inbox:", self._stage.link(signing.USER, path))
        while self._agent.look() == held:
            time.sleep(POLL_SECONDS)
        return signing.USER


def _open_browser(url: str) -> None:
    # With no desktop, webbrowser would start a text browser on top of the demo.
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
