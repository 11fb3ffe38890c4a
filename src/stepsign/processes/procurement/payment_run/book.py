"""What a run reads from the book of payables, and what it posts there."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from pydantic import BaseModel

from stepsign import Case, Database, LiveCase, Prepare

from ..books.payables import Payable, payables
from . import steps
from .models import Batch, BatchGate, Carried, Confirmation, Item, Run

# Each payment of it, if it had any, has come back. An instruction is never open.
# With `=`, SQLite would go through the index of all that were ever approved.
_OPEN = """pay_by <> 'instruction' AND kind NOT IN ('paid', 'returned') AND 0 = (
    SELECT COALESCE(SUM(CASE later.kind WHEN 'paid' THEN 1 ELSE -1 END), 0) FROM payables later
    WHERE later.settles = payables.case_id || '-' || payables.seq || '-' || payables."no"
        AND later.voided_on IS NULL)"""
_RECENT = timedelta(days=90)  # longer than most terms, so that little is carried
_AT_ONCE = 500  # values in one query


class Seen(BaseModel):
    on: date
    entries: set[str]  # the ids of those that were due and free
    carried: Carried


@dataclass(frozen=True)
class Free:
    """An open payable that no other run holds."""

    payable: Payable
    claim: str  # another after each return, since a signed batch keeps its claims
    later: bool  # a credit that was approved after the batch was proposed


@Prepare
async def open_when_proposed(case: LiveCase, gate: BatchGate) -> Seen:
    """A proposal keeps this, so that an invoice approved while it waits does not change it."""
    pay_on, before = case[steps.selection].pay_on, case.today - _RECENT

    def read(db: Database) -> Seen:
        found = _all_open(db)
        due = (p for p in found if p.amount.amount < 0 or (p.due or date.min) <= pay_on)
        older = sorted({each.case_id for each in found if each.posted_on < before})
        return Seen(
            on=case.today,
            entries={each.payable.id for each in _free(db, case, due, None)},
            carried=Carried(before=before, cases=older),
        )

    return await case.query(read)


def free(db: Database, case: Case) -> list[Free]:
    """A later credit counts too: without it a vendor would be paid more than it is owed."""
    seen = case[open_when_proposed]
    found = _open(db, seen.on, map(_case_of, seen.entries))
    kept = (each for each in found if each.id in seen.entries or each.amount.amount < 0)
    return _free(db, case, kept, seen)


def _all_open(db: Database) -> list[Payable]:
    """What the last run found paid stays paid, unless it came back. So it is not read again."""
    last = db.select(Run, "SELECT case_id FROM payment_run_batch ORDER BY entered_at DESC LIMIT 1")
    run = db.case(last[0].case_id) if last else None
    if not (batch := run and run.get(steps.batch)):
        return _open(db, date.min, ())
    back = (_case_of(each.settles or "") for each in db.entries(payables, "kind = 'returned'"))
    return _open(db, batch.carried.before, [*batch.carried.cases, *back])


def _open(db: Database, since: date, cases: Iterable[str]) -> list[Payable]:
    """Those that were posted since that day, or by one of these cases."""
    found = db.entries(payables, f"posted_on >= :day AND {_OPEN}", day=since)
    for ids in _parts(sorted(set(cases))):
        found += db.entries(payables, f"case_id IN :ids AND {_OPEN}", ids=ids)
    return list({each.id: each for each in found}.values())


def _case_of(entry: str) -> str:
    return entry.rsplit("-", 2)[0]


def _free(db: Database, case: Case, found: Iterable[Payable], seen: Seen | None) -> list[Free]:
    owed = sorted(
        (each for each in found if each.amount.amount),
        key=lambda each: (each.due or date.min, each.document or "", each.id),
    )
    returns = Counter(
        entry.settles
        for ids in _parts([each.id for each in owed])
        for entry in db.entries(payables, "settles IN :ids", ids=ids)
        if entry.kind == "returned"
    )
    claims = {f"payable {each.id} {returns[each.id]}": each for each in owed}
    holders = db.claimed(list(claims))
    return [
        Free(each, claim, later=seen is not None and each.id not in seen.entries)
        for claim, each in claims.items()
        if holders.get(claim, case.id) == case.id
    ]


def _parts(values: list[str]) -> Iterator[list[str]]:
    return (values[at : at + _AT_ONCE] for at in range(0, len(values), _AT_ONCE))


def item(payable: Payable) -> Item:
    shared = {name: getattr(payable, name) for name in Item.model_fields if name != "entry"}
    return Item(entry=payable.id, **shared)


def paid(case: Case, batch: Batch | None) -> Iterator[Payable]:
    """A signed batch is final, so its payables count as paid from the signature on."""
    assert batch  # a skipped step posts nothing
    for payment in batch.payments:
        yield from _entries("paid", payment.items, payment.number, batch.pay_on)
    yield from _entries("paid", [*batch.set_off, *batch.refunded], batch.number, batch.pay_on)


def returned(case: Case, result: Confirmation | None) -> Iterator[Payable]:
    for payment in result.returned if result else ():
        yield from _entries("returned", payment.items, payment.number, case.today)


def _entries(
    kind: Literal["paid", "returned"], items: list[Item], reference: str, day: date
) -> Iterator[Payable]:
    for each in items:
        shared = {name: value for name, value in each if name != "entry"}
        yield Payable(kind=kind, settles=each.entry, reference=reference, dated=day, **shared)
