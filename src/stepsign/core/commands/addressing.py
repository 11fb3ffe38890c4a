"""Which open step a message answers."""

from functools import partial

from stepsign.core import permissions
from stepsign.core.actors import Caller
from stepsign.core.case.state import CaseState, OpenStep, step_of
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
    spec, open_step = process.step(step), case.position.open.get(step)
    if open_step and open_step.run:
        return interrupted(spec, open_step.run.status)
    return interrupted(spec, "failed") if open_step and lacks_preview(spec, open_step) else spec


def lacks_preview(spec: StepSpec, open_step: OpenStep) -> bool:
    skipped = spec.preview_if is not None and open_step.preview is None
    return spec.preview is not None and open_step.shown is None and not skipped


def resolve_step(
    process: ConfiguredProcess, case: CaseState, caller: Caller, data: Json
) -> StepSpec:
    spec = effective_step(process, case, _addressed(process, case, caller, data))
    open_step = case.position.open[spec.key]
    if data.get("round") not in (None, open_step.round, str(open_step.round)):
        fix = Text(
            "{step} is in round {round}. Answer that.", step=spec.name, round=open_step.round
        )
        raise refusal("round", "wrong_step", fix)
    released = open_step.event_key is not None or (open_step.due and caller.by_server)
    if open_step.working and not released:
        fix = Text("{step} is running. Wait for its outcome.", step=spec.name)
        raise refusal("step", "wrong_step", fix)
    permissions.require(permissions.why_cannot_answer(process, caller, case, spec))
    if open_step.proposal:
        permissions.require(
            permissions.why_cannot_replace(caller, case, spec.name, open_step.proposal)
        )
    return spec


def _addressed(process: ConfiguredProcess, case: CaseState, caller: Caller, data: Json) -> str:
    open_steps = case.position.open
    names = list(dict.fromkeys(map(step_of, open_steps)))
    named = data.get("step")
    if named is not None and named not in names:
        choice = either(Text("{step}", step=name) for name in names)
        fix = Text("There is no such step. Answer {choice}.", choice=choice)
        if isinstance(named, str) and named in process.steps:
            fix = Text("{step} is not open. Answer {choice}.", step=named, choice=choice)
        raise refusal("step", "wrong_step", fix)
    keys = [key for key in open_steps if named in (None, step_of(key))]
    if (round := data.get("round")) is not None and any("." in key for key in keys):
        keys = [key for key in keys if str(open_steps[key].round) == str(round)]
        if not keys:
            fix = Text("No step is open in round {round}.", round=str(round)[:20])
            raise refusal("round", "wrong_step", fix)
    keys = [key for key in keys if not open_steps[key].working] or keys
    if len(keys) > 1 and all(key in process.overlapping for key in keys):
        keys = [key for key in keys if _fits(process, case, caller, key, data)] or keys
    if len(names := list(dict.fromkeys(map(step_of, keys)))) > 1:
        fix = Text("Several steps are open. Name one: {steps}.", steps=names)
        raise refusal("step", "missing", fix)
    if len(keys) > 1:
        why_not = partial(permissions.why_cannot_answer, process, caller, case)
        keys = [key for key in keys if not why_not(process.step(key))] or keys[:1]
    if len(keys) > 1:
        rounds = [open_steps[key].round for key in keys]
        fix = Text("Several items are open. Name the round of one: {rounds}.", rounds=rounds)
        raise refusal("round", "missing", fix)
    name, open_step = names[0], open_steps[keys[0]]
    if named is None and is_bare_proceed(data) and open_step.proposal:
        fix = Text("{step} waits for people to sign. Wait for them.", step=name)
        raise refusal("step", "wrong_step", fix)
    return keys[0]


def _fits(
    process: ConfiguredProcess, case: CaseState, caller: Caller, key: str, data: Json
) -> bool:
    """A caller who names no step may not know that someone else has begun another pass."""
    spec = process.step(key)
    known = fields_of(data).keys() <= spec.form.model_fields.keys()
    return known and not permissions.why_cannot_answer(process, caller, case, spec)
