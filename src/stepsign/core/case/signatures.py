"""What a person signs, and which signatures are still missing."""

from collections.abc import Collection, Iterable, Sequence

from stepsign.core.case.as_json import as_json
from stepsign.core.case.state import Proposal, Submission
from stepsign.core.hashing import fingerprint


def digest_of(
    case_id: str, step: str, round: int, submission: Submission, roles: Sequence[str]
) -> str:
    """What a person signs. Every part of it is in the ledger, so anyone can work it out again."""
    signed = {"case": case_id, "step": step, "round": round, "submission": as_json(submission)}
    return fingerprint({**signed, "roles": list(roles)})


def unfilled(roles: Sequence[str], holders: Sequence[Collection[str]]) -> list[str]:
    """The roles left over when each holder fills at most one, in the best way.

    Someone who holds two of the roles is moved to whichever no one else can fill.
    """
    filled_by: dict[int, int] = {}

    def seat(holder: int, tried: set[int]) -> bool:
        for place, role in enumerate(roles):
            if role in holders[holder] and place not in tried:
                tried.add(place)
                if place not in filled_by or seat(filled_by[place], tried):
                    filled_by[place] = holder
                    return True
        return False

    for holder in range(len(holders)):
        seat(holder, set())
    return [role for place, role in enumerate(roles) if place not in filled_by]


def missing_roles(proposal: Proposal, *more: Collection[str]) -> list[str]:
    """One role for each signature that is missing, once the holders of `more` have signed too."""
    return unfilled(proposal.roles, [*(signed.roles for signed in proposal.signatures), *more])


def wanted_roles(proposal: Proposal) -> list[str]:
    """Every role whose signature would bring the proposal closer."""
    missing = len(missing_roles(proposal))
    return [r for r in dict.fromkeys(proposal.roles) if len(missing_roles(proposal, [r])) < missing]


def requirement(role: str, person: str | None) -> str:
    return f"{role}@{person}" if person else role


def people_in(requirements: Iterable[str]) -> list[str]:
    return [person for _, person in map(role_and_person, requirements) if person]


def role_and_person(required: str) -> tuple[str, str | None]:
    role, _, person = required.partition("@")
    return role, person or None
