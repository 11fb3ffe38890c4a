"""At a start, waiting proposals are held against today's signers."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from sqlalchemy import Connection

from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState
from stepsign.core.commands.review_signers import review_signers
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.engine.reader import DatabaseReader
from stepsign.engine.transaction import Transactions
from stepsign.store import cases, definitions
from stepsign.store.backends.dialect import announce
from stepsign.store.jobs import outbox
from stepsign.store.upgrade.diff import Plan
from stepsign.store.upgrade.open_cases import carry
from stepsign.store.upgrade.plan import counted
from stepsign.store.upgrade.signers import cases_to_review, signing_rules

T = TypeVar("T")


def review_proposals(transactions: Transactions, process: ConfiguredProcess) -> None:
    """A transaction for each case. The rules are recorded last, so a start that dies is made up."""
    store, tables = transactions.store, transactions.tables[process.name]
    rules = signing_rules(process)
    with store.reading() as db:
        was = definitions.outline(db, process.name)
        changed = was is None or was.signing_rules != rules
        waiting = cases_to_review(db, process, changed)
    for case_id in waiting:
        with store.writing() as db:
            taken = cases.take(db, _load(db, case_id))
            change = _reviewed(db, process, taken.case, transactions.clock())
            if change.ledger:
                cases.save(db, tables, change, taken)
                outbox.add(db, process.name, transactions.jobs_for(db, change, taken))
                announce(db, case_id)
    if changed:
        with store.writing() as db:
            definitions.amend(db, process.name, signing_rules=rules)


def planned_proposals(
    db: Connection, process: ConfiguredProcess, plan: Plan | None, now: datetime
) -> list[str]:
    """What `review_proposals` would do after this plan, in words."""
    was = definitions.outline(db, process.name)
    if was is None or (plan and plan.errors):
        return []
    changed = plan is not None or was.signing_rules != signing_rules(process)
    found: Counter[str] = Counter()
    for case_id in cases_to_review(db, process, changed):
        case = carry(plan, _load(db, case_id), now).case if plan else _load(db, case_id)
        for entry in _reviewed(db, process, case, now).ledger:
            if isinstance(event := entry.event, events.Proposed):
                roles = ", ".join(event.roles)
                found[f"propose {event.step} again, to {roles}; its signatures are void"] += 1
    return counted(found)


def _reviewed(db: Connection, process: ConfiguredProcess, case: CaseState, now: datetime) -> Change:
    change = Change(process, case, None, now, DatabaseReader(_SavepointReads(db), process))
    review_signers(change)
    return change


def _load(db: Connection, case_id: str) -> CaseState:
    case = cases.load(db, case_id)
    assert case, "No case is ever deleted."
    return case


@dataclass(frozen=True)
class _SavepointReads:
    """A query that fails leaves the transaction fit for use."""

    db: Connection

    def __call__(self, function: Callable[..., T], /, *arguments: object) -> T:
        with self.db.begin_nested():
            return function(self.db, *arguments)
