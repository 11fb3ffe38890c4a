"""Returning a case to a step that has been answered."""

from collections import Counter
from dataclasses import dataclass, replace

from stepsign.core import permissions
from stepsign.core.case import events, passes
from stepsign.core.case.change import Change
from stepsign.core.case.final_steps import is_final
from stepsign.core.case.state import CaseState, Position, Returned, StepRecord, Submission, step_of
from stepsign.core.commands.base import MAX_COMMENT, Command
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import refusal
from stepsign.core.hashing import Json
from stepsign.i18n.joining import sentences
from stepsign.i18n.text import Text

_RULE = Text("Go back to an answered step, not across a final one or an effect with no undo.")


@dataclass(frozen=True)
class SendBack(Command):
    """A caller returns to a step of their own, to answer it anew."""

    to: object
    comment: str
    seen: Position
    at: object = None  # the open step from which it goes back

    @classmethod
    def read(cls, data: Json, seen: Position, asked_at: tuple[str, int] | None) -> "SendBack":
        if asked_at and asked_at not in {(name, step.round) for name, step in seen.open.items()}:
            raise refusal("", "wrong_step", Text("The case has moved on."))
        comment = data.get("comment")
        if extra := data.keys() - {"send_back", "comment", "step", "round"}:
            fix = Text("Send only send_back and comment. Then answer anew.")
            raise refusal(min(extra), "invalid", fix)
        if not isinstance(comment, str) or not 0 < len(comment.strip()) <= MAX_COMMENT:
            fix = Text("Say why, in at most {most} characters.", most=MAX_COMMENT)
            raise refusal("comment", "missing", fix)
        to = data["send_back"]
        item = f"{to}.{data.get('round')}"
        return cls(
            item if item in seen.open else to,
            comment.strip(),
            seen,
            asked_at[0] if asked_at else data.get("step"),
        )

    def apply(self, change: Change) -> None:
        process, case = change.process, change.case
        if case.position != self.seen:
            raise refusal("send_back", "wrong_step", Text("Another message moved the case first."))
        if isinstance(self.to, str) and (self.to in process.steps or self.to in case.position.open):
            spec = process.step(self.to)
            permissions.require(permissions.why_cannot_go_back(process, change.caller, case, spec))
        send_back(change, self.to, self.comment, "send_back", self.at)


def targets_of(process: ConfiguredProcess, case: CaseState) -> list[str]:
    """The steps that the case can return to, nearest first."""
    open_steps, steps = case.position.open, process.steps
    targets = [name for name, open_step in open_steps.items() if open_step.proposal]
    if any(
        open_step.run and process.step(name).irreversible for name, open_step in open_steps.items()
    ):
        return targets
    kept = passes.settled(process, case)
    for entry in (entry for entry in reversed(case.standing) if entry.seq not in kept):
        spec = steps.get(entry.step)
        if (entry.submission and spec and spec.stands) or is_final(process, entry):
            break
        if entry.submission and spec and not (spec.each or spec.until):
            targets.append(entry.step)
    return list(dict.fromkeys(targets))


def send_back(
    change: Change, to: object, comment: str, field: str, at: object, rejected: bool = False
) -> None:
    targets = targets_of(change.process, change.case)
    if not isinstance(to, str) or to not in targets:
        choice = Text("Choose from: {steps}.", steps=targets)
        raise refusal(
            field,
            "invalid",
            sentences(_RULE, choice if targets else Text("There is none to go to.")),
        )
    open_steps = change.case.position.open
    if to in change.process.overlapping:
        undone, previous, closing = _within_passes(change, to, at, field)
    else:
        undone, previous, closing = _in_order(change, to)
    rounds = [{"step": entry.step, "round": entry.round} for entry in undone]
    seq = change.log(events.SentBack(to, comment, rounds, rejected))
    for name in closing:
        if change.child_stands(name):  # the call would open a second one beside it
            fix = Text("{step} is final and cannot be undone. Finish the case.", step=step_of(name))
            raise refusal(field, "invalid", fix)
        change.close(name)
    change.supersede(undone, seq)
    specs = (change.process.steps.get(entry.step) for entry in undone if entry.submission)
    for ask in dict.fromkeys(spec.must_stand for spec in specs if spec and spec.must_stand):
        if reason := change.reader.query(ask, change.view()):
            raise refusal(field, "invalid", reason)
    change.open(change.process.step(to), again=True)
    returned = Returned(
        change.caller.actor.name, comment, previous.answer, previous.files, rejected
    )
    files = open_steps[to].earlier_files if to in open_steps and open_steps[to].proposal else ()
    change.put(to, replace(change.case.position.open[to], returned=returned, files=files))


# The entries that going back supersedes, the answer to mend, and the open steps that close.
_Return = tuple[list[StepRecord], Submission, list[str]]


def _in_order(change: Change, to: str) -> _Return:
    undone: list[StepRecord]
    stage_of, open_steps = change.process.stage_of, change.case.position.open
    if to in open_steps and (proposal := open_steps[to].proposal):
        undone, previous, same_pass = [], proposal.submission, True
    else:
        standing = change.case.standing
        start, previous = next(
            (index, entry.submission)
            for index, entry in reversed(list(enumerate(standing)))
            if entry.step == to and entry.submission
        )
        # Steps side by side with the target do not depend on it, so they stand.
        beside = start + 1
        # In a repeat block, one that has run more often by then belongs to the next pass.
        runs = Counter(entry.step for entry in standing[:beside])
        siblings = {s.name for s in change.process.stages[stage_of[to]] if runs[s.name] < runs[to]}
        while beside < len(standing) and standing[beside].step in siblings:
            siblings.remove(standing[beside].step)
            beside += 1
        kept = passes.settled(change.process, change.case)
        undone = [entry for entry in (standing[start], *standing[beside:]) if entry.seq not in kept]
        same_pass = beside == len(standing) and to not in open_steps

    def stays(name: str) -> bool:
        beside_it = step_of(to) != to or stage_of[step_of(name)] == stage_of[to]
        return name != to and same_pass and beside_it

    return undone, previous, [name for name in open_steps if not stays(name)]


def _within_passes(change: Change, to: str, at: object, field: str) -> _Return:
    """The pass that is at the step `at` goes back, or else the latest. So do all after it."""
    process, case = change.process, change.case
    if to in case.position.open and (proposal := case.position.open[to].proposal):
        return [], proposal.submission, [to]
    names = [spec.name for spec in process.overlapping[to]]
    names = names[names.index(to) :]
    own = passes.done(case, to)
    before = len(passes.done(case, str(at))) if at in names[1:] else len(own) - 1
    undone = [entry for name in names for entry in passes.done(case, name)[before:]]
    previous = own[before].submission if before < len(own) else None
    if previous is None or any(e.submission and process.steps[e.step].stands for e in undone):
        raise refusal(field, "invalid", _RULE)
    behind = (name for name in names if len(passes.done(case, name)) >= before)
    closing = [name for name in behind if name in case.position.open]
    return sorted(undone, key=lambda entry: entry.seq), previous, closing
