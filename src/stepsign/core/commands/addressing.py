"""Which open step a message answers."""

from stepsign.core import permissions
from stepsign.core.actors import Caller
from stepsign.core.case.state import CaseState, OpenStep
from stepsign.core.commands.effects import interrupted
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import refusal
from stepsign.core.hashing import Json
from stepsign.i18n.joining import either
from stepsign.i18n.text import Text


def is_bare_proceed(data: Json) -> bool:
    return data.keys() == {"proceed"}


def fields_of(data: Json) -> Json:
    return {name: value for name, value in data.items() if name not in ("step", "round")}


def effective_step(process: ConfiguredProcess, case: CaseState, step: str) -> StepSpec:
    spec, open_step = process.steps[step], case.position.open.get(step)
    if open_step and open_step.run:
        return interrupted(spec, open_step.run.status)
    return interrupted(spec, "failed") if open_step and lacks_preview(spec, open_step) else spec


def lacks_preview(spec: StepSpec, open_step: OpenStep) -> bool:
    skipped = spec.preview_if is not None and open_step.preview is None
    return spec.preview is not None and open_step.shown is None and not skipped


def resolve_step(
    process: ConfiguredProcess, case: CaseState, caller: Caller, data: Json
) -> StepSpec:
    spec = effective_step(process, case, _addressed(process, case, data))
    open_step = case.position.open[spec.name]
    if data.get("round") not in (None, open_step.round, str(open_step.round)):
        fix = Text(
            "{step} is in round {round}. Answer that.", step=spec.name, round=open_step.round
        )
        raise refusal("round", "wrong_step", fix)
    if open_step.working:
        fix = Text("{step} is running. Wait for its outcome.", step=spec.name)
        raise refusal("step", "wrong_step", fix)
    permissions.require(permissions.why_cannot_answer(process, caller, case, spec))
    if open_step.proposal:
        permissions.require(permissions.why_cannot_replace(caller, spec.name, open_step.proposal))
    return spec


def _addressed(process: ConfiguredProcess, case: CaseState, data: Json) -> str:
    open_steps = case.position.open
    named = data.get("step")
    if named is not None:
        if isinstance(named, str) and named in open_steps:
            return named
        choice = either(Text("{step}", step=name) for name in open_steps)
        fix = Text("There is no such step. Answer {choice}.", choice=choice)
        if isinstance(named, str) and named in process.steps:
            fix = Text("{step} is not open. Answer {choice}.", step=named, choice=choice)
        raise refusal("step", "wrong_step", fix)
    open_steps = {
        name: open_step for name, open_step in open_steps.items() if not open_step.working
    } or open_steps
    if len(open_steps) > 1:
        fix = Text("Several steps are open. Name one: {steps}.", steps=list(open_steps))
        raise refusal("step", "missing", fix)
    ((name, open_step),) = open_steps.items()
    if is_bare_proceed(data) and open_step.proposal:
        fix = Text("{step} waits for people to sign. Wait for them.", step=name)
        raise refusal("step", "wrong_step", fix)
    return name
