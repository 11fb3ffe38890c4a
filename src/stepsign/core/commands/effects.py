"""An effect from its release to its result. `effect_outcomes` has what its worker reports."""

import json
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model, field_validator

from stepsign.core.actors import ADMIN
from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.state import (
    CaseState,
    EffectRun,
    RunStatus,
    Signature,
    Submission,
    Undo,
)
from stepsign.core.case.view import StepContext
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import Gate, StepSpec
from stepsign.core.errors import DefinitionError, refusal
from stepsign.core.hashing import fingerprint
from stepsign.i18n.text import Text, sources_in

MAX_NOTE = 8_000


class QuestionAnswer(BaseModel):
    answer: str = Field(title=Text("Answer"), description=Text("Your answer to the question."))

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
        result = Field(None, title=Text("Result"), description=Text("What came of it, if it did."))
        form = create_model(
            "Resolution",
            happened=(
                bool,
                Field(
                    title=Text("Happened"),
                    description=Text("Whether it did take effect. Check at the source."),
                ),
            ),
            result=(optional, result),
            comment=(str, Field(max_length=MAX_NOTE, description=Text("How you checked."))),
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
    since = change.log(events.Started(spec.name, open_step.round, key, submission))
    run = EffectRun(key, submission, signatures, since)
    change.put(
        spec.name, replace(open_step, proposal=None, run=run, stamp=since, failure=(), timers=())
    )


def resume(change: Change, step: str, run: EffectRun, answer: Any) -> None:
    """Take the answer to an interrupted step."""
    if run.status == "in_doubt":
        if answer.happened != (answer.result is not None):
            code = "missing" if answer.happened else "invalid"
            raise refusal("result", code, Text("Give the result if it happened, and only then."))
        change.log(events.Resolved(step, answer.happened, answer.comment))
        if answer.happened:
            succeed(change, step, run, answer.result, StepContext())
        else:
            note = as_note(change, Text("It did not take effect."))
            update_run(change, step, replace(run, status="failed", note=note))
        return
    given = {run.question: answer.answer} if run.status == "asking" else {}
    since = change.log(events.Resumed(step, answer.answer if given else ""))
    update_run(
        change, step, EffectRun(run.key, run.plan, run.signatures, since, memo=run.memo | given)
    )


def succeed(
    change: Change, step: str, run: EffectRun, result: BaseModel, context: StepContext
) -> None:
    spec, values = change.process.steps[step], result.model_dump(mode="json")
    texts = run.plan.texts | dict(sources_in(values, context.texts))
    done = replace(run.plan, result=values, trace=run.trace, texts=texts)
    change.concluded = run.since
    change.label(spec, result)
    change.finish(spec, done, run.signatures)


def as_note(change: Change, text: str) -> str:
    """In the server's language, and no longer than the ledger keeps."""
    return change.process.catalogue.translate(text) if len(text) <= MAX_NOTE else text[:MAX_NOTE]


def update_run(change: Change, step: str, run: EffectRun) -> None:
    open_step = change.case.position.open[step]
    change.put(step, replace(open_step, run=run, stamp=change.case.seq))
