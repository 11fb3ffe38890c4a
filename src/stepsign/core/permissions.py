"""Who may do what. Every channel asks here. Each `why_cannot` gives None if the caller may."""

from collections.abc import Collection, Iterable

from stepsign.core.actors import ADMIN, AUDITOR, SERVER, Caller
from stepsign.core.case.signatures import missing_roles, role_and_person, wanted_roles
from stepsign.core.case.state import CaseState, Proposal, Signature, Submission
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
    return caller.by_server or is_opener(caller, case) or sees_all(process, caller)


def sees_step(process: ConfiguredProcess, caller: Caller, step: str) -> bool:
    """In every case that they see, whoever answered it."""
    roles = process.steps[step].visible_to
    if roles is None or caller.by_server:
        return True
    return any(caller.holds(role, process.name) for role in (*roles, AUDITOR))


def sees_reports(process: ConfiguredProcess, caller: Caller) -> bool:
    """A report is made of all cases, and may draw on any step."""
    steps = process.hidden_steps
    return sees_all(process, caller) and all(sees_step(process, caller, step) for step in steps)


def sees_open_step(process: ConfiguredProcess, caller: Caller, case: CaseState, key: str) -> bool:
    """A hidden one: they gave its answer, sign it, or are to answer it."""
    step = case.position.open[key]
    if proposal := step.proposal:
        signs = why_cannot_sign(caller, case, proposal) is None
        return signs or took_part(caller, proposal.submission, proposal.signatures)
    if run := step.run:
        resolves = run.status == "in_doubt" and caller.holds(ADMIN, process.name)
        return resolves or took_part(caller, run.plan, run.signatures)
    return why_cannot_answer(process, caller, case, process.step(key)) is None


def took_part(caller: Caller, submission: Submission, signatures: Iterable[Signature]) -> bool:
    return caller.actor.name in {*submission.by.parties, *(each.by for each in signatures)}


def takes_part(process: ConfiguredProcess, caller: Caller, case: CaseState) -> bool:
    """Whether the caller can have anything to do in the case, and not only read it."""
    roles = (*process.roles, *process.event_roles, ADMIN)
    return (
        caller.by_server
        or is_opener(caller, case)
        or any(caller.holds(role, process.name) for role in roles)
    )


def is_opener(caller: Caller, case: CaseState) -> bool:
    """Or the person for whom the opener acts, or the successor of either."""
    return caller.actor.name in openers(case)


def openers(case: CaseState) -> set[str]:
    return case.opener.parties | {case.owner}


def _is(case: CaseState, name: str, person: str) -> bool:
    """A process may have a name as someone typed it."""
    successors = {leaver.casefold(): heir for leaver, heir in case.position.successors.items()}
    return name.casefold() in (person.casefold(), successors.get(person.casefold(), "").casefold())


def _acts_as(caller: Caller, case: CaseState, person: str, but: Collection[str] = ()) -> bool:
    """As that person, their successor or their deputy. No deputy stands in for those in `but`."""
    names = (*caller.actor.parties, *(name for name in caller.deputy_for if name not in but))
    return any(_is(case, name, person) for name in names)


def is_for_people(process: ConfiguredProcess, spec: StepSpec) -> bool:
    return spec.name in process.people_only or spec.role == ADMIN


def why_cannot_answer(
    process: ConfiguredProcess, caller: Caller, case: CaseState, spec: StepSpec
) -> Problem | None:
    if caller.by_server:
        return None
    open_step, step = case.position.open.get(spec.key), spec.name
    person = open_step.person if open_step and spec.role != ADMIN else None
    escalated = open_step.escalated if open_step and spec.role != ADMIN else ()
    stands_in = any(caller.holds(role, process.name) for role in escalated)
    if spec.role and not (stands_in or caller.holds(spec.role, process.name)):
        reason = Text("{step} is answered by the role {role}.", step=step, role=spec.role)
    elif person and not (stands_in or _acts_as(caller, case, person)):
        reason = Text("{step} is answered by {name}.", step=step, name=person)
    elif not (spec.role or stands_in or _answers_for_opener(process, caller, case)):
        opener = case.owner if case.position.successors else case.opener.name
        reason = Text("{step} is answered by the case's opener, {name}.", step=step, name=opener)
    elif is_for_people(process, spec) and caller.actor.kind != "person":
        reason = Text("Only a person may answer {step}. Ask one to use the inbox.", step=step)
    else:
        return None
    return Problem("step", "forbidden", reason)


def _answers_for_opener(process: ConfiguredProcess, caller: Caller, case: CaseState) -> bool:
    """In a case that a schedule opened, all who work in the process do."""
    roles = (*process.working_roles, ADMIN) if case.owner == SERVER.actor.name else ()
    return is_opener(caller, case) or any(caller.holds(role, process.name) for role in roles)


def why_cannot_send_event(
    process: ConfiguredProcess, caller: Caller, spec: StepSpec
) -> Problem | None:
    if spec.role and caller.holds(spec.role, process.name):
        return None
    reason = Text("{step} is answered by the role {role}.", step=spec.name, role=spec.role)
    return Problem("", "forbidden", reason)


def why_cannot_hand_over(caller: Caller, process: str) -> Problem | None:
    if caller.by_server or (caller.actor.kind == "person" and caller.holds(ADMIN, process)):
        return None
    return Problem("", "forbidden", Text("Only an admin can hand cases over."))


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
    if is_admin or is_opener(caller, case) or caller.by_server:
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
    excluded = barred(case, proposal)

    def fills(role: str, person: str | None) -> bool:
        named = person is None or _acts_as(caller, case, person, but=excluded)
        return named and caller.holds(role, case.process)

    required = dict.fromkeys(proposal.roles)
    return tuple(each for each in required if stands_in or fills(*role_and_person(each)))


def on_behalf_of(caller: Caller, case: CaseState, roles: Iterable[str]) -> tuple[str, ...]:
    """The named people for whom a signature in these roles is given, as deputy or successor."""
    named = {person for _, person in map(role_and_person, roles) if person}
    others = (person for person in named if person.casefold() != caller.actor.name.casefold())
    return tuple(sorted(person for person in others if _acts_as(caller, case, person)))


def still_counts(signer: Caller, case: CaseState, proposal: Proposal, signature: Signature) -> bool:
    """Whether its signer still holds its roles. A deputy's span may have ended since."""
    stands_in = any(signer.holds(role, case.process) for role in proposal.escalated)
    roles = (role for role, _ in map(role_and_person, signature.roles))
    return stands_in or all(signer.holds(role, case.process) for role in roles)


def barred(case: CaseState, proposal: Proposal) -> set[str]:
    """Those who cannot sign whatever their roles: the interested, and those who have signed."""
    signed = {name for each in proposal.signatures for name in (each.by, *each.on_behalf_of)}
    return openers(case) | proposal.submission.by.parties | signed


def unsignable(case: CaseState, proposal: Proposal, everyone: Iterable[Caller]) -> list[str]:
    """The signatures that would still be missing if all who may sign did."""
    excluded = barred(case, proposal)
    people = [c for c in everyone if c.actor.kind == "person" and c.actor.name not in excluded]
    return missing_roles(proposal, *(roles_held(person, case, proposal) for person in people))
