"""Deciding a large command before its transaction, which then has only to check and to write."""

from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from sqlalchemy import Connection

from stepsign.core.actors import Caller
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState
from stepsign.core.case.view import StepContext
from stepsign.core.commands.answer import AddToDraft, Answer
from stepsign.core.commands.base import Command, begin, decide
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.hashing import Json
from stepsign.core.schema.copies import copied
from stepsign.engine.reader import DatabaseReader, RecordedReads
from stepsign.store import cases, ledger
from stepsign.store.database import Store
from stepsign.store.tables.steps import StepTables


@dataclass(frozen=True)
class Decision:
    """A change whose claims are yet to be taken, and all that it rests on."""

    change: Change
    rows: cases.Rows
    caller: Caller | None
    reads: RecordedReads

    def holds(self, db: Connection, case: CaseState, caller: Caller | None) -> bool:
        same = case.seq == self.change.before.seq and caller == self.caller
        return same and self.reads.still_hold(db)


def decide_ahead(
    store: Store,
    process: ConfiguredProcess,
    tables: StepTables,
    command: Command,
    sent: Json | None,
    case: CaseState,
    caller: Caller | None,
    now: datetime,
) -> Decision:
    reads = RecordedReads(store)
    head = reads(cases.head, case.id) or ledger.GENESIS
    start = partial(begin, process, case, caller, now, DatabaseReader(reads, process))
    change = decide(_copied(command), start, sent, lambda _: None)
    return Decision(change, cases.rows_of(tables, change, head), caller, reads)


def _copied(command: Command) -> Command:
    """A step writes to its context, and may to its answer. A second run must find neither."""
    if isinstance(command, AddToDraft) and command.answer:
        return replace(command, answer=_copied_answer(command.answer))
    return _copied_answer(command) if isinstance(command, Answer) else command


def _copied_answer(answer: Answer) -> Answer:
    context = StepContext(**{name: copy(value) for name, value in vars(answer.context).items()})
    context.facts = {need: copied(fact) for need, fact in context.facts.items()}
    return replace(answer, given=copied(answer.given), context=context)
