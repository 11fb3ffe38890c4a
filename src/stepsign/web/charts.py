"""Charts as the pages draw them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from stepsign.core.case.state import CaseState, StepRecord
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.documents import Chart
from stepsign.core.definition.steps import for_item
from stepsign.i18n.catalogue import Catalogue
from stepsign.values import Money


@dataclass(frozen=True)
class Bar:
    label: str
    figure: str
    percent: float  # of the longest bar on its scale; below zero for a negative value


def charts_of(process: ConfiguredProcess, case: CaseState, entry: StepRecord) -> Sequence[Chart]:
    """Those of a step's standing result, or of one item's."""
    spec = process.steps[entry.step]
    if not (spec.charts and entry.submission) or entry.submission.hidden:
        return ()
    context = StepContext(spec=for_item(spec, entry.round) if spec.each else spec)
    return spec.charts(Case(process, case, case.updated_at, context))


def bars_of(chart: Chart, catalogue: Catalogue) -> list[Bar]:
    measured = [
        (value.currency, float(value.amount)) if isinstance(value, Money) else ("", float(value))
        for _, value in chart.bars
    ]
    longest: dict[str, float] = defaultdict(float)
    for scale, size in measured:
        longest[scale] = max(longest[scale], abs(size))
    return [
        Bar(
            label,
            catalogue.value("money" if scale else "decimal", str(value)),
            round(100 * size / (longest[scale] or 1), 1),
        )
        for (label, value), (scale, size) in zip(chart.bars, measured, strict=True)
    ]
