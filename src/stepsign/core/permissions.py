"""Who may do what. Every channel asks here. Each `why_cannot` gives None if the caller may."""

from collections.abc import Iterable

from stepsign.core.actors import ADMIN, AUDITOR, Caller
from stepsign.core.case.signatures import missing_roles, wanted_roles
from stepsign.core.case.state import CaseState, Proposal
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import Problem, Refused
from stepsign.i18n.text import Text


def require(problem: Problem | None) -> None:
    if problem:
        raise Refused(problem)


def sees_all(process: ConfiguredProcess, caller: Caller) -> bool:
    # An agent with the role admin can do nothing with it but watch the effects in doubt.
    oversees = caller.actor.kind == "person" or process.can_be_in_doubt
    overseers = (AUDITOR, ADMIN) if oversees else (AUDITOR,)
    return any(caller.holds(role, process.name) for role in (*process.roles, *overseers))


def sees(process: ConfiguredProcess, caller: Caller, case: CaseState) -> bool:
    return is_opener(caller, case) or sees_all(process, caller)


def takes_part(process: ConfiguredProcess, caller: Caller, case: CaseState) -> bool:
    """Whether the caller can have anything to do in the case, and not only read it."""
    roles = (*process.roles, ADMIN)
    return is_opener(caller, case) or any(caller.holds(role, process.name) for role in roles)


def is_opener(caller: Caller, case: CaseState) -> bool:
    """Or the person for whom the opener acts."""
    return caller.actor.name in case.opener.parties


def is_for_people(process: ConfiguredProcess, spec: StepSpec) -> bool:
    return spec.name in process.people_only or spec.role == ADMIN


def why_cannot_answer(
    process: ConfiguredProcess, caller: Caller, case: CaseState, spec: StepSpec
) -> Problem | None:
    open_step, step = case.position.open.get(spec.name), spec.name
    escalated = open_step.escalated if open_step and spec.role != ADMIN else ()
    stands_in = any(caller.holds(role, process.name) for role in escalated)
    if spec.role and not (stands_in or caller.holds(spec.role, process.name)):
        reason = Text("{step} is answered by the role {role}.", step=step, role=spec.role)
    elif not (spec.role or stands_in or is_opener(caller, case)):
        opener = case.opener.name
        reason = Text("{step} is answered by the case's opener, {name}.", step=step, name=opener)
    elif is_for_people(process, spec) and caller.actor.kind != "person":
        reason = Text("Only a person may answer {step}. Ask one to use the inbox.", step=step)
    else:
        return None
    return Problem("step", "forbidden", reason)


def why_cannot_replace(caller: Caller, step: str, proposal: Proposal) -> Problem | None:
    if (proposer := proposal.submission.by.name) == caller.actor.name:
        return None
    reason = Text(
        "{step} waits for signatures on the answer of {name}, who alone can replace it. A signer "
        "can send it back.",
        step=step,
        name=proposer,
    )
    return Problem("step", "forbidden", reason)


def why_cannot_cancel(caller: Caller, case: CaseState) -> Problem | None:
    is_admin = caller.actor.kind == "person" and caller.holds(ADMIN, case.process)
    if is_admin or is_opener(caller, case):
        return None
    reason = Text("Only {name} or an admin can cancel this case.", name=case.opener.name)
    return Problem("", "forbidden", reason)


def why_cannot_ever_sign(process: ConfiguredProcess, caller: Caller) -> Problem | None:
    signs = any(caller.holds(role, process.name) for role in process.signing_roles)
    if signs and caller.actor.kind == "person":
        return None
    return Problem("", "forbidden", Text("Only a person with a signing role can sign."))


def why_cannot_sign(caller: Caller, case: CaseState, proposal: Proposal) -> Problem | None:
    name = caller.actor.name
    if caller.actor.kind != "person":
        reason = Text("An agent cannot sign. Ask a person.")
    elif is_opener(caller, case):
        reason = Text("You opened this case, or your agent did. Someone else must sign.")
    elif name in proposal.submission.by.parties:
        reason = Text("You proposed this, or your agent did. Someone else must sign.")
    elif name in barred(case, proposal):
        reason = Text("You have signed this already. The next signature must be someone else's.")
    elif not set(roles_held(caller, case, proposal)) & set(wanted_roles(proposal)):
        reason = Text("This waits for a signature by: {roles}.", roles=missing_roles(proposal))
    else:
        return None
    return Problem("", "forbidden", reason)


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
