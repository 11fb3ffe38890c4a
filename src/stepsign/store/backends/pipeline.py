"""Several statements in one round trip to PostgreSQL.

psycopg's own pipeline sends each statement as it comes. A replica that froze between two of them
would not count as idle, and would keep its locks. libpq holds them until the last, up to 64 kB.
"""

from collections.abc import Generator, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq.abc import PGresult
from psycopg.waiting import Ready, Wait

MAX_PREPARED = 300  # statements that one session keeps

Shape = tuple[bytes, Any]  # a statement, and the types of its values


class PipelinedConnection(psycopg.Connection[Any]):
    """What is queued goes out before anything else does, in order. Its errors are raised then."""

    own_session = False  # if so, PostgreSQL may keep statements, and need not plan them again

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._queued: list[tuple[str, Sequence[Any], list[Any] | None]] = []
        self._names: dict[Shape, bytes] = {}
        self._numbers = count()

    def queue(self, sql: str, values: Sequence[Any] = (), rows: list[Any] | None = None) -> None:
        """The placeholders are $1, $2 and so on. `rows` is filled once the statement has run."""
        self._queued.append((sql, values, rows))

    def send(self) -> None:
        """Run what is queued."""
        statements, self._queued = self._queued, []
        if not statements:
            return
        if not self.autocommit and self.pgconn.transaction_status == pq.TransactionStatus.IDLE:
            level = self.isolation_level or psycopg.IsolationLevel.READ_COMMITTED
            begin = f"BEGIN ISOLATION LEVEL {level.name.replace('_', ' ')}"
            statements.insert(0, (begin, (), None))
        types, bound = Transformer(self), []
        for sql, values, _ in statements:
            dumped = types.dump_sequence(values, [PyFormat.AUTO] * len(values))
            bound.append((sql.encode(), dumped, types.types, types.formats))
        named: dict[Shape, bytes] = {}
        try:
            results = self.wait(self._exchange(bound, named))
        except BaseException:
            self.close()  # replies may still be under way
            raise
        for result in results:
            if result.status == pq.ExecStatus.FATAL_ERROR:
                raise error_from_result(result)
        self._names |= named  # only now, as an error skips all that follows it
        for (_, _, rows), result in zip(statements, results, strict=True):
            if rows is not None:
                types.set_pgresult(result)
                rows += types.load_rows(0, result.ntuples, tuple)

    def cursor(self, *args: Any, **options: Any) -> Any:
        self.send()
        return super().cursor(*args, **options)

    def commit(self) -> None:
        # A transaction that has read holds its locks already, so a commit that arrives late is
        # still seen by whoever takes them next.
        if self._queued and self.pgconn.transaction_status == pq.TransactionStatus.INTRANS:
            self.queue("COMMIT")
        try:
            self.send()
        except BaseException:
            with suppress(psycopg.Error):  # SQLAlchemy takes a failed commit to have ended it
                self.rollback()
            raise
        super().commit()

    def rollback(self) -> None:
        self._queued.clear()
        super().rollback()

    def _put(
        self, named: dict[Shape, bytes], sql: bytes, values: Any, types: Any, formats: Any
    ) -> list[bool]:
        """Gives whether each reply that is to come is the statement's own."""
        name, replies = self._names.get((sql, types)) or named.get((sql, types)), [True]
        if not name and self.own_session and len(self._names) + len(named) < MAX_PREPARED:
            name = named[sql, types] = b"stepsign_%d" % next(self._numbers)
            self.pgconn.send_prepare(name, sql, types)
            replies = [False, True]
        if name:
            self.pgconn.send_query_prepared(name, values, formats)
        else:
            self.pgconn.send_query_params(sql, values, types, formats)
        return replies

    def _exchange(
        self, bound: Sequence[tuple[Any, ...]], named: dict[Shape, bytes]
    ) -> Generator[Any, Any, list[PGresult]]:
        """Gives each statement's result, and any other that is an error."""
        link, results = self.pgconn, list[PGresult]()
        link.enter_pipeline_mode()
        own = iter([reply for statement in bound for reply in self._put(named, *statement)])
        link.pipeline_sync()
        while link.flush():
            if (yield Wait.RW) & Ready.R:
                link.consume_input()
        while link.status == pq.ConnStatus.OK:
            if link.is_busy():
                if (yield Wait.R):
                    link.consume_input()
            elif (result := link.get_result()) is not None:
                if result.status == pq.ExecStatus.PIPELINE_SYNC:
                    link.exit_pipeline_mode()
                    return results
                if next(own, False) or result.status == pq.ExecStatus.FATAL_ERROR:
                    results.append(result)
        raise psycopg.errors.ConnectionFailure("the connection is lost")
