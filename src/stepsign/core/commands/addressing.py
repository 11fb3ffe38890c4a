"""Which open step a message answers, and whether its sender may."""

from dataclasses import dataclass

from pydantic import BaseModel

from stepsign.core.actors import ADMIN, Caller
from stepsign.core.case.state import CaseState, Slot
from stepsign.core.commands.effects import interrupted
from stepsign.core.definition.configured import Setup
from stepsign.core.definition.steps import Spec
from stepsign.core.errors import refusal
from stepsign.core.hashing import Json


@dataclass(frozen=True)
class Attempt:
    """A well-formed answer to a step as it stood when the message arrived."""

    spec: Spec
    answer: BaseModel


def is_bare_proceed(data: Json) -> bool:
    return data.keys() == {"proceed"}


def fields_of(data: Json) -> Json:
    return {name: value for name, value in data.items() if name not in ("step", "round")}


def as_it_stands(setup: Setup, case: CaseState, step: str) -> Spec:
    spec, slot = setup.steps[step], case.position.open.get(step)
    if slot and slot.run:
        return interrupted(spec, slot.run.status)
    return interrupted(spec, "failed") if slot and lacks_preview(spec, slot) else spec


def lacks_preview(spec: Spec, slot: Slot) -> bool:
    skipped = spec.preview_if is not None and slot.preview is None
    return spec.preview is not None and slot.shown is None and not skipped


def is_for_people(setup: Setup, spec: Spec) -> bool:
    return spec.name in setup.people_only or spec.role == ADMIN


def aim(setup: Setup, case: CaseState, caller: Caller, data: Json) -> Spec:
    spec = as_it_stands(setup, case, _addressed(setup, case, data))
    slot = case.position.open[spec.name]
    if data.get("round") not in (None, slot.round, str(slot.round)):
        raise refusal("round", "wrong_step", f"{spec.name} is in round {slot.round}. Answer that.")
    if slot.working:
        raise refusal("step", "wrong_step", f"{spec.name} is running. Wait for its outcome.")
    check_may_answer(setup, case, caller, spec)
    if slot.proposal and slot.proposal.submission.by.name != caller.actor.name:
        raise refusal(
            "step",
            "forbidden",
            f"{spec.name} waits for signatures on the answer of {slot.proposal.submission.by.name}"
            ", who alone can replace it. A signer can send it back.",
        )
    return spec


def check_may_answer(setup: Setup, case: CaseState, caller: Caller, spec: Spec) -> None:
    if not setup.may_answer(caller, case, spec):
        who = f"the role {spec.role}" if spec.role else f"the case's opener, {case.opener.name}"
        raise refusal("step", "forbidden", f"{spec.name} is answered by {who}.")
    if is_for_people(setup, spec) and caller.actor.kind != "person":
        raise refusal(
            "step", "forbidden", f"Only a person may answer {spec.name}. Ask one to use the inbox."
        )


def _addressed(setup: Setup, case: CaseState, data: Json) -> str:
    slots = case.position.open
    named = data.get("step")
    if named is not None:
        if isinstance(named, str) and named in slots:
            return named
        known = isinstance(named, str) and named in setup.steps
        what = f"{named} is not open" if known else "There is no such step"
        raise refusal("step", "wrong_step", f"{what}. Answer {' or '.join(slots)}.")
    slots = {name: slot for name, slot in slots.items() if not slot.working} or slots
    if len(slots) > 1:
        raise refusal("step", "missing", f"Several steps are open. Name one: {', '.join(slots)}.")
    ((name, slot),) = slots.items()
    if is_bare_proceed(data) and slot.proposal:
        raise refusal("step", "wrong_step", f"{name} waits for people to sign. Wait for them.")
    return name
