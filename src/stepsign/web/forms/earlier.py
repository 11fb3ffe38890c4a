"""What a step was answered with before the case went back across it."""

from contextlib import suppress

from pydantic import TypeAdapter

from stepsign.core import visibility
from stepsign.core.case.state import CaseState, OpenStep, Submission
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.steps import StepSpec, for_item
from stepsign.core.errors import NotFound
from stepsign.core.files import File
from stepsign.engine.messages import Outcome
from stepsign.web.context import PageContext
from stepsign.web.forms.parse import FormAnswer

_SUBMISSION = TypeAdapter(Submission)


async def earlier_answer(
    page: PageContext, seen: Outcome, spec: StepSpec, open_step: OpenStep
) -> Submission | None:
    if open_step.round == 1 or open_step.returned or open_step.draft or open_step.failure:
        return None
    if spec.each:
        return _of_item(seen, spec)
    own = [entry for entry in seen.case.entries if entry.step == spec.name and entry.submission]
    if all(entry.round != open_step.round - 1 for entry in own):  # a proposal that is void
        since = max((entry.seq for entry in own), default=0)
        for entry in await page.engine.queries.ledger(seen, since):
            if (entry["kind"], entry["step"]) == ("proposed", spec.name):
                held = entry["data"].get("submission")
                return _SUBMISSION.validate_python(held) if held else None
    # Of a repeated step, each round starts from the one that it takes the place of.
    last = max((entry.superseded_by or 0 for entry in own), default=0)
    undone = [entry.submission for entry in own if entry.superseded_by == last]
    found = next(iter(undone[sum(entry.seq > last for entry in own) :]), None)
    return found if found and not found.hidden else None


def _of_item(seen: Outcome, spec: StepSpec) -> Submission | None:
    """The list may have changed, so the item is told by its value."""
    case, block = seen.case, spec.each
    if not block or not visibility.items(seen.process, case, spec.name):
        return None
    wanted = _item(seen, case, spec)
    for entry in reversed(case.entries):
        done = entry.submission
        if entry.step == spec.name and entry.superseded_by and done and not done.hidden:
            with suppress(Exception):  # the process's own code misses a result that was sent back
                if (
                    _item(seen, case, for_item(seen.process.steps[spec.name], entry.round))
                    == wanted
                ):
                    return done
    return None


def _item(seen: Outcome, case: CaseState, spec: StepSpec) -> object:
    assert spec.each
    return Case(seen.process, case, case.updated_at, StepContext(spec=spec))[spec.each]


async def earlier_files(page: PageContext, seen: Outcome, answer: FormAnswer) -> dict[File, bytes]:
    """The step has none of its own yet, so those that the answer keeps are sent anew."""
    found = {}
    for name, sha256 in answer.earlier.items():
        with suppress(NotFound):  # the engine then asks for the file again
            file, content = await page.engine.queries.file(seen, sha256)
            found[file.model_copy(update={"name": name})] = content
    return found
