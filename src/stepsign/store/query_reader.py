"""What a step's query may read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import BindParameter, Connection, bindparam, text
from sqlalchemy.exc import StatementError

from stepsign.core.actors import Actor
from stepsign.core.case.records import Version
from stepsign.core.case.view import Case
from stepsign.core.definition.book import Book, E
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.dependencies import Row
from stepsign.core.definition.process import Process
from stepsign.core.definition.register import STEP, Register
from stepsign.core.errors import DefinitionError
from stepsign.core.keys import Key, key_text
from stepsign.core.schema.fields import as_model
from stepsign.store import books, cases, claims, records
from stepsign.store.backends.errors import retryable
from stepsign.store.identity import accounts


class QueryReader:
    def __init__(
        self,
        connection: Connection,
        process: Process,
        served: Mapping[str, ConfiguredProcess] | None = None,
    ) -> None:
        self._connection = connection
        self._process = process
        self._served = served or {}

    def select(self, row: type[Row], sql: str, **parameters: Any) -> list[Row]:
        own, *bases = self._process._family
        if bases:  # a query that it inherits reads its own tables
            steps = "|".join(self._process._specs)
            sql = re.sub(rf"\b(?:{'|'.join(bases)})_(?={steps})", f"{own}_", sql)
        if re.search(r":process\b", sql):
            parameters.setdefault("process", own)
        query = text(sql).bindparams(*_bound(parameters))
        with _authors_sql():
            found = self._connection.execute(query).mappings().all()
        return [row.model_validate(dict(values)) for values in found]

    def entries(
        self,
        book: Book[E],
        where: str = "",
        /,
        *,
        as_of: date | None = None,
        voided: bool = False,
        **parameters: object,
    ) -> list[E]:
        with _authors_sql():
            return list(
                books.read(self._connection, book, where, _bound(parameters), as_of, voided)
            )

    def record(self, register: Register[Row], key: Key) -> Row | None:
        return register._in_use(records.read(self._connection, register.name, key_text(key)))

    def find(self, register: Register[Row], alias: str) -> Row | None:
        return register._in_use(records.by_alias(self._connection, register.name, alias), alias)

    def pending(self, register: Register[Row], key: Key) -> list[Row]:
        waiting = records.pending(self._connection, register, key_text(key))
        proposals = (case.position.open[STEP].proposal for case in waiting)
        return [as_model(register._record, each.submission.result) for each in proposals if each]

    def claimed(self, keys: Sequence[str]) -> dict[str, str]:
        return claims.holders(self._connection, self._process._leader.name, keys)

    def case(self, case_id: str) -> Case | None:
        state = cases.load(self._connection, case_id)
        process = state and self._served.get(state.process)
        if not (state and process):
            return None
        return Case(process, state, state.updated_at, None, _Records(self._connection))

    def holders(self, role: str | None) -> list[Actor]:
        active = accounts.active(self._connection)
        return [c.actor for c in active if role is None or c.holds(role, self._process.name)]


@dataclass(frozen=True)
class _Records:
    _connection: Connection

    def record(self, register: Register[Any], key: str) -> Version | None:
        return records.read(self._connection, register.name, key)

    def aliased(self, register: Register[Any], alias: str) -> Version | None:
        return records.by_alias(self._connection, register.name, alias)


def _bound(parameters: Mapping[str, object]) -> list[BindParameter[Any]]:
    return [bindparam(k, v, expanding=isinstance(v, list)) for k, v in parameters.items()]


@contextmanager
def _authors_sql() -> Iterator[None]:
    try:
        with retryable():
            yield
    except StatementError as error:
        raise DefinitionError(f"A query failed: {error.orig}") from error
