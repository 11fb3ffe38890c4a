"""What protocols hand to the engine, and what they get back."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlalchemy import Connection

from stepsign.core import named_people, permissions, visibility
from stepsign.core.actors import Caller, by_name_key
from stepsign.core.case.state import CaseState, Position
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import Problem
from stepsign.core.files import File
from stepsign.core.hashing import Json, fingerprint
from stepsign.store.identity import accounts


@dataclass(frozen=True)
class Link:
    """A file that is yet to be fetched."""

    field: str  # its place in the message
    url: str
    name: str
    media_type: str


@dataclass(frozen=True)
class Message:
    process: str
    id: str
    case_id: str | None = None
    data: Json | None = None
    text: str = ""
    files: dict[File, bytes] = field(default_factory=dict)
    context_id: str | None = None
    references: tuple[str, ...] = ()
    opening_key: str | None = None  # the caller's own name for the case that this opens
    problems: tuple[Problem, ...] = ()  # found while taking the message apart
    keep: tuple[str, ...] | None = None  # the kept files that stay though no field names them
    asked_at: tuple[str, int] | None = None  # the step and round of the page that sent it back
    only_if_taken: bool = False  # a refusal opens no case, as its sender still has the form
    start: Position = field(default_factory=Position)  # of the case that it opens
    links: tuple[Link, ...] = ()
    untold: bool = False  # its sender learns a case's id and state only when it is asked

    @cached_property
    def content(self) -> str:
        files = [[file.name, file.sha256] for file in self.files]
        files += [[link.name, link.url] for link in self.links]  # a repeat fetches nothing
        return fingerprint([self.data, self.text, files, [p.message for p in self.problems]])


def twin_files(data: Json | None, files: Iterable[File]) -> tuple[Problem, ...]:
    names = [file.name for file in files]
    if any(names.count(value) > 1 for value in (data or {}).values()):
        return (Problem("parts", "ambiguous", "Two files have one name. Rename one."),)
    return ()


@dataclass(frozen=True)
class Outcome:
    """A case as a command left it, or as it is."""

    process: ConfiguredProcess
    case: CaseState
    problems: tuple[Problem, ...] = ()
    sent: Json | None = None  # the values of a refused answer
    since: int = 0  # the last ledger entry before the command
    unsignable: dict[str, list[str]] = field(default_factory=dict)  # by step: roles no one can fill
    unfit: dict[str, list[named_people.Unfit]] = field(default_factory=dict)  # by step
    large: bool | None = None  # whether the case is, if that is known
    brief: bool = False  # its caller wants only what is new

    def seen_by(self, caller: Caller) -> "Outcome":
        """Every outcome passes here on its way to a caller."""
        case = visibility.seen_by(self.process, caller, self.case)
        return self if case is self.case else replace(self, case=case)

    @property
    def unsettled(self) -> bool:
        """Whether a preview, an effect or an undo that the command set off is still under way."""
        position = self.case.position
        runs = (
            open_step.run
            for open_step in position.open.values()
            if open_step.run and open_step.working and not open_step.run.child
        )
        undos = position.undoing if not any(undo.error for undo in position.undoing) else ()
        under_way = [run.since for run in runs] + [undo.since + 1 for undo in undos]
        previews = (open_step.preview for open_step in position.open.values())
        under_way += [preview.since for preview in previews if preview and preview.loading]
        under_way += [s.stamp for s in position.open.values() if s.is_due(s.opened_at)]
        return not self.problems and any(since > self.since for since in under_way)


def outcome_of(connection: Connection, process: ConfiguredProcess, case: CaseState) -> Outcome:
    waiting = {
        key: step
        for key, step in case.position.open.items()
        if step.proposal or step.person or step.invited
    }
    active = accounts.active(connection) if waiting else []
    unfilled = {
        key: permissions.unsignable(case, step.proposal, active)
        for key, step in waiting.items()
        if step.proposal
    }
    by_name = by_name_key(active)
    unfit = {key: list(named_people.unfit(process, case, key, by_name)) for key in waiting}
    return Outcome(process, case, unsignable=unfilled, unfit=unfit)
