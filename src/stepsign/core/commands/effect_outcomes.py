"""What the worker reports of an effect or its undo. Each names the effect by its key."""

from dataclasses import dataclass, field, replace

from pydantic import BaseModel

from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.final_steps import is_final
from stepsign.core.case.state import EffectMemory, RunStatus, Undo
from stepsign.core.case.view import StepContext
from stepsign.core.commands.base import Command
from stepsign.core.commands.effects import as_note, running, succeed, undoing, unsettled, update_run
from stepsign.core.errors import Problem
from stepsign.core.hashing import Json
from stepsign.i18n.joining import sentences


@dataclass(frozen=True)
class NoteProgress(Command):
    """An effect's progress, or what it must find again after a restart."""

    key: str
    text: str | None
    memo: Json

    def apply(self, change: Change) -> None:
        if found := running(change.case, self.key):
            step, run = found
            text = run.note if self.text is None else as_note(change, self.text)
            noted = replace(run, note=text, memo=run.memo | self.memo)
            if noted != run and run.status == "running":
                change.log(events.Progressed(step, "" if self.memo else text, self.memo))
                update_run(change, step, noted)
        elif self.memo and (undo := undoing(change.case, self.key)):
            change.log(events.Progressed(undo.step, "", self.memo))
            _update_undo(
                change,
                undo,
                replace(undo, trace=EffectMemory(self.key, undo.trace.memo | self.memo)),
            )


@dataclass(frozen=True)
class Pause(Command):
    key: str

    def apply(self, change: Change) -> None:
        if (found := running(change.case, self.key)) and not found[1].paused:
            step, run = found
            change.log(events.Progressed(step, "", {}))
            update_run(change, step, replace(run, paused=True))


@dataclass(frozen=True)
class KeepResult(Command):
    step: str
    round: int
    trace: EffectMemory
    result: BaseModel
    context: StepContext

    def apply(self, change: Change) -> None:
        change.contents = self.context.contents
        key = self.trace.key
        if found := running(change.case, key):
            succeed(change, *found, self.result, self.context)
            return
        # The step was taken away meanwhile, or another attempt has finished it.
        values, undos = self.result.model_dump(mode="json"), change.case.position.undoing
        late = change.log(events.LateResult(self.step, key, values))
        effect = change.process.steps[self.step].effect
        if not (effect and effect.undo) or _stands(change, key):
            return
        if undo := next(
            (u for u in undos if u.trace.key == key and u.result in (None, values)), None
        ):
            trace = EffectMemory(key, self.trace.memo | undo.trace.memo)
            _update_undo(change, undo, replace(undo, trace=trace, result=values, late=late))
        else:
            undo = Undo(self.step, self.round, self.trace, values, since=late, late=late)
            change.move(undoing=(*undos, undo))


@dataclass(frozen=True)
class Stop(Command):
    """The effect waits for someone. It keeps its key, since it may have happened."""

    key: str
    status: RunStatus
    text: str
    question: str = ""

    def apply(self, change: Change) -> None:
        if (found := running(change.case, self.key)) and found[1].status == "running":
            (step, run), note = found, as_note(change, self.text)
            change.log(events.STOPS[self.status](step, self.key, note))
            change.concluded = run.since
            stopped = replace(
                run, status=self.status, note=note, question=self.question, paused=False
            )
            update_run(change, step, stopped)


@dataclass(frozen=True)
class WithdrawQuestion(Command):
    """The agent that asked has gone on, so the effect does too."""

    key: str
    since: int

    def apply(self, change: Change) -> None:
        if (found := running(change.case, self.key)) and found[1].since == self.since:
            step, run = found
            since = change.log(events.Resumed(step, ""))
            resumed = replace(run, since=since, status="running", note="", question="")
            update_run(change, step, resumed)


@dataclass(frozen=True)
class Decline(Command):
    """Surely nothing happened: the case fails, or the step opens for a new round."""

    key: str
    problems: tuple[Problem, ...]
    fatal: bool
    rejected: bool = False  # by a signer in its child case. In a for_each, that ends the item

    def apply(self, change: Change) -> None:
        if not (found := running(change.case, self.key)):
            return
        (step, run), problems = found, change.process.translated(self.problems)
        reason = as_note(change, sentences(*(problem.message for problem in problems)))
        change.log(events.EffectFailed(step, self.key, reason))
        change.concluded = run.since
        change.void(step)
        if self.fatal and not unsettled(change.process, change.case):
            change.end("failed", reason, step)
        elif self.rejected and (spec := change.process.step(step)).round:
            change.reject_item(spec, reason)
        else:
            change.open(change.process.step(step), again=True)
            change.put(step, replace(change.case.position.open[step], failure=problems))


@dataclass(frozen=True)
class EndUndo(Command):
    key: str
    late: int
    error: str = ""
    context: StepContext = field(default_factory=StepContext)

    def apply(self, change: Change) -> None:
        undo, error = undoing(change.case, self.key), as_note(change, self.error)
        if undo and undo.late != self.late:
            return  # a result came meanwhile, and the undo runs again with it
        if undo and not error:
            change.texts |= self.context.texts
            change.contents = self.context.contents
            warnings, files = tuple(dict.fromkeys(self.context.warnings)), tuple(change.contents)
            change.log(events.Undone(undo.step, undo.round, self.key, warnings, files))
            change.move(undoing=tuple(u for u in change.case.position.undoing if u is not undo))
        elif undo and error != undo.error:
            change.log(events.UndoFailed(undo.step, undo.round, error))
            _update_undo(change, undo, replace(undo, error=error))


def _stands(change: Change, key: str) -> bool:
    """Whether the effect has finished its step, and nothing has taken that back."""
    kept = change.case.standing
    if change.case.position.given_up:
        last = max((e.seq for e in kept if is_final(change.process, e)), default=0)
        kept = [entry for entry in kept if entry.seq <= last]
    return any(e.submission and e.submission.trace and e.submission.trace.key == key for e in kept)


def _update_undo(change: Change, old: Undo, new: Undo) -> None:
    change.move(undoing=tuple(new if u is old else u for u in change.case.position.undoing))
