"""The life of an effect, from its release to its result, and of its undo."""

import json
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model, field_validator

from stepsign.core.actors import ADMIN
from stepsign.core.case.change import Change
from stepsign.core.case.state import (
    CaseState,
    EffectMemory,
    EffectRun,
    RunStatus,
    Signature,
    Submission,
    Undo,
)
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import Gate, StepSpec
from stepsign.core.errors import DefinitionError, Problem, refusal
from stepsign.core.hashing import fingerprint

MAX_NOTE = 8_000


class QuestionAnswer(BaseModel):
    answer: str = Field(description="Your answer to the question.")

    @field_validator("answer", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value


@cache
def interrupted(spec: StepSpec, status: RunStatus) -> StepSpec:
    """The step as it is answered once its effect has stopped short."""
    plain = replace(spec, form=Gate, read=None, free_text=None, needs=(), hint=None, search=None)
    if status == "asking":
        return replace(plain, form=QuestionAnswer, action="answer_question")
    if status == "in_doubt":
        optional: Any = spec.result | None
        form = create_model(
            "Resolution",
            happened=(bool, Field(description="Whether it did take effect. Check at the source.")),
            result=(optional, Field(None, description="What came of it, if it did.")),
            comment=(str, Field(max_length=MAX_NOTE, description="How you checked.")),
        )
        return replace(plain, form=form, role=ADMIN, action="resolve")
    return plain


def running(case: CaseState, key: str) -> tuple[str, EffectRun] | None:
    runs = (
        (step, open_step.run) for step, open_step in case.position.open.items() if open_step.run
    )
    return next(((step, run) for step, run in runs if run.key == key), None)


def unsettled(process: ConfiguredProcess, case: CaseState) -> str | None:
    """A step whose effect has no undo, and no outcome yet. The case must not end before it has."""
    for step, open_step in case.position.open.items():
        begun = open_step.run and open_step.run.status in ("running", "in_doubt")
        if begun and process.steps[step].irreversible:
            return step
    return None


def undoing(case: CaseState, key: str) -> Undo | None:
    return next((undo for undo in case.position.undoing if undo.trace.key == key), None)


def carry_out(
    change: Change, spec: StepSpec, submission: Submission, signatures: tuple[Signature, ...] = ()
) -> None:
    """An answer has all that it needs: finish its step, or start the step's effect."""
    if spec.effect is None:
        if spec.on_finish:
            kept = spec.on_finish(spec.result.model_validate(submission.result))
            if not isinstance(kept, spec.result):
                name = spec.result.__name__
                raise DefinitionError(f"on_finish= of {spec.name} must return a {name}.")
            submission = replace(submission, result=kept.model_dump(mode="json"))
        change.finish(spec, submission, signatures)
        return
    open_step = change.case.position.open[spec.name]
    key = fingerprint([change.case.id, spec.name, open_step.round])[:32]
    since = change.log("started", spec.name, round=open_step.round, key=key, plan=submission)
    run = EffectRun(key, submission, signatures, since)
    change.put(
        spec.name, replace(open_step, proposal=None, run=run, stamp=since, failure=(), timers=())
    )


def resume(change: Change, step: str, run: EffectRun, answer: Any) -> None:
    """Take the answer to an interrupted step."""
    if run.status == "in_doubt":
        if answer.happened != (answer.result is not None):
            code = "missing" if answer.happened else "invalid"
            raise refusal("result", code, "Give the result if it happened, and only then.")
        change.log("resolved", step, happened=answer.happened, comment=answer.comment)
        if answer.happened:
            succeed(change, run.key, answer.result)
        else:
            _update(change, step, replace(run, status="failed", note="It did not take effect."))
        return
    given = {run.question: answer.answer} if run.status == "asking" else {}
    since = change.log("resumed", step, **({"comment": answer.answer} if given else {}))
    _update(
        change, step, EffectRun(run.key, run.plan, run.signatures, since, memo=run.memo | given)
    )


def note(change: Change, key: str, text: str | None, memo: dict[str, Any]) -> None:
    """An effect's progress, or what it must find again after a restart."""
    if found := running(change.case, key):
        step, run = found
        text = run.note if text is None else text[:MAX_NOTE]
        noted = replace(run, note=text, memo=run.memo | memo)
        if noted != run and run.status == "running":
            change.log("progress", step, message="" if memo else text, memo=memo)
            _update(change, step, noted)
    elif memo and (undo := undoing(change.case, key)):
        change.log("progress", undo.step, message="", memo=memo)
        _update_undo(change, undo, replace(undo, trace=EffectMemory(key, undo.trace.memo | memo)))


def succeed(change: Change, key: str, result: BaseModel) -> None:
    values = result.model_dump(mode="json")
    if found := running(change.case, key):
        step, run = found
        spec = change.process.steps[step]
        done = replace(run.plan, result=values, trace=EffectMemory(key, run.memo))
        change.concluded = run.since
        change.label(spec, result)
        change.finish(spec, done, run.signatures)
        return
    # The step was taken away meanwhile. The record, and the undo, must still learn of it.
    undo = undoing(change.case, key)
    change.log("late_result", undo.step if undo else None, key=key, result=values)
    if undo:
        _update_undo(change, undo, replace(undo, result=values))


def stop(change: Change, key: str, status: RunStatus, text: str, question: str = "") -> None:
    """The effect waits for someone. It keeps its key, since it may have happened."""
    if (found := running(change.case, key)) and found[1].status == "running":
        step, run = found
        kind = "effect_failed" if status == "failed" else status
        change.log(kind, step, key=key, message=text[:MAX_NOTE])
        change.concluded = run.since
        _update(change, step, replace(run, status=status, note=text[:MAX_NOTE], question=question))


def decline(change: Change, key: str, problems: tuple[Problem, ...], fatal: bool) -> None:
    """Surely nothing happened: the case fails, or the step opens for a new round."""
    if found := running(change.case, key):
        step, run = found
        reason = " ".join(problem.message for problem in problems)[:MAX_NOTE]
        change.log("effect_failed", step, key=key, message=reason)
        change.concluded = run.since
        change.void(step)
        if fatal and not unsettled(change.process, change.case):
            change.end("failed", reason, step)
        else:
            change.open(change.process.steps[step])
            change.put(step, replace(change.case.position.open[step], failure=problems))


def undone(change: Change, key: str, error: str = "") -> None:
    undo = undoing(change.case, key)
    if undo and not error:
        change.log("undone", undo.step, round=undo.round, key=key)
        change.move(undoing=tuple(u for u in change.case.position.undoing if u is not undo))
    elif undo and error != undo.error:
        change.log("undo_failed", undo.step, round=undo.round, error=error)
        _update_undo(change, undo, replace(undo, error=error))


def _update(change: Change, step: str, run: EffectRun) -> None:
    open_step = change.case.position.open[step]
    change.put(step, replace(open_step, run=run, stamp=change.case.seq))


def _update_undo(change: Change, old: Undo, new: Undo) -> None:
    change.move(undoing=tuple(new if u is old else u for u in change.case.position.undoing))
