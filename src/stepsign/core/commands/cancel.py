"""Giving a case up."""

from dataclasses import dataclass

from stepsign.core import permissions
from stepsign.core.case.change import Change
from stepsign.core.case.final_steps import final_step
from stepsign.core.commands.base import Command
from stepsign.core.commands.effects import unsettled
from stepsign.core.errors import refusal
from stepsign.i18n.text import Text


@dataclass(frozen=True)
class Cancel(Command):
    reason: str = ""

    def apply(self, change: Change) -> None:
        case = change.case
        if ending := case.position.ending:
            raise refusal("", "wrong_step", Text("The case is {state} already.", state=ending))
        permissions.require(permissions.why_cannot_cancel(change.caller, case))
        if fix := why_it_must_finish(change):
            raise refusal("", "forbidden", fix)
        check_settled(change, "forbidden")
        change.end("canceled", self.reason)


def why_it_must_finish(change: Change) -> str | None:
    """None if the case can be given up, by a cancellation, a rejection or an expiry."""
    if final := final_step(change.process, change.case):
        return Text("{step} is final and cannot be undone. Finish the case.", step=final)
    done = {entry.step for entry in change.case.entries if entry.submission}
    for name, spec in change.process.steps.items():
        ask = spec.must_finish if name in done else None
        if ask and (reason := change.reader.query(ask, change.view())):
            return reason
    return None


def check_settled(change: Change, code: str) -> None:
    if step := unsettled(change.process, change.case):
        fix = Text("{step} has begun and has no undo. Await its outcome.", step=step)
        raise refusal("", code, fix)
