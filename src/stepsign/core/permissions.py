"""Who may do what. Every channel asks here. Each `why_cannot` gives None if the caller may."""

from collections.abc import Collection, Iterable
from typing import Any

from stepsign.core.actors import ADMIN, AUDITOR, NAMED, SERVER, Caller, same_name
from stepsign.core.case.signatures import missing_roles, people_in, role_and_person, wanted_roles
from stepsign.core.case.state import CaseState, Proposal, Signature, Submission
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.documents import Report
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
    own = caller.by_server or is_opener(caller, case) or is_invited(caller, case)
    return own or sees_all(process, caller) or is_guest(caller, case)


def is_guest(caller: Caller, case: CaseState) -> bool:
    """A signer who needs no role: while a proposal names them, and once they have decided."""
    held = (step.proposal for step in case.position.open.values() if step.proposal)
    required = (role_and_person(each) for proposal in held for each in proposal.roles)
    return caller.actor.kind == "person" and (
        caller.actor.name in case.position.guests
        or any(role == NAMED and name and _acts_as(caller, case, name) for role, name in required)
    )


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


def sees_report(process: ConfiguredProcess, caller: Caller, report: Report[Any]) -> bool:
    roles = report._visible_to
    named = roles is None or any(caller.holds(role, process.name) for role in (*roles, AUDITOR))
    return named and sees_reports(process, caller)


def may_export(caller: Caller, case: CaseState) -> bool:
    """A bundle holds the hidden steps too, which an auditor sees."""
    return caller.holds(AUDITOR, case.process)


def sees_open_step(process: ConfiguredProcess, caller: Caller, case: CaseState, key: str) -> bool:
    """A hidden one: they gave its answer, sign it, or are to answer it."""
    step = case.position.open[key]
    if proposal := step.proposal:
        signs = why_cannot_sign(caller, case, proposal) is None
        return signs or took_part(caller, proposal.submission, proposal.signatures)
    if run := step.run:
        is_admin = caller.actor.kind == "person" and caller.holds(ADMIN, process.name)
        return (is_admin and run.status == "in_doubt") or took_part(
            caller, run.plan, run.signatures
        )
    return not (step.due or why_cannot_answer(process, caller, case, process.step(key)))


def answered_in_name_only(
    process: ConfiguredProcess, caller: Caller, case: CaseState, step: str, round: int
) -> bool:
    """A child's first answer has its opener's name, but the parent made it, maybe of secrets."""
    is_first = (step, round) == (process.first.name, 1)
    return is_first and case.position.parent is not None and is_opener(caller, case)


def why_cannot_go_back(
    process: ConfiguredProcess, caller: Caller, case: CaseState, spec: StepSpec
) -> Problem | None:
    """A step that opens again shows its last answer, so only those who see that may reopen it."""
    if problem := why_cannot_answer(process, caller, case, spec):
        return problem
    if spec.key in case.position.open:
        shown = sees_open_step(process, caller, case, spec.key)
    else:
        last = [e for e in case.standing if e.step == spec.name][-1:]
        shown = all(not e.submission or took_part(caller, e.submission, e.signatures) for e in last)
    round = case.position.rounds.get(spec.name, 0)
    shown = shown and not answered_in_name_only(process, caller, case, spec.name, round)
    if shown or sees_step(process, caller, spec.name):
        return None
    return Problem("send_back", "forbidden", Text("The contents of this step are hidden from you."))


def took_part(caller: Caller, submission: Submission, signatures: Iterable[Signature]) -> bool:
    return caller.actor.name in {*submission.by.parties, *(each.by for each in signatures)}


def takes_part(process: ConfiguredProcess, caller: Caller, case: CaseState) -> bool:
    """Whether the caller can have anything to do in the case, and not only read it."""
    roles = (*process.roles, *process.event_roles, ADMIN)
    return (
        caller.by_server
        or is_opener(caller, case)
        or is_invited(caller, case)
        or any(caller.holds(role, process.name) for role in roles)
        or is_guest(caller, case)
    )


def is_opener(caller: Caller, case: CaseState) -> bool:
    """Or the person for whom the opener acts, or the successor of either."""
    return caller.actor.name in case.opener.parties | {case.owner}


def _is(caller: Caller, case: CaseState, person: str) -> bool:
    """That person or their successor, or an agent of theirs. An agent itself cannot be named."""
    name = caller.actor.name if caller.actor.kind == "person" else caller.actor.acts_for
    return name is not None and same_name(name, case.in_place_of(person))


