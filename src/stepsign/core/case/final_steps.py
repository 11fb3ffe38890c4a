"""Steps after which a case cannot be given up."""

from stepsign.core.case.state import CaseState, StepRecord
from stepsign.core.definition.configured import ConfiguredProcess


def is_final(process: ConfiguredProcess, entry: StepRecord) -> bool:
    spec = process.steps.get(entry.step)
    # A pass that skips its final step is over all the same.
    return bool(spec and spec.final and (entry.submission or spec.name in process.overlapping))


def final_step(process: ConfiguredProcess, case: CaseState) -> str | None:
    """One that is done. The case can then only be finished."""
    return next((entry.step for entry in case.standing if is_final(process, entry)), None)
