"""What a decision would do. The real command is tried, and nothing is written."""

import logging
from dataclasses import dataclass

from stepsign.core.case.state import Proposal, step_of
from stepsign.core.commands.sign import LastApproval, Sign
from stepsign.core.definition.summaries import Summary
from stepsign.core.errors import Problem
from stepsign.engine.messages import Outcome
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext
from stepsign.web.inbox.subject import inferred
from stepsign.web.items import Titles

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Obstacles:
    problems: tuple[Problem, ...] = ()
    proposed_anew: bool = False  # approving would put a changed result up for signature


@dataclass(frozen=True)
class Consequences:
    problems: tuple[Problem, ...]
    ends_case: bool
    undone: list[tuple[str, Summary]]  # each with its step's title
    closed: list[str]  # the other open steps
    standing: list[str]  # the steps with no undo


async def obstacles_to(page: PageContext, seen: Outcome, key: str, held: Proposal) -> Obstacles:
    """What would refuse the last signature, even if the reader's is not the last."""
    ticked = [each.acknowledge for each in held.submission.warnings if each.acknowledge]
    last = LastApproval(
        step=step_of(key), digest=held.digest, decision="approve", acknowledge=ticked
    )
    try:
        change = await page.engine.commands.dry_run(page.caller, seen, last)
    except Exception:  # a signer must still be able to send it back
        log.exception("Cannot check %s of case %s", key, seen.case.id)
        failed = Text("The step's checks failed to run. Tell whoever runs the server.")
        return Obstacles((Problem("", "failed", failed),))
    step = change.case.position.open.get(key)
    if step and step.proposal and step.proposal.digest != held.digest:
        return Obstacles(proposed_anew=True)
    return Obstacles(change.problems)


async def consequences_of(
    page: PageContext, seen: Outcome, key: str, verdict: Sign
) -> Consequences:
    change = await page.engine.commands.dry_run(page.caller, seen, verdict)
    process, before, after = page.process(seen.case.process), seen.case, change.case.position
    titles = Titles(process, before)
    results = {(entry.step, entry.round): entry.submission for entry in before.standing}
    undone = []
    for undo in after.undoing[len(before.position.undoing) :]:
        done = results.get((undo.step, undo.round))
        what = inferred(process, process.step(undo.step), "result", done) if done else Summary()
        undone.append((titles.of(undo.step, undo.round), what))
    return Consequences(
        change.problems,
        ends_case=after.ending == "rejected",
        undone=undone,
        closed=[titles.of(k) for k in before.position.open if k != key and k not in after.open],
        standing=[titles.of(step) for step in after.standing],
    )
