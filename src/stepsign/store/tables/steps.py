"""The typed tables of a process: one for each step, and one for each list in a result."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Connection, Date, MetaData, Table, Text

from stepsign.core.case.state import StepRecord
from stepsign.core.hashing import Json
from stepsign.core.schema.fields import Field
from stepsign.core.schema.tables import ENTRY_COLUMNS, KEY_COLUMNS, TablePlan, plan_tables, rows_of
from stepsign.store.backends.prepared import Statement
from stepsign.store.tables.system import case_key
from stepsign.store.tables.types import ExactNumber, UtcTime

COLUMN_TYPES: dict[str, Any] = {
    "text": Text,
    "integer": BigInteger,
    "boolean": Boolean,
    "decimal": ExactNumber,
    "date": Date,
    "datetime": UtcTime,
}


class StepTables:
    def __init__(
        self, process: str, layouts: Mapping[str, tuple[Field, ...]], number: int | None = None
    ) -> None:
        self.number = number  # of the definition that a server was started with
        self.process = process
        self.layouts = layouts
        self.metadata, self.by_step = _define(process, tuple(layouts.items()))
        self._insert = lru_cache(maxsize=256)(self._statement)

    def rows(self, case_id: str, entry: StepRecord, sparse: bool = False) -> dict[str, list[Json]]:
        """What an entry puts in the tables, by table. `sparse` rows are quicker to insert."""
        if entry.submission is None:
            return {}
        name, done = f"{self.process}_{entry.step}", entry.submission
        rows = rows_of(name, self.layouts[entry.step], done.result, sparse=sparse)
        rows[name][0].update(zip(ENTRY_COLUMNS, (done.by.name, done.by.kind, done.at), strict=True))
        key = (case_id, entry.round, entry.superseded_by is not None)
        shared = dict(zip(KEY_COLUMNS, key, strict=True))
        return {table: [row | shared for row in found] for table, found in rows.items()}

    def insert(self, connection: Connection, by_table: Mapping[str, list[Json]]) -> None:
        for table, rows in by_table.items():
            self._insert(table, tuple(rows[0])).write(connection, *rows)

    def supersede(self, connection: Connection, case_id: str, entry: StepRecord) -> None:
        for table in self.by_step.get(entry.step, ()):
            same = (table.c.case_id == case_id) & (table.c.round == entry.round)
            connection.execute(table.update().where(same).values(superseded=True))

    def _statement(self, table: str, columns: tuple[str, ...]) -> Statement:
        """It is compiled for the columns of its first use."""
        return Statement(self.metadata.tables[table].insert())


@lru_cache(maxsize=64)
def _define(
    process: str, layouts: tuple[tuple[str, tuple[Field, ...]], ...]
) -> tuple[MetaData, dict[str, list[Table]]]:
    """Cached: SQLAlchemy is slow to define a table, and a start asks for the same ones thrice."""
    metadata = MetaData()
    return metadata, {
        step: [_table(plan, metadata) for plan in plan_tables(f"{process}_{step}", fields)]
        for step, fields in layouts
    }


def _table(plan: TablePlan, metadata: MetaData) -> Table:
    # Fields may be null: one that is added later has no value in the rows before it.
    columns = [
        Column(name, COLUMN_TYPES[kind], primary_key=name in plan.key, autoincrement=False)
        for name, kind in plan.columns.items()
        if name != "case_id"
    ]
    return Table(plan.name, metadata, case_key(), *columns)
