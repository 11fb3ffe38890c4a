"""What an author declares about a process's past, and what a rename does to a case."""

import re
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from stepsign.core.case.state import OpenStep, Position, Proposal, StepRecord, Submission, Undo
from stepsign.core.errors import DefinitionError
from stepsign.core.hashing import Json

T = TypeVar("T")

_PATH = re.compile(r"[a-z][a-z0-9_]*(\.\w+)*")


@dataclass(frozen=True)
class Removal:
    path: str  # `step`, or `step.field.inner_field`
    move_to: str | None = None

    def __post_init__(self) -> None:
        _check_path("removed", self.path)
        if self.move_to is not None and "." in self.path:
            raise DefinitionError(f"No case waits at the field {self.path}. Leave out move_to.")


@dataclass(frozen=True)
class Rename:
    """As the ledger records it. A field may be renamed in the answer or the result alone."""

    path: str
    to: str
    in_answer: bool = True
    in_result: bool = True

    def __post_init__(self) -> None:
        _check_path("renamed", self.path)
        if not isinstance(self.to, str) or "." in self.to or not _PATH.fullmatch(self.new_path):
            raise DefinitionError(
                f'Give to= the new name alone: renamed("{self.path}", to="new_name").'
            )

    @property
    def step(self) -> str:
        return self.path.split(".")[0]

    @property
    def fields(self) -> list[str]:
        """Empty where the step itself is renamed."""
        return self.path.split(".")[1:]

    @property
    def new_path(self) -> str:
        return ".".join([*self.path.split(".")[:-1], self.to])

    def name(self, path: str) -> str:
        """What a step or a path is called afterwards."""
        return self.new_path + path[len(self.path) :] if within(path, self.path) else path

    def keys(self, by_step: dict[str, T]) -> dict[str, T]:
        return {self.name(step): value for step, value in by_step.items()}

    def entry(self, entry: StepRecord) -> StepRecord:
        submission = entry.submission and self._submission(entry.step, entry.submission)
        return replace(entry, step=self.name(entry.step), submission=submission)

    def proposal(self, step: str, proposal: Proposal) -> Proposal:
        """The digest stays that of the ledger's proposal, so its signatures stand."""
        return replace(proposal, submission=self._submission(step, proposal.submission))

    def position(self, position: Position) -> Position:
        open_steps = {
            step: self._open_step(step, open_step) for step, open_step in position.open.items()
        }
        rounds, undoing = self.keys(position.rounds), tuple(map(self._undo, position.undoing))
        return replace(position, open=self.keys(open_steps), rounds=rounds, undoing=undoing)

    def _undo(self, undo: Undo) -> Undo:
        result = undo.result and self._values(undo.step, undo.result, self.in_result)
        return replace(undo, step=self.name(undo.step), result=result)

    def _open_step(self, step: str, open_step: OpenStep) -> OpenStep:
        if open_step.proposal:
            open_step = replace(open_step, proposal=self.proposal(step, open_step.proposal))
        if open_step.run:
            open_step = replace(
                open_step,
                run=replace(open_step.run, plan=self._submission(step, open_step.run.plan)),
            )
        if open_step.draft:
            values = self._values(step, open_step.draft.values, self.in_answer)
            open_step = replace(open_step, draft=replace(open_step.draft, values=values))
        if open_step.returned:
            answer = self._values(step, open_step.returned.answer, self.in_answer)
            open_step = replace(open_step, returned=replace(open_step.returned, answer=answer))
        return open_step

    def _submission(self, step: str, submission: Submission) -> Submission:
        return replace(
            submission,
            answer=self._values(step, submission.answer, self.in_answer),
            result=self._values(step, submission.result, self.in_result),
        )

    def _values(self, step: str, values: Json, applies: bool) -> Json:
        if applies and step == self.step and self.fields:
            values = _with_key(values, self.fields, self.to)
        return values


def within(path: str, outer: str) -> bool:
    return path == outer or path.startswith(f"{outer}.")


def _with_key(value: Any, path: list[str], to: str) -> Any:
    if isinstance(value, list):
        return [_with_key(item, path, to) for item in value]
    if not isinstance(value, dict) or path[0] not in value:
        return value
    if len(path) > 1:
        return value | {path[0]: _with_key(value[path[0]], path[1:], to)}
    return {to if key == path[0] else key: item for key, item in value.items()}


def _check_path(method: str, path: object) -> None:
    if not isinstance(path, str) or not _PATH.fullmatch(path):
        raise DefinitionError(f'Give {method}() a "step" or a "step.field", and not {path!r}.')