def _acts_as(caller: Caller, case: CaseState, person: str, but: Collection[str] = ()) -> bool:
    """Or as their deputy. No deputy stands in for those in `but`."""
    absent = (name for name in caller.deputy_for if name not in but)
    deputises = any(same_name(name, case.in_place_of(person)) for name in absent)
    return deputises or _is(caller, case, person)


def is_invited(caller: Caller, case: CaseState, spec: StepSpec | None = None) -> bool:
    """To this step, or to any. An invitation is not for a person's agent."""
    if spec and spec.key in case.position.open:
        names = list(case.position.open[spec.key].invited)
    else:
        names = [name for step, name in case.position.invited if not spec or step == spec.name]
    return caller.actor.kind == "person" and any(_acts_as(caller, case, name) for name in names)


def acts_for(caller: Caller, case: CaseState, person: str | None) -> str | None:
    """Whom the record names beside a caller who acts as a deputy or a successor."""
    if person is None or not _acts_as(caller, case, person):
        return None
    if not _is(caller, case, person):
        return case.in_place_of(person)
    return None if same_name(person, case.in_place_of(person)) else person


def is_for_people(process: ConfiguredProcess, spec: StepSpec) -> bool:
    return spec.name in process.people_only or spec.role == ADMIN


def why_cannot_open(process: ConfiguredProcess, caller: Caller) -> Problem | None:
    roles = process.first.opened_by
    if not roles or caller.by_server or any(caller.holds(role, process.name) for role in roles):
        return None
    reason = Text("To open this, you need one of these roles: {roles}.", roles=list(roles))
    return Problem("", "forbidden", reason)


def why_cannot_answer(
    process: ConfiguredProcess, caller: Caller, case: CaseState, spec: StepSpec
) -> Problem | None:
    return None if is_invited(caller, case, spec) else _why_not_by_role(process, caller, case, spec)


def grounds(
    process: ConfiguredProcess, caller: Caller, case: CaseState, spec: StepSpec
) -> tuple[bool, bool]:
    """Whether they can answer by their role, and whether by invitation."""
    return not _why_not_by_role(process, caller, case, spec), is_invited(caller, case, spec)


def _why_not_by_role(
    process: ConfiguredProcess, caller: Caller, case: CaseState, spec: StepSpec
) -> Problem | None:
    if caller.by_server:
        return None
    if spec.opened_by and (problem := why_cannot_open(process, caller)):
        return problem
    open_step, step = case.position.open.get(spec.key), spec.name
    person = open_step.person if open_step and spec.role != ADMIN else None
    escalated = open_step.escalated if open_step and spec.role != ADMIN else ()
    stands_in = any(caller.holds(role, process.name) for role in (*escalated, *spec.other_roles))
    if open_step and open_step.invited_only and not stands_in:
        name = case.in_place_of(open_step.invited[0])
        reason = Text("{step} is answered by {name} in person.", step=step, name=name)
    elif spec.role and not (stands_in or caller.holds(spec.role, process.name)):
        reason = Text("{step} is answered by the role {role}.", step=step, role=spec.role)
    elif person and not (stands_in or _acts_as(caller, case, person)):
        reason = Text("{step} is answered by {name}.", step=step, name=case.in_place_of(person))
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


def may_manage_letters(
    process: ConfiguredProcess, caller: Caller, case: CaseState, step: str
) -> bool:
    """No agent may: it could keep a party from replying."""
    role = process.steps[step].role if step in process.steps else ADMIN
    works = caller.holds(role, process.name) if role else is_opener(caller, case)
    allowed = works or caller.holds(ADMIN, process.name)
    return caller.actor.kind == "person" and allowed and sees_step(process, caller, step)


def why_cannot_send_event(
    process: ConfiguredProcess, caller: Caller, spec: StepSpec
) -> Problem | None:
    if spec.role and caller.holds(spec.role, process.name):
        return None
    reason = Text("{step} is answered by the role {role}.", step=spec.name, role=spec.role)
    return Problem("", "forbidden", reason)


def why_cannot_hand_over(caller: Caller, process: str) -> Problem | None:
    if caller.actor.kind == "person" and caller.holds(ADMIN, process):
        return None
    return Problem("", "forbidden", Text("Only an admin can hand cases over."))


def why_cannot_manage_accounts(caller: Caller) -> Problem | None:
    """Accounts belong to no one process, so neither may the role."""
    if caller.actor.kind == "person" and ADMIN in caller.roles:
        return None
    return Problem("", "forbidden", Text("Only an admin can manage accounts."))


