"""A proposal waits for the signers of the day on which it was made, unless those will not do."""

import logging
from dataclasses import replace

from stepsign.core.actors import ADMIN, NAMED
from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.signatures import digest_of, role_and_person, unfilled
from stepsign.core.case.state import Proposal
from stepsign.core.commands import answer
from stepsign.core.commands.sign import context_of
from stepsign.core.definition.forms import read_answer
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import Refused
from stepsign.core.schema.fields import as_model

log = logging.getLogger(__name__)


def review_signers(change: Change) -> None:
    """Propose again each submission that needs other signers. It keeps its claims and deadlines."""
    for key, open_step in change.case.position.open.items():
        if not (proposal := open_step.proposal):
            continue
        spec = change.process.step(key)
        roles = _roles(change, spec, proposal)
        if roles == proposal.roles:
            continue
        change.void(key)
        step, round, submission = spec.name, open_step.round, proposal.submission
        digest = digest_of(change.case.id, step, round, submission, roles)
        stamp = change.log(events.Proposed(step, round, submission, roles, digest))
        again = replace(proposal, roles=roles, digest=digest, signatures=())
        change.put(key, replace(open_step, proposal=again, stamp=stamp))


def _roles(change: Change, spec: StepSpec, proposal: Proposal) -> tuple[str, ...]:
    process = change.process
    try:
        needed = _needed_today(change, spec, proposal)
    except Exception as error:
        # One case must not stop the start. Its last signature asks who must sign once more.
        log.warning("Cannot tell who signs %s of case %s: %r", spec.name, change.case.id, error)
        needed = ()
    signing = process.signing_roles | {NAMED}
    staying = tuple(r for r in proposal.roles if role_and_person(r)[0] in signing)
    if staying == proposal.roles and not unfilled(needed, [[role] for role in staying]):
        return staying
    # What was held for a signature never goes through without one.
    first = tuple(s.role for s in process.signers[spec.name] if s.role != NAMED)[:1]
    return needed or staying or first or (ADMIN,)


def _needed_today(change: Change, spec: StepSpec, proposal: Proposal) -> tuple[str, ...]:
    signed, context = proposal.submission, context_of(spec, proposal)
    given, _ = read_answer(spec, signed.answer, (), signed.files, change.view().conventions)
    change.look_up(spec, given, context)
    try:
        _, result = answer.work(change, spec, given, context, signed.at)
    except Refused:  # someone must still be able to reject it, or send it back
        result = as_model(spec.proposed, signed.result)
    return answer.signing_roles(change, spec, result, context)
