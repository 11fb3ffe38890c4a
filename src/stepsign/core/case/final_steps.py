"""Steps after which a case cannot be given up."""

from stepsign.core.case.state import CaseState, StepRecord
from stepsign.core.definition.configured import ConfiguredProcess


def is_final(process: ConfiguredProcess, entry: StepRecord) -> bool:
    spec = process.steps.get(entry.step)
    return bool(entry.submission and spec and spec.final)


def final_step(process: ConfiguredProcess, case: CaseState) -> str | None:
    """One that is done. The case can then only be finished."""
    return next((entry.step for entry in case.standing if is_final(process, entry)), None)
