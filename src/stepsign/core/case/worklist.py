"""Who a case waits for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stepsign.core.actors import ADMIN
from stepsign.core.case.signatures import wanted_roles
from stepsign.core.case.state import CaseState
from stepsign.core.definition.configured import ConfiguredProcess


@dataclass(frozen=True)
class Wait:
    step: str
    awaits: Literal["answer", "signature", "resolution"]
    role: str  # empty where the step is the opener's
    person: str | None  # the one in charge, if there is one
    since: datetime


def waits(process: ConfiguredProcess, case: CaseState) -> list[Wait]:
    found = []
    for step, open_step in case.position.open.items():
        if held := open_step.proposal:
            roles = dict.fromkeys([*wanted_roles(held), *held.escalated])
            found += [Wait(step, "signature", role, None, held.submission.at) for role in roles]
        elif open_step.run and open_step.run.status == "in_doubt":
            found.append(Wait(step, "resolution", ADMIN, None, open_step.run.plan.at))
        elif not open_step.working:
            role = process.steps[step].role or ""
            person = open_step.assignee if role else case.opener.acts_for or case.opener.name
            awaited = {role: person} | dict.fromkeys(open_step.escalated)
            found += [Wait(step, "answer", *who, open_step.opened_at) for who in awaited.items()]
    return found
