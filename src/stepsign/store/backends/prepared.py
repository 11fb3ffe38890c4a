"""The statements that every message runs.

SQLAlchemy takes several times longer to execute one than the driver does. So each is compiled
once and handed to the driver, with SQLAlchemy's own conversions of the values.
"""

from collections import namedtuple
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Delete, Dialect, Insert, Select, Update

from stepsign.core.hashing import Json

Convert = Callable[[Any], Any]
Clause = Select[*tuple[Any, ...]] | Insert | Update | Delete


class Statement:
    """Each use must give the same parameters."""

    def __init__(self, clause: Clause, *, on_postgres: Clause | None = None) -> None:
        self._clauses = {
            "sqlite": clause,
            "postgresql": clause if on_postgres is None else on_postgres,
        }
        self._compiled: dict[str, _Compiled] = {}  # by dialect

    def write(self, connection: Connection, *rows: Json) -> None:
        """On PostgreSQL it goes out with the next read or the commit, and may fail there."""
        compiled, link = self._for(connection.dialect, rows[0]), driver(connection)
        if connection.dialect.name == "sqlite":
            link.executemany(compiled.sql, map(compiled.bound, rows))
        else:
            for row in rows:
                link.queue(compiled.sql, compiled.bound(row))

    def read(self, connection: Connection, values: Json) -> Sequence[Any]:
        """Rows whose columns are attributes."""
        return self.ask(connection, values)()

    def ask(self, connection: Connection, values: Json) -> Callable[[], Sequence[Any]]:
        """A `read` that keeps its place among the statements, but may go out with a later one."""
        compiled, link = self._for(connection.dialect, values), driver(connection)
        found: list[Any] = []
        if is_local := connection.dialect.name == "sqlite":
            found = link.execute(compiled.sql, compiled.bound(values)).fetchall()
        else:
            link.queue(compiled.sql, compiled.bound(values), found)

        def rows() -> Sequence[Any]:
            if not is_local:
                try:
                    link.send()
                except Exception as error:  # so that the pool learns of a lost connection
                    connection._handle_dbapi_exception(error, compiled.sql, None, None, None)
            return [compiled.row(_converted(list(row), compiled.outward)) for row in found]

        return rows

    def _for(self, dialect: Dialect, values: Json) -> "_Compiled":
        if dialect.name not in self._compiled:
            self._compiled[dialect.name] = self._compile(dialect, values)
        return self._compiled[dialect.name]

    def _compile(self, dialect: Dialect, values: Json) -> "_Compiled":
        clause = self._clauses[dialect.name]
        compiled = clause.compile(dialect=dialect, column_keys=list(values))
        sql, names = compiled.string, compiled.positiontup or []
        if not compiled.positional:
            names = list(dict.fromkeys(compiled.bind_names.values()))
            sql %= {name: f"${place}" for place, name in enumerate(names, 1)}
        columns = list(clause.selected_columns) if isinstance(clause, Select) else []
        inward = (
            compiled.binds[n].type.dialect_impl(dialect).bind_processor(dialect) for n in names
        )
        outward = (c.type.dialect_impl(dialect).result_processor(dialect, None) for c in columns)
        row: Any = namedtuple("row", [str(column.key) for column in columns])  # type: ignore[misc]
        return _Compiled(
            sql,
            names,
            {n: compiled.binds[n].value for n in names if not compiled.binds[n].required},
            [(place, convert) for place, convert in enumerate(inward) if convert],
            [(place, convert) for place, convert in enumerate(outward) if convert],
            row._make,
        )


def driver(connection: Connection) -> Any:
    return connection.connection.dbapi_connection


@dataclass(frozen=True)
class _Compiled:
    sql: str
    names: list[str]
    own: Json  # the values that the clause holds
    inward: list[tuple[int, Convert]]
    outward: list[tuple[int, Convert]]
    row: Convert

    def bound(self, values: Json) -> list[Any]:
        values = self.own | values if self.own else values
        return _converted([values[name] for name in self.names], self.inward)


def _converted(cells: list[Any], conversions: list[tuple[int, Convert]]) -> list[Any]:
    for place, convert in conversions:
        if cells[place] is not None:
            cells[place] = convert(cells[place])
    return cells
