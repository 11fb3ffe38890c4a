"""A signature counts only while its signer may sign."""

from dataclasses import dataclass, replace

from stepsign.core import permissions
from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.state import Proposal
from stepsign.core.commands.base import Command


@dataclass(frozen=True)
class VoidSignatures(Command):
    """Someone was revoked or lost a role. Their signatures on what still waits count no more."""

    def apply(self, change: Change) -> None:
        for step, open_step in change.case.position.open.items():
            if open_step.proposal:
                void_lapsed(change, step, open_step.proposal)


def void_lapsed(change: Change, step: str, proposal: Proposal) -> Proposal:
    kept = []
    for signature in proposal.signatures:
        signer = change.account(signature.by)
        if signer and permissions.still_counts(signer, change.case, proposal, signature):
            kept.append(signature)
        else:
            round = change.case.position.open[step].round
            change.log(events.SignatureVoided(step, round, proposal.digest, signature.by))
    if len(kept) < len(proposal.signatures):
        proposal = replace(proposal, signatures=tuple(kept))
        change.put(step, replace(change.case.position.open[step], proposal=proposal))
    return proposal
