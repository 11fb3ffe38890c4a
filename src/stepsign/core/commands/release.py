"""The server answers a step that has no gate. If that is refused, the step gets one."""

from dataclasses import dataclass, replace

from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.commands.base import Command
from stepsign.core.errors import Problem


@dataclass(frozen=True)
class RestoreGate(Command):
    """Someone must now release the step, send the case back or cancel it."""

    key: str
    stamp: int
    problems: tuple[Problem, ...]

    def apply(self, change: Change) -> None:
        if (step := change.case.position.open.get(self.key)) and step.stamp == self.stamp:
            problems = change.process.translated(self.problems)
            stamp = change.log(events.Refusal(self.key, problems, None))
            change.put(self.key, replace(step, due=None, failure=problems, stamp=stamp))


@dataclass(frozen=True)
class Release(Command):
    key: str
    stamp: int
    answer: Command

    def apply(self, change: Change) -> None:
        self.answer.apply(change)

    def refused(self, change: Change, problems: tuple[Problem, ...], sent: object) -> None:
        RestoreGate(self.key, self.stamp, problems).apply(change)