def why_cannot_name_deputy(caller: Caller) -> Problem | None:
    if caller.actor.kind == "person":
        return None
    return Problem("", "forbidden", Text("Only a person can have a deputy."))


def why_cannot_replace(
    caller: Caller, case: CaseState, step: str, proposal: Proposal
) -> Problem | None:
    by = proposal.submission.by
    proposer = case.position.successors.get(by.acts_for or by.name, by.name)
    if caller.actor.name in (proposer, by.name):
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
    elif name in case.opener.parties:
        reason = Text("You opened this case, or your agent did. Someone else must sign.")
    elif name in proposal.submission.by.parties:
        reason = Text("You proposed this, or your agent did. Someone else must sign.")
    elif name in interested(case, proposal):
        reason = Text("You took this over, or it was answered for you. Someone else must sign.")
    elif name in barred(case, proposal):
        reason = Text("You have signed this already. The next signature must be someone else's.")
    elif not set(roles_held(caller, case, proposal)) & set(wanted_roles(proposal)):
        missing = map(role_and_person, missing_roles(proposal))
        wanted = [case.in_place_of(person) if person else role for role, person in missing]
        reason = Text("This waits for a signature by: {roles}.", roles=wanted)
    else:
        return None
    return Problem("", "forbidden", reason)


def roles_held(caller: Caller, case: CaseState, proposal: Proposal) -> tuple[str, ...]:
    """Which of the required signatures the caller's could count as."""
    represented = {name for each in proposal.signatures for name in _represented(case, each)}
    excluded = barred(case, proposal) | represented
    held = {
        required: person
        for required in proposal.roles
        for role, person in [role_and_person(required)]
        if caller.holds(role, case.process)
        and (person is None or _acts_as(caller, case, person, but=excluded))
    }
    own = [each for each, person in held.items() if person and _is(caller, case, person)]
    # One for whom a deputy has signed can take that signature's place, and no other.
    if any(same_name(caller.actor.name, name) for name in represented):
        return tuple(own)
    if any(caller.holds(role, case.process) for role in proposal.escalated):
        return tuple(dict.fromkeys(proposal.roles))
    # One who is named signs for themselves, and not as a deputy too.
    return tuple(each for each, person in held.items() if each in own or not (own and person))


def on_behalf_of(caller: Caller, case: CaseState, proposal: Proposal) -> tuple[str, ...]:
    """The named people for whom the caller would sign, as deputy or successor."""
    named = people_in(roles_held(caller, case, proposal))
    excluded = barred(case, proposal)
    others = {acts_for(caller, case, p) for p in named if _acts_as(caller, case, p, but=excluded)}
    return tuple(sorted(name for name in others if name))


def _represented(case: CaseState, signature: Signature) -> set[str]:
    return set(map(case.in_place_of, signature.on_behalf_of))


def still_counts(signer: Caller, case: CaseState, proposal: Proposal, signature: Signature) -> bool:
    """Whether its signer still holds its roles and has no stake. A deputy's span may be over."""
    if interested(case, proposal) & {signature.by, *_represented(case, signature)}:
        return False
    stands_in = any(signer.holds(role, case.process) for role in proposal.escalated)
    roles = (role for role, _ in map(role_and_person, signature.roles))
    return stands_in or all(signer.holds(role, case.process) for role in roles)


def interested(case: CaseState, proposal: Proposal) -> set[str]:
    """The opener and the proposer, and all who have had the place of either."""
    submission, successors = proposal.submission, case.position.successors
    first = case.opener.parties | submission.by.parties | {submission.on_behalf_of}
    heirs = {successors.get(name, name) for name in first if name}
    between = {leaver for leaver, heir in successors.items() if heir in heirs}
    return {name for name in first if name} | heirs | between


def barred(case: CaseState, proposal: Proposal) -> set[str]:
    """Those who cannot sign whatever their roles: the interested, and those who have signed."""
    return interested(case, proposal) | {signature.by for signature in proposal.signatures}


def unsignable(case: CaseState, proposal: Proposal, everyone: Iterable[Caller]) -> list[str]:
    """The signatures that would still be missing if all who may sign did."""
    excluded = barred(case, proposal)
    people = [c for c in everyone if c.actor.kind == "person" and c.actor.name not in excluded]
    return missing_roles(proposal, *(roles_held(person, case, proposal) for person in people))
