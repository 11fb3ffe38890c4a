"""Beginning the next pass of a repeat while earlier ones are under way."""

from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState
from stepsign.core.case.view import Case
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec


def startable(process: ConfiguredProcess, case: CaseState) -> StepSpec | None:
    """The step that is not open, but takes an answer that names it."""
    for repeat in (repeat for repeat in process.repeats if repeat.overlap):
        first, *others = (stage[0] for stage in process.stages[repeat.first : repeat.last + 1])
        if first.name not in case.position.open and any(
            spec.name in case.position.open for spec in others
        ):
            return None if repeat.until(Case(process, case, case.updated_at)) else first
    return None


def open_if_named(change: Change, step: object) -> bool:
    if change.process.starts_pass(step) and (spec := startable(change.process, change.case)):
        change.open(spec)
        return True
    return False


def with_next_pass(process: ConfiguredProcess, case: CaseState) -> tuple[str, CaseState] | None:
    """That step, and the case as if it were open: to show its form, and to say whose it is."""
    if not (spec := startable(process, case)):
        return None
    change = Change(process, case, None, case.updated_at)
    change.open(spec)
    return spec.name, change.case
