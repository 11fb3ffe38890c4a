"""Giving a leaver's part in a case to someone else."""

from dataclasses import dataclass

from stepsign.core import permissions
from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.commands.base import Command


@dataclass(frozen=True)
class HandOver(Command):
    """The successor then counts as the leaver: as the opener, and wherever they are named."""

    leaver: str
    successor: str

    def apply(self, change: Change) -> None:
        permissions.require(permissions.why_cannot_hand_over(change.caller, change.case.process))
        position = change.case.position
        if position.ending or position.successors.get(self.leaver) == self.successor:
            return
        change.log(events.HandedOver(None, self.leaver, self.successor))
        earlier = {
            a: self.successor if b == self.leaver else b for a, b in position.successors.items()
        }
        successors = earlier | {self.leaver: self.successor}
        change.move(successors={a: b for a, b in successors.items() if a != b})
