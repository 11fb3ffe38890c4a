"""The statements that every message runs.

SQLAlchemy takes several times longer to execute one than SQLite does. So there each is compiled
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
    """Each use must give the same parameters, and the clause must hold no values of its own."""

    def __init__(self, clause: Clause) -> None:
        self._clause = clause
        self._compiled: _Compiled | None = None

    def write(self, connection: Connection, *rows: Json) -> None:
        if connection.dialect.name != "sqlite":
            connection.execute(self._clause, rows)
            return
        compiled = self._compiled or self._compile(connection.dialect, rows[0])
        driver(connection).executemany(compiled.sql, map(compiled.bound, rows))

    def read(self, connection: Connection, values: Json) -> Sequence[Any]:
        """Rows whose columns are attributes."""
        if connection.dialect.name != "sqlite":
            return connection.execute(self._clause, values).all()
        compiled = self._compiled or self._compile(connection.dialect, values)
        found = driver(connection).execute(compiled.sql, compiled.bound(values)).fetchall()
        return [compiled.row(_converted(list(row), compiled.outward)) for row in found]

    def _compile(self, dialect: Dialect, values: Json) -> "_Compiled":
        compiled = self._clause.compile(dialect=dialect, column_keys=list(values))
        names = compiled.positiontup or []
        columns = list(self._clause.selected_columns) if isinstance(self._clause, Select) else []
        inward = (
            compiled.binds[n].type.dialect_impl(dialect).bind_processor(dialect) for n in names
        )
        outward = (c.type.dialect_impl(dialect).result_processor(dialect, None) for c in columns)
        row: Any = namedtuple("row", [str(column.key) for column in columns])  # type: ignore[misc]
        self._compiled = _Compiled(
            compiled.string,
            names,
            [(place, convert) for place, convert in enumerate(inward) if convert],
            [(place, convert) for place, convert in enumerate(outward) if convert],
            row._make,
        )
        return self._compiled


def driver(connection: Connection) -> Any:
    return connection.connection.dbapi_connection


@dataclass(frozen=True)
class _Compiled:
    sql: str
    names: list[str]
    inward: list[tuple[int, Convert]]
    outward: list[tuple[int, Convert]]
    row: Convert

    def bound(self, values: Json) -> list[Any]:
        return _converted([values[name] for name in self.names], self.inward)


def _converted(cells: list[Any], conversions: list[tuple[int, Convert]]) -> list[Any]:
    for place, convert in conversions:
        cells[place] = convert(cells[place])
    return cells
