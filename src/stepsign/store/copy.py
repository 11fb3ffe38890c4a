"""Copying every table of a SQLite database to an empty PostgreSQL one."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from sqlalchemy import Connection, Table, func, inspect, select
from sqlalchemy.exc import DBAPIError

from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json
from stepsign.core.storable import storable
from stepsign.store import books, definitions
from stepsign.store.backends.dialect import lock
from stepsign.store.backends.errors import retryable
from stepsign.store.tables import system
from stepsign.store.tables.steps import StepTables
from stepsign.store.upgrade import migrate

BATCH_ROWS = 1_000
BATCH_BYTES = 4_000_000


@dataclass
class Copy:
    """`source` must see one moment, and `target` be in a transaction."""

    source: Connection
    target: Connection
    steps: dict[str, StepTables] = field(init=False)
    rows: dict[Table, int] = field(init=False)  # each table comes after those that it refers to
    altered: Counter[str] = field(default_factory=Counter)  # rows that held a NUL, by table

    def __post_init__(self) -> None:
        layouts = definitions.installed(self.source)
        self.steps = {process: StepTables(process, steps) for process, steps in layouts.items()}
        typed = [table for each in self.steps.values() for table in each.metadata.tables.values()]
        typed += books.installed(self.source)
        self.rows = {t: _count(self.source, t) for t in (*system.metadata.sorted_tables, *typed)}

    def foreign_tables(self) -> list[str]:
        """Those of the source that are not stepsign's, and stay behind."""
        ours = {migrate.VERSION_TABLE, *(table.name for table in self.rows)}
        return sorted(set(inspect(self.source).get_table_names()) - ours)

    def run(self, advance: Callable[[int], None]) -> None:
        """`advance` is told of each batch of rows."""
        self._create_tables()
        for table, expected in self.rows.items():
            for batch in self._batches(table):
                self._insert(table, batch)
                advance(len(batch))
            if (found := _count(self.target, table)) != expected:
                raise StepsignError(f"{table.name} has {expected:,} rows, and its copy {found:,}.")
            if (serial := table.autoincrement_column) is not None and expected:
                sequence = func.pg_get_serial_sequence(table.name, serial.name)
                self.target.execute(select(func.setval(sequence, func.max(serial))))
            name = self.target.dialect.identifier_preparer.format_table(table)
            self.target.exec_driver_sql(f"ANALYZE {name}")

    def _create_tables(self) -> None:
        # The transaction idles while a large source is read.
        self.target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        lock(self.target, "install")
        if present := inspect(self.target).get_table_names():
            raise StepsignError(
                f"The PostgreSQL database is not empty: it has the table {min(present)}. Make a "
                "new one with: createdb --encoding UTF8 --template template0 NAME"
            )
        migrate.upgrade(self.target)
        for each in self.steps.values():
            each.metadata.create_all(self.target)
        for table in books.installed(self.source):
            table.create(self.target)

    def _batches(self, table: Table) -> Iterator[list[Json]]:
        # An agent's row refers to its person's, in the same table.
        own = [key.parent.is_not(None) for key in table.foreign_keys if key.references(table)]
        batch, size = [], 0
        try:
            for found in self.source.execute(select(table).order_by(*own)).mappings():
                row = dict(found)
                batch.append(cleaned := storable(row))
                if cleaned is not row:
                    self.altered[table.name] += 1
                size += sum(len(value) for value in row.values() if isinstance(value, str | bytes))
                if len(batch) == BATCH_ROWS or size > BATCH_BYTES:
                    yield batch
                    batch, size = [], 0
        except (ArithmeticError, TypeError, ValueError) as error:
            raise StepsignError(
                f"{table.name} holds a value that is not of its column's type ({error}). Find it "
                "with `stepsign audit verify`, and correct it."
            ) from None
        if batch:
            yield batch

    def _insert(self, table: Table, batch: list[Json]) -> None:
        try:
            with retryable():
                self.target.execute(table.insert(), batch)
        except DBAPIError as error:
            raise StepsignError(f"PostgreSQL refuses a row of {table.name}: {error.orig}") from None


def _count(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()
