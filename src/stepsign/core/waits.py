"""Who a case waits for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stepsign.core.setup import Setup
from stepsign.core.signoff import wanted_roles
from stepsign.core.state import CaseState


@dataclass(frozen=True)
class Wait:
    step: str
    awaits: Literal["answer", "signature"]
    role: str  # empty where the step is the opener's
    person: str | None  # the one in charge, if there is one
    since: datetime


def waits(setup: Setup, case: CaseState) -> list[Wait]:
    found = []
    for step, slot in case.position.open.items():
        if slot.proposal:
            since = slot.proposal.submission.at
            found += [Wait(step, "signature", r, None, since) for r in wanted_roles(slot.proposal)]
        elif role := setup.steps[step].role:
            found.append(Wait(step, "answer", role, slot.assignee, slot.opened_at))
        else:
            opener = case.opener.acts_for or case.opener.name
            found.append(Wait(step, "answer", "", opener, slot.opened_at))
    return found
