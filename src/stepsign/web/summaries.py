"""The summaries that a process declares, made for one reader."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal

from stepsign.core.case.state import CaseState, StepRecord, Submission
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.dependencies import Database
from stepsign.core.definition.steps import StepSpec, for_item
from stepsign.core.definition.summaries import Cell, Summary, Table
from stepsign.core.files import File
from stepsign.core.schema.fields import as_model
from stepsign.i18n.catalogue import Catalogue
from stepsign.i18n.text import Text
from stepsign.values import Money, Quantity, UnitPrice

log = logging.getLogger(__name__)

_FIGURES = (Money, Quantity, UnitPrice, Decimal, int, date)


class _Hidden(Exception):
    pass


class _Seen(Case):
    """Give it a state without its `whole`, so that it holds nothing hidden from the reader."""

    def _result(self, entry: StepRecord) -> object:
        if entry.submission and entry.submission.hidden:
            raise _Hidden
        return super()._result(entry)


def step_summary(
    process: ConfiguredProcess, case: CaseState, spec: StepSpec, submission: Submission
) -> Summary:
    """Of a proposal or a result, on the case as it stood then. An effect's is of its plan."""
    entry = next((each for each in case.entries if each.submission is submission), None)
    if not (make := spec.summary) or submission.hidden or (entry and spec.effect):
        return Summary()
    if spec.each and not spec.round:
        spec = for_item(spec, entry.round if entry else _open_round(case, submission))
    model = spec.proposed
    context = StepContext(by=submission.by, files=list(submission.files), spec=spec)
    then = case.before(entry.seq) if entry else case
    seen = _Seen(process, replace(then, whole=None), submission.at, context)
    return _guarded(lambda: make(seen, as_model(model, submission.result)), spec.name, case)


def case_summary(process: ConfiguredProcess, case: CaseState, db: Database) -> Summary:
    if not (make := process.definition._summary):
        return Summary()
    seen = _Seen(process, replace(case, whole=None), case.updated_at)
    return _guarded(lambda: make(db, seen), process.name, case)


def cell_of(value: object) -> Cell:
    cell = value if isinstance(value, Cell) else Cell(value)
    return replace(cell, value="", file=cell.value) if isinstance(cell.value, File) else cell


def figure_columns(table: Table) -> set[int]:
    """Those that hold numbers or dates, which line up on the right."""
    return {
        index
        for row in table.rows
        for index, value in enumerate(row)
        if index and is_figure(cell_of(value).value)
    }


def is_figure(value: object) -> bool:
    return isinstance(value, _FIGURES) and not isinstance(value, bool)


def written(value: object, catalogue: Catalogue) -> str:
    """A plain string is someone's own words, and is never translated."""
    if isinstance(value, bool):
        return catalogue.gettext("Yes" if value else "No")
    return "" if value is None else catalogue.show(Text("{value}", value=value))


def _guarded(make: Callable[[], Summary], owner: str, case: CaseState) -> Summary:
    try:
        return checked(make())
    except _Hidden:
        log.info("The summary of %s in case %s reads a hidden step.", owner, case.id)
    except Exception:  # a process's own code must not cost the page
        log.exception("Cannot make the summary of %s in case %s.", owner, case.id)
    return Summary()


def checked(summary: Summary) -> Summary:
    """What has the wrong shape fails here, and not halfway down a page."""
    if not isinstance(summary.amount, Money | None) or not isinstance(summary.due, date | None):
        raise TypeError("A summary's amount is Money, and its due is a date.")
    return replace(
        summary,
        facts=tuple((label, _cell(value)) for label, value in summary.facts),
        notes=tuple([summary.notes] if isinstance(summary.notes, str) else summary.notes),
        tables=tuple(map(_table, summary.tables)),
    )


def _table(table: Table) -> Table:
    """Without the columns in its middle that hold nothing."""
    columns = list(table.columns)
    rows: list[Sequence[object]] = [list(map(_cell, row)) for row in table.rows]
    if any(len(row) not in (1, len(columns)) for row in rows):
        raise ValueError(f"Give each row of {table.title!r} a value for each column, or one only.")
    filled = {i for row in rows for i, value in enumerate(row) if value not in (None, "")}
    kept = sorted(filled | {0, len(columns) - 1})
    rows = [[row[i] for i in kept] if len(row) > 1 else row for row in rows]
    return Table(table.title, [columns[i] for i in kept], rows)


def _cell(value: object) -> object:
    if not isinstance(cell_of(value).file, File | None):
        raise TypeError("A cell's file is a File.")
    return value


def _open_round(case: CaseState, submission: Submission) -> int:
    for step in case.position.open.values():
        held = step.run.plan if step.run else step.proposal and step.proposal.submission
        if held is submission:
            return step.round
    return 0
