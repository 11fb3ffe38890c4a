"""Who a case waits for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, cast

from stepsign.core.actors import ADMIN, SERVER
from stepsign.core.case.signatures import role_and_person, wanted_roles
from stepsign.core.case.state import CaseState
from stepsign.core.definition.configured import ConfiguredProcess

# The index of waits also holds the step that can begin a next pass. The prefix keeps it out of
# the searches and counts by step, since the case is not at that step.
NEXT_PASS, NEXT_PREFIX = "next_pass", "+"

Awaits = Literal["answer", "signature", "resolution"]


@dataclass(frozen=True)
class Wait:
    step: str  # its key
    awaits: Awaits
    role: str  # empty where the step is the opener's, or an invited person's
    person: str | None  # the one in charge, if there is one
    since: datetime


def waits(process: ConfiguredProcess, case: CaseState) -> list[Wait]:
    found: list[Wait] = []
    for key, step in case.position.open.items():
        people: dict[str, str | None] = {}
        if held := step.proposal:
            for role, person in map(role_and_person, [*wanted_roles(held), *held.escalated]):
                people[role] = None if role in people else person
            kind, since = "signature", held.submission.at
        elif step.run and step.run.status == "in_doubt":
            people, kind, since = {ADMIN: None}, "resolution", step.run.plan.at
        elif not step.working:
            if own_role := process.step(key).role:
                people = {} if step.invited_only else {own_role: step.person or step.assignee}
                people |= {"": case.in_place_of(step.invited[0])} if step.invited else {}
            elif case.owner == SERVER.actor.name:
                people = dict.fromkeys([*sorted(process.working_roles), ADMIN])
            else:
                people = {"": case.owner}
            people |= dict.fromkeys(step.escalated)
            kind, since = "answer", step.opened_at
        found += [
            Wait(key, cast(Awaits, kind), role, _in_charge(case, role, person), since)
            for role, person in people.items()
        ]
    return found


def _in_charge(case: CaseState, role: str, person: str | None) -> str | None:
    return case.in_place_of(person) if role and person else person
