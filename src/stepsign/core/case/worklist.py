"""Who a case waits for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stepsign.core.actors import ADMIN
from stepsign.core.case.signatures import wanted_roles
from stepsign.core.case.state import CaseState
from stepsign.core.definition.configured import Setup


@dataclass(frozen=True)
class Wait:
    step: str
    awaits: Literal["answer", "signature", "resolution"]
    role: str  # empty where the step is the opener's
    person: str | None  # the one in charge, if there is one
    since: datetime


def waits(setup: Setup, case: CaseState) -> list[Wait]:
    found = []
    for step, slot in case.position.open.items():
        if held := slot.proposal:
            roles = dict.fromkeys([*wanted_roles(held), *held.escalated])
            found += [Wait(step, "signature", role, None, held.submission.at) for role in roles]
        elif slot.run and slot.run.status == "in_doubt":
            found.append(Wait(step, "resolution", ADMIN, None, slot.run.plan.at))
        elif not slot.working:
            role = setup.steps[step].role or ""
            person = slot.assignee if role else case.opener.acts_for or case.opener.name
            awaited = {role: person} | dict.fromkeys(slot.escalated)
            found += [Wait(step, "answer", *who, slot.opened_at) for who in awaited.items()]
    return found
