"""A repeat whose passes overlap. Each step takes them in order, so its nth result is pass n."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from stepsign.core.case.state import CaseState, StepRecord, step_of
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec


def done(case: CaseState, step: str) -> list[StepRecord]:
    return [entry for entry in case.standing if entry.step == step]


def due(case: CaseState, block: Sequence[StepSpec]) -> StepSpec | None:
    """A step that is free, and for which a pass waits. The oldest pass goes first."""
    for before, spec in reversed(list(pairwise(block))):
        waiting = len(done(case, spec.name)) < len(done(case, before.name))
        if waiting and spec.name not in case.position.open:
            return spec
    return None


def needless(process: ConfiguredProcess, case: CaseState, block: list[StepSpec], view: Any) -> bool:
    """Whether a pass that was sent back to its start is not wanted after the ones before it."""
    repeat = next(r for r in process.repeats if r.first == process.stage_of[block[0].name])
    return [*case.position.open] == [block[0].name] and repeat.until(view)


def stage_after(process: ConfiguredProcess, case: CaseState, stage: int, view: Any) -> int:
    """A repeat runs at least once, but its passes may have stood while the case went back."""
    for repeat in process.repeats:
        returns = repeat.first == stage + 1 and repeat.overlap
        if repeat.last == stage or (returns and done(case, process.stages[repeat.first][0].name)):
            return repeat.last + 1 if repeat.until(view) else repeat.first
    return stage + 1


def seen_from(
    process: ConfiguredProcess, case: CaseState, spec: StepSpec, finished: bool = False
) -> list[StepRecord]:
    """The standing entries, less those of the passes after the one that is at this step."""
    block = process.overlapping.get(spec.name, [])
    number = len(done(case, spec.name)) + (not finished)
    later = {entry.seq for each in block for entry in done(case, each.name)[number:]}
    return [entry for entry in case.standing if entry.seq not in later]


def settled(process: ConfiguredProcess, case: CaseState) -> set[int]:
    """The entries of finished passes with a final step, which stand if the case goes back.

    There are none once the case has left the repeat: it then goes back across no final step.
    """
    reached = [*map(step_of, case.position.open)]
    found: set[int] = set()
    for name, block in process.overlapping.items():
        within = all(process.stage_of[step] <= process.stage_of[block[-1].name] for step in reached)
        if within and any(spec.final for spec in block):
            found |= {entry.seq for entry in done(case, name)[: len(done(case, block[-1].name))]}
    return found
