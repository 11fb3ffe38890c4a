"""What time does to an open step. It never answers or signs one."""

from dataclasses import replace
from datetime import datetime

from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState, Slot, Timer
from stepsign.core.commands.effects import unsettled
from stepsign.core.definition.configured import Setup


def next_deadline(setup: Setup, case: CaseState) -> datetime | None:
    slots = case.position.open.values()
    return min((timer.due for slot in slots for timer in _armed(setup, case, slot)), default=None)


def _armed(setup: Setup, case: CaseState, slot: Slot) -> list[Timer]:
    return [timer for timer in slot.timers if not (timer.expire and unsettled(setup, case))]


def fire(change: Change) -> None:
    for step, slot in change.case.position.open.items():
        due = [t for t in _armed(change.setup, change.case, slot) if t.due <= change.now]
        if not due:
            continue
        if any(timer.expire for timer in due):
            what = "signed" if slot.proposal else "answered"
            change.end("canceled", f"Expired: {step} was not {what} in time.", step)
            return
        roles = tuple(dict.fromkeys(timer.escalate_to for timer in due if timer.escalate_to))
        for role in roles:
            change.log("escalated", step, role=role)
        if not roles:
            change.log("reminded", step, copy_to=sorted({t.copy_to for t in due if t.copy_to}))
        slot = replace(slot, timers=tuple(timer for timer in slot.timers if timer not in due))
        if held := slot.proposal:
            slot = replace(slot, proposal=replace(held, escalated=(*held.escalated, *roles)))
        else:
            slot = replace(slot, escalated=(*slot.escalated, *roles))
        change.put(step, slot)
