"""What time does to an open step. It never answers or signs one."""

from dataclasses import dataclass, replace
from datetime import datetime

from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState, OpenStep, Timer
from stepsign.core.commands.base import Command
from stepsign.core.commands.cancel import why_it_must_finish
from stepsign.core.commands.effects import unsettled
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.i18n.text import Text


def next_deadline(process: ConfiguredProcess, case: CaseState) -> datetime | None:
    open_steps = case.position.open.values()
    return min(
        (timer.due for open_step in open_steps for timer in _armed(process, case, open_step)),
        default=None,
    )


def _armed(process: ConfiguredProcess, case: CaseState, open_step: OpenStep) -> list[Timer]:
    return [timer for timer in open_step.timers if not (timer.expire and unsettled(process, case))]


@dataclass(frozen=True)
class Expire(Command):
    """The timers that are due remind, escalate or end the case."""

    def apply(self, change: Change) -> None:
        for step, open_step in change.case.position.open.items():
            due = [t for t in _armed(change.process, change.case, open_step) if t.due <= change.now]
            if not due:
                continue
            # If nothing can cancel the case, an expiry only reminds.
            if any(timer.expire for timer in due) and not why_it_must_finish(change):
                unsigned = Text("Expired: {step} was not signed in time.", step=step)
                unanswered = Text("Expired: {step} was not answered in time.", step=step)
                change.end("canceled", unsigned if open_step.proposal else unanswered, step)
                return
            roles = tuple(dict.fromkeys(timer.escalate_to for timer in due if timer.escalate_to))
            for role in roles:
                change.log(events.Escalated(step, role))
            if not roles:
                change.log(events.Reminded(step, sorted({t.copy_to for t in due if t.copy_to})))
            open_step = replace(
                open_step, timers=tuple(timer for timer in open_step.timers if timer not in due)
            )
            if held := open_step.proposal:
                open_step = replace(
                    open_step, proposal=replace(held, escalated=(*held.escalated, *roles))
                )
            else:
                open_step = replace(open_step, escalated=(*open_step.escalated, *roles))
            change.put(step, open_step)
