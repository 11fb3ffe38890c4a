"""A step's deadlines as moments."""

from datetime import datetime, timedelta

from stepsign.core.case.state import Timer
from stepsign.core.case.view import Case
from stepsign.core.definition.steps import StepSpec


def timers(spec: StepSpec, case: Case, now: datetime, wait: str) -> tuple[Timer, ...]:
    """For a wait that begins now."""
    found = []
    for deadline in (each for each in spec.deadlines if each.only in (None, wait)):
        after = deadline.after(case) if callable(deadline.after) else deadline.after
        if after is not None:
            due = now + after if isinstance(after, timedelta) else after
            due = due if due.tzinfo else due.replace(tzinfo=case.now.tzinfo)
            found.append(Timer(due, deadline.escalate_to, deadline.expire, deadline.copy_to))
    return tuple(found)
