"""Which open step a message answers."""

from stepsign.core import permissions
from stepsign.core.actors import Caller
from stepsign.core.case.state import CaseState, OpenStep
from stepsign.core.commands.effects import interrupted
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import refusal
from stepsign.core.hashing import Json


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
        raise refusal(
            "round", "wrong_step", f"{spec.name} is in round {open_step.round}. Answer that."
        )
    if open_step.working:
        raise refusal("step", "wrong_step", f"{spec.name} is running. Wait for its outcome.")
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
        known = isinstance(named, str) and named in process.steps
        what = f"{named} is not open" if known else "There is no such step"
        raise refusal("step", "wrong_step", f"{what}. Answer {' or '.join(open_steps)}.")
    open_steps = {
        name: open_step for name, open_step in open_steps.items() if not open_step.working
    } or open_steps
    if len(open_steps) > 1:
        raise refusal(
            "step", "missing", f"Several steps are open. Name one: {', '.join(open_steps)}."
        )
    ((name, open_step),) = open_steps.items()
    if is_bare_proceed(data) and open_step.proposal:
        raise refusal("step", "wrong_step", f"{name} waits for people to sign. Wait for them.")
    return name
