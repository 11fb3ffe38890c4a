"""Giving a leaver's part in a case to someone else."""

from dataclasses import dataclass

from stepsign.core import named_people, permissions
from stepsign.core.actors import same_name
from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.signatures import people_in, wanted_roles
from stepsign.core.case.state import CaseState
from stepsign.core.commands.base import Command
from stepsign.core.commands.void_signatures import VoidSignatures
from stepsign.core.errors import Problem, refusal
from stepsign.core.hashing import Json


@dataclass(frozen=True)
class HandOver(Command):
    """The successor takes the leaver's place: wherever they are named, and as the opener."""

    leaver: str
    successor: str
    named_only: bool = False

    def apply(self, change: Change) -> None:
        case, position = change.case, change.case.position
        permissions.require(permissions.why_cannot_hand_over(change.caller, case.process))
        if not has_part(case, self.leaver, self.named_only):
            return
        change.log(events.HandedOver(None, self.leaver, self.successor, self.named_only))
        if self.named_only:
            moved = dict.fromkeys(_names_of(case, self.leaver), self.successor)
            change.move(reassigned=position.reassigned | moved)
        else:
            successors = self._passed_on(position.successors) | {self.leaver: self.successor}
            change.move(
                successors={a: b for a, b in successors.items() if a != b},
                reassigned=self._passed_on(position.reassigned),
            )
        VoidSignatures().apply(change)
        for key in position.open:
            for each in named_people.unfit(
                change.process, change.case, key, change.active_accounts
            ):
                if same_name(each.person, self.successor):
                    raise refusal("successor", "invalid", each.reason)

    def refused(self, change: Change, problems: tuple[Problem, ...], sent: Json | None) -> None:
        """With no entry in the ledger, so that a hand-over can be repeated freely."""
        change.problems = problems

    def _passed_on(self, heirs: dict[str, str]) -> dict[str, str]:
        return {a: self.successor if b == self.leaver else b for a, b in heirs.items()}


def has_part(case: CaseState, leaver: str, named_only: bool = False) -> bool:
    owns = case.owner == leaver and not named_only
    return not case.position.ending and bool(owns or _names_of(case, leaver))


def _names_of(case: CaseState, leaver: str) -> list[str]:
    """Their own and those of people whose place they have, as the open steps give them."""
    names: list[str | None] = []
    for step in case.position.open.values():
        names += [step.person, step.assignee, *step.invited]
        names += people_in(wanted_roles(step.proposal)) if step.proposal else []
    return [name for name in names if name and same_name(case.in_place_of(name), leaver)]
