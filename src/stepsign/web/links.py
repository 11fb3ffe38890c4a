"""The other cases that a case's pages name: its parent and its children."""

from contextlib import suppress

from stepsign.core.case.state import CaseState, OpenStep, Submission
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import NotFound
from stepsign.web.context import PageContext


def child_of(spec: StepSpec, open_step: OpenStep | None, done: Submission | None) -> str | None:
    if not spec.child or (open_step and open_step.hidden):
        return None
    if open_step:
        return open_step.run.child if open_step.run else None
    return done.result.get("child_id") if done else None


async def relatives(
    page: PageContext, process: ConfiguredProcess, case: CaseState
) -> dict[str, CaseState]:
    """By id, those that the reader may see."""
    steps, position = process.steps, case.position
    ids = [position.parent.case_id if position.parent else None]
    ids += [child_of(process.step(key), step, None) for key, step in position.open.items()]
    ids += [child_of(steps[e.step], None, e.submission) for e in case.entries if e.step in steps]
    found = {}
    for case_id in filter(None, ids):
        with suppress(NotFound):
            found[case_id] = (await page.engine.queries.get(page.caller, case_id)).case
    return found
