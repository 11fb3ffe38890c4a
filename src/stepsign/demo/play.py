"""Playing a script. Each result and refusal that is shown comes from the server's reply."""

from collections import Counter
from collections.abc import Sequence

from a2a.types import a2a_pb2 as pb
from rich.console import Console

from stepsign.core.errors import StepsignError
from stepsign.core.process import Process
from stepsign.demo.client import Conversation, Reply, conversation
from stepsign.demo.screen import Screen
from stepsign.demo.script import Script, Turn
from stepsign.demo.signing import Signers
from stepsign.demo.stage import AGENT, Stage, staged


def play(script: Script, processes: Sequence[Process], signers: Signers, console: Console) -> None:
    screen = Screen(console)
    with (
        screen.running(),
        staged(processes, script, signers.people) as stage,
        conversation(stage.url, stage.tokens[AGENT]) as agent,
    ):
        screen.opening(script, stage.url, stage.site)
        _Play(stage, agent, signers, screen).run(script.staged(stage.site))


class _Play:
    def __init__(self, stage: Stage, agent: Conversation, signers: Signers, screen: Screen) -> None:
        self._stage = stage
        self._agent = agent
        self._signers = signers
        self._screen = screen
        self._tally: Counter[str] = Counter()

    def run(self, script: Script) -> None:
        first, *rest = script.turns
        reply = self._agent.send(first.send)
        self._screen.at(reply.part["step"])
        self._screen.taken(first.does)
        for turn in rest:
            step = reply.part["step"]
            self._screen.at(step)
            reply = self._take(turn, step["name"])
            if reply.state == pb.TASK_STATE_REJECTED:
                facts = {step["title"]: "not signed, so the case has ended there"}
                self._screen.ending("Rejected", facts, "yellow")
                return
        if reply.state != pb.TASK_STATE_COMPLETED:
            raise StepsignError("The script has ended, but its case has not.")
        facts = {name: text.format_map(reply.results) for name, text in script.ending.items()}
        counts = {name: str(count) for name, count in self._tally.items()}
        self._screen.ending("Completed", facts | counts, "green")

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
            role = reply.part["roles"][0]
            self._screen.held(done, role)
            with self._screen.paused():
                done = f"Signed by {self._signers.sign(self._stage, reply.case_id, role)}"
            self._tally["Signatures"] += 1
            reply = self._agent.look()
        if reply.state != pb.TASK_STATE_REJECTED:
            self._screen.taken(done, turn.shows.format_map(reply.results.get(step, {})))
        return reply
