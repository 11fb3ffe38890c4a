"""What a step's query may read."""

import re
from typing import Any

from sqlalchemy import BindParameter, Connection, bindparam, text
from sqlalchemy.exc import StatementError

from stepsign.core.actors import Actor
from stepsign.core.definition.dependencies import Row
from stepsign.core.definition.process import Process
from stepsign.core.errors import DefinitionError
from stepsign.store.backends.errors import retryable
from stepsign.store.identity import accounts


class QueryReader:
    def __init__(self, connection: Connection, process: Process) -> None:
        self._connection = connection
        self._process = process

    def select(self, row: type[Row], sql: str, **parameters: Any) -> list[Row]:
        own, *bases = self._process._family
        if bases:  # a query that it inherits reads its own tables
            steps = "|".join(self._process._specs)
            sql = re.sub(rf"\b(?:{'|'.join(bases)})_(?={steps})", f"{own}_", sql)
        if re.search(r":process\b", sql):
            parameters.setdefault("process", own)
        bound: list[BindParameter[Any]] = [
            bindparam(k, v, expanding=isinstance(v, list)) for k, v in parameters.items()
        ]
        try:
            with retryable():
                found = self._connection.execute(text(sql).bindparams(*bound)).mappings().all()
        except StatementError as error:
            raise DefinitionError(f"A query failed: {error.orig}") from error
        return [row.model_validate(dict(values)) for values in found]

    def holders(self, role: str) -> list[Actor]:
        return [
            c.actor for c in accounts.active(self._connection) if c.holds(role, self._process.name)
        ]
