"""A case under the names that a rename gives it."""

from dataclasses import dataclass, replace
from typing import Any

from stepsign.core.case.state import (
    OpenStep,
    Position,
    Proposal,
    StepRecord,
    Submission,
    Undo,
    step_of,
)
from stepsign.core.definition.migrations import Rename
from stepsign.core.hashing import Json


@dataclass(frozen=True)
class Renaming:
    rename: Rename

    def entry(self, entry: StepRecord) -> StepRecord:
        submission = entry.submission and self._submission(entry.step, entry.submission)
        return replace(entry, step=self.rename.name(entry.step), submission=submission)

    def proposal(self, step: str, proposal: Proposal) -> Proposal:
        """The digest stays that of the ledger's proposal, so its signatures stand."""
        return replace(proposal, submission=self._submission(step, proposal.submission))

    def answer(self, step: str, values: Json) -> Json:
        return self._values(step, values, self.rename.in_answer)

    def result(self, step: str, values: Json) -> Json:
        return self._values(step, values, self.rename.in_result)

    def position(self, position: Position) -> Position:
        open_steps = {
            key: self._open_step(step_of(key), open_step)
            for key, open_step in position.open.items()
        }
        rounds, undoing = (
            self.rename.keys(position.rounds),
            tuple(map(self._undo, position.undoing)),
        )
        return replace(
            position,
            open=self.rename.keys(open_steps),
            rounds=rounds,
            items=self.rename.keys(position.items),
            undoing=undoing,
            letters=tuple(replace(s, step=self.rename.name(s.step)) for s in position.letters),
            ended_at=position.ended_at and self.rename.name(position.ended_at),
            voided_parties=tuple(
                (self.rename.name(step), round, name)
                for step, round, name in position.voided_parties
            ),
        )

    def _undo(self, undo: Undo) -> Undo:
        result = undo.result and self.result(undo.step, undo.result)
        return replace(undo, step=self.rename.name(undo.step), result=result)

    def _open_step(self, step: str, open_step: OpenStep) -> OpenStep:
        if open_step.proposal:
            open_step = replace(open_step, proposal=self.proposal(step, open_step.proposal))
        if open_step.run:
            open_step = replace(
                open_step,
                run=replace(open_step.run, plan=self._submission(step, open_step.run.plan)),
            )
        if open_step.draft:
            values = self.answer(step, open_step.draft.values)
            open_step = replace(open_step, draft=replace(open_step.draft, values=values))
        if open_step.returned:
            answer = self.answer(step, open_step.returned.answer)
            open_step = replace(open_step, returned=replace(open_step.returned, answer=answer))
        return open_step

    def _submission(self, step: str, submission: Submission) -> Submission:
        return replace(
            submission,
            answer=self.answer(step, submission.answer),
            result=self.result(step, submission.result),
        )

    def _values(self, step: str, values: Json, applies: bool) -> Json:
        if applies and step == self.rename.step and self.rename.fields:
            values = _with_key(values, self.rename.fields, self.rename.to)
        return values


def _with_key(value: Any, path: list[str], to: str) -> Any:
    if isinstance(value, list):
        return [_with_key(item, path, to) for item in value]
    if not isinstance(value, dict) or path[0] not in value:
        return value
    if len(path) > 1:
        return value | {path[0]: _with_key(value[path[0]], path[1:], to)}
    return {to if key == path[0] else key: item for key, item in value.items()}
