"""What a finished step posts to books, and when that is void."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

from stepsign.core.case.final_steps import is_final
from stepsign.core.case.state import CaseState, StepRecord
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import for_item
from stepsign.core.errors import DefinitionError
from stepsign.core.hashing import Json, fingerprint
from stepsign.core.schema.tables import flat_row
from stepsign.core.storable import may_be_unstorable, storable

Posted = dict[str, list[Json]]  # rows, by book


def rows_of(process: ConfiguredProcess, case: CaseState, entry: StepRecord) -> Posted:
    """`case` holds the entries before this one. Later ones are ignored."""
    if not (postings := process.postings.get(entry.step)) or not entry.submission:
        return {}
    earlier = case.before(entry.seq).entries
    then = replace(case, entries=(*earlier, replace(entry, superseded_by=None)))
    spec = process.steps[entry.step]
    spec = for_item(spec, entry.round) if spec.each else spec
    context = StepContext(entry.submission.by, spec=spec, finished=True)
    view = Case(process, then, entry.finished_at, context)
    posted: Posted = defaultdict(list)
    own = {"case_id": case.id, "seq": entry.seq, "posted_on": str(view.today), "voided_on": None}
    for posting in postings:
        book = posting.book
        for given in posting.entries(view, view._result(entry)):
            if not isinstance(given, book._entry):
                raise DefinitionError(f"{entry.step} must post a {book._entry.__name__}.")
            values = given.model_dump(mode="json") | own | {"no": len(posted[book.name]) + 1}
            values = storable(values) if may_be_unstorable(values) else values
            posted[book.name].append(flat_row(book._layout, values))
    return dict(posted)


def digest(rows: Iterable[Json]) -> str:
    """For the ledger. It is the same after a row is voided, or its table gains a column."""
    return fingerprint(
        [
            {name: _written(v) for name, v in row.items() if v is not None and name != "voided_on"}
            for row in rows
        ]
    )


def voided(process: ConfiguredProcess, case: CaseState) -> dict[int, datetime]:
    """Since when the postings of each entry are void, by its place in the ledger.

    A step that is sent back has its postings replaced when it finishes again. Until then an order
    that is being amended is still an order.
    """
    given_up = case.position.given_up
    final = max((e.seq for e in case.standing if is_final(process, e)), default=0)
    found: dict[int, datetime] = {}
    following: dict[str, datetime] = {}  # by step: when it next finished
    for entry in reversed(case.entries):
        if entry.step in process.postings and entry.submission:
            if entry.superseded_by and entry.step in process.in_blocks:
                after = (e.finished_at for e in case.entries if e.seq > entry.superseded_by)
                found[entry.seq] = next(after, case.updated_at)
            elif entry.superseded_by and entry.step in following:
                found[entry.seq] = following[entry.step]
            elif given_up and entry.seq > final and not process.steps[entry.step].stands:
                found[entry.seq] = case.updated_at
        following[entry.step] = entry.finished_at
    return found


def _written(value: object) -> str:
    return f"{value:f}" if isinstance(value, Decimal) else str(value)
