"""What all commands share, and how one is decided."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from stepsign.core import permissions
from stepsign.core.actors import Caller
from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.reader import Reader
from stepsign.core.case.state import CaseState, Timer
from stepsign.core.commands import correspondence
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import Problem, Refused
from stepsign.core.hashing import Json, canonical, fingerprint

MAX_PROBLEMS = 100
MAX_KEPT_REFUSAL = 8_000  # characters of a refused answer that the ledger keeps
MAX_COMMENT = 4_000


class Command(ABC):
    """A value that asks for one change to a case. Every channel builds the same ones."""

    @abstractmethod
    def apply(self, change: Change) -> None:
        """Fill in the change, or raise `Refused`."""

    def refused(self, change: Change, problems: tuple[Problem, ...], sent: Json | None) -> None:
        """What happens in its place if it is refused."""
        refuse(change, problems, sent)

    @property
    def identity(self) -> object:
        """Equal for a command and its repeats, where it comes with no message id."""
        return None


@dataclass(frozen=True)
class Open(Command):
    """A message with no answer, which opens a case at its first form."""

    def apply(self, change: Change) -> None:
        """`begin` has done it."""


@dataclass(frozen=True)
class Refuse(Command):
    """A message that was found wanting before its transaction."""

    problems: tuple[Problem, ...]

    def apply(self, change: Change) -> None:
        raise Refused(*self.problems)


def decide(
    command: Command,
    start: Callable[[], Change],
    sent: Json | None,
    reserve: Callable[[Change], None],
) -> Change:
    """The command's change, or else its refusal. `reserve` takes its claims, and may refuse."""
    change = start()
    try:
        command.apply(change)
        correspondence.follow(change)
        reserve(change)
    except Refused as refused:
        change = start()
        command.refused(change, refused.problems, sent)
    change.keep_texts()
    return change


def begin(
    process: ConfiguredProcess,
    case: CaseState,
    caller: Caller | None,
    now: datetime,
    reader: Reader | None = None,
) -> Change:
    """The start of any command. A case that is not on record yet is opened."""
    change = Change(process, case, caller, now, reader)
    if not case.seq:
        change.case = replace(case, opened_at=now)
        parent = case.position.parent.case_id if case.position.parent else None
        change.log(events.Opened(None, case.process, case.version, case.context_id, parent))
        change.open(process.first)
        first = change.case.position.open[process.first.name]
        unanswered = Timer(now + process.unanswered, expire=True)
        change.put(process.first.name, replace(first, timers=(*first.timers, unanswered)))
    return change


def refuse(change: Change, problems: tuple[Problem, ...], sent: Json | None) -> None:
    """Put a refusal on record. Nothing else changes."""
    change.problems = change.process.translated(problems[:MAX_PROBLEMS])
    if not permissions.takes_part(change.process, change.caller, change.case):
        return  # one who may only read leaves no trace in it
    open_steps = change.case.position.open
    step = next(iter(open_steps)) if len(open_steps) == 1 else None
    if sent and isinstance(sent.get("step"), str) and sent["step"] in change.process.steps:
        step = sent["step"]
    kept = sent if len(canonical(sent)) <= MAX_KEPT_REFUSAL else {"sha256": fingerprint(sent)}
    change.log(events.Refusal(step, change.problems, kept))
