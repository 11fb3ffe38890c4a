"""Who may sign, and which signatures are still missing."""

from collections.abc import Collection, Iterable, Sequence

from pydantic_core import to_jsonable_python

from stepsign.core.actors import Caller
from stepsign.core.case.state import CaseState, Proposal, Submission
from stepsign.core.errors import Problem
from stepsign.core.hashing import fingerprint


def digest_of(
    case_id: str, step: str, round: int, submission: Submission, roles: Sequence[str]
) -> str:
    """What a person signs. Every part of it is in the ledger, so anyone can work it out again."""
    signed = {"case": case_id, "step": step, "round": round, "submission": submission}
    return fingerprint(to_jsonable_python({**signed, "roles": roles}))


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


def roles_held(caller: Caller, case: CaseState, proposal: Proposal) -> tuple[str, ...]:
    stands_in = any(caller.holds(role, case.process) for role in proposal.escalated)
    roles = dict.fromkeys(proposal.roles)
    return tuple(role for role in roles if stands_in or caller.holds(role, case.process))


def barred(case: CaseState, proposal: Proposal) -> set[str]:
    """Those who cannot sign whatever their roles: the interested, and those who have signed."""
    signed = {signature.by for signature in proposal.signatures}
    return case.opener.parties | proposal.submission.by.parties | signed


def unsignable(case: CaseState, proposal: Proposal, everyone: Iterable[Caller]) -> list[str]:
    """The signatures that would still be missing if all who may sign did."""
    excluded = barred(case, proposal)
    people = [c for c in everyone if c.actor.kind == "person" and c.actor.name not in excluded]
    return missing_roles(proposal, *(roles_held(person, case, proposal) for person in people))


def obstacle(caller: Caller, case: CaseState, proposal: Proposal) -> Problem | None:
    """Why this caller cannot sign this proposal, if so."""
    name = caller.actor.name
    if caller.actor.kind != "person":
        reason = "An agent cannot sign. Ask a person."
    elif name in case.opener.parties:
        reason = "You opened this case, or your agent did. Someone else must sign."
    elif name in proposal.submission.by.parties:
        reason = "You proposed this, or your agent did. Someone else must sign."
    elif name in barred(case, proposal):
        reason = "You have signed this already. The next signature must be someone else's."
    elif not set(roles_held(caller, case, proposal)) & set(wanted_roles(proposal)):
        reason = f"This waits for a signature by: {', '.join(missing_roles(proposal))}."
    else:
        return None
    return Problem("", "forbidden", reason)
