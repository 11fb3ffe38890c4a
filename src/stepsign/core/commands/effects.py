"""An effect from its release to its result. `effect_outcomes` has what its worker reports."""

import json
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model, field_validator

from stepsign.core.actors import ADMIN
from stepsign.core.case import events, finishing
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
from stepsign.core.hashing import Json, fingerprint
from stepsign.core.schema.fields import as_model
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
        begun = (
            open_step.run
            and open_step.run.status in ("running", "in_doubt")
            and not open_step.run.paused
        )
        if begun and process.step(step).irreversible:
            return step
    return None


def undoing(case: CaseState, key: str) -> Undo | None:
    return next((undo for undo in case.position.undoing if undo.trace.key == key), None)


def carry_out(
    change: Change, spec: StepSpec, submission: Submission, signatures: tuple[Signature, ...] = ()
) -> None:
    """An answer has all that it needs: finish its step, or start the step's effect."""
    if spec.effect is None:
        kept, statuses = _on_finish(spec, submission.result, signed=bool(signatures))
        change.finish(spec, replace(submission, result=kept), signatures, statuses)
        return
    open_step = change.case.position.open[spec.key]
    # An item keeps its round when it opens again.
    attempt = [open_step.stamp] if spec.round else []
    key = fingerprint([change.case.id, spec.name, open_step.round, *attempt])[:32]
    since = change.log(events.Started(spec.name, open_step.round, key, submission))
    run = EffectRun(key, submission, signatures, since)
    change.put(
        spec.key, replace(open_step, proposal=None, run=run, stamp=since, failure=(), timers=())
    )


def _on_finish(spec: StepSpec, result: Json, signed: bool) -> tuple[Json, list[str] | None]:
    """The result to keep and, if people signed it, the fields in which it differs."""
    if not spec.on_finish:
        return result, [] if signed else None
    given = as_model(spec.result, result)
    before, kept = given.model_dump(mode="json"), spec.on_finish(given)
    if not isinstance(kept, spec.result):
        raise DefinitionError(f"on_finish= of {spec.name} must return a {spec.result.__name__}.")
    after = kept.model_dump(mode="json")
    if not signed:
        return after, None
    for path, was, now in finishing.differences(before, after):
        if not (finishing.is_plain(was, now) and finishing.is_status(kept, path)):
            raise DefinitionError(
                f"on_finish= of {spec.name} changes {finishing.dotted(path)}, which was signed. It "
                "may set a status: a Literal, a bool or a text named status. Work out anything "
                "else in the step."
            )
    return after, [finishing.dotted(path) for path, *_ in finishing.differences(result, after)]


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
    spec, values = change.process.step(step), result.model_dump(mode="json")
    done = replace(
        run.plan,
        result=values,
        files=tuple(dict.fromkeys([*run.plan.files, *context.contents])),
        warnings=tuple(dict.fromkeys([*run.plan.warnings, *context.warnings])),
        trace=run.trace,
        texts=run.plan.texts | dict(sources_in([values, context.warnings], context.texts)),
    )
    change.concluded = run.since
    change.label(spec, result)
    change.finish(spec, done, run.signatures)


def as_note(change: Change, text: str) -> str:
    """In the server's language, and no longer than the ledger keeps."""
    return change.process.catalogue.translate(text) if len(text) <= MAX_NOTE else text[:MAX_NOTE]


def update_run(change: Change, step: str, run: EffectRun) -> None:
    open_step = change.case.position.open[step]
    change.put(step, replace(open_step, run=run, stamp=change.case.seq))
