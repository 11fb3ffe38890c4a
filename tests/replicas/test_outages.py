"""The store while its database is frozen, locked, replaced by a standby or behind PgBouncer."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing

import psycopg
import pytest
from pydantic import BaseModel
from sqlalchemy import exc, text

from stepsign import Process
from stepsign.core.errors import DefinitionError, Unavailable
from stepsign.ops import health
from stepsign.store.backends import postgres, postgres_hosts, sqlite, time_limit
from stepsign.store.backends.dialect import announce, lock
from stepsign.store.database import Store
from stepsign.store.query_reader import QueryReader
from stepsign.store.tables import system
from tests.postgres import PGBOUNCER, Cluster, with_hosts

pytestmark = pytest.mark.anyio

MAKE_TABLE = "CREATE TABLE notes (text text)"
ADD = "INSERT INTO notes VALUES ('one')"
COUNT = "SELECT count(*) FROM notes"


@pytest.fixture
def impatient(monkeypatch):
    """Cuts the waits short, from when it is called until `monkeypatch.undo()`."""

    def start():
        monkeypatch.setattr(time_limit, "CALL_SECONDS", 0.3)
        monkeypatch.setattr(postgres_hosts, "ANSWER_SECONDS", 0.2)

    return start


@pytest.fixture
def pooled(cluster, postgres_db):
    if not PGBOUNCER:
        pytest.skip("PgBouncer is not installed.")
    with cluster.pgbouncer(postgres_db) as url:
        yield url


def statement(sql):
    def work(db):
        result = db.execute(text(sql))
        return result.scalar() if result.returns_rows else None

    return work


def query(sql):
    return lambda db: QueryReader(db, Process("bills")).select(BaseModel, sql)


async def until(condition):
    async with asyncio.timeout(60):
        while not await condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


@asynccontextmanager
async def listening(store):
    """Gives a queue of the cases that are heard of, with None for any case."""
    heard = asyncio.Queue()
    task = asyncio.create_task(store.listen(heard.put_nowait, lambda: heard.put_nowait(None)))
    try:
        async with asyncio.timeout(60):
            assert await heard.get() is None
            yield heard
    finally:
        task.cancel()


async def test_all_calls_to_a_frozen_database_end_and_none_runs_later(
    cluster, postgres_db, impatient, monkeypatch
):
    with closing(Store(postgres_db)) as store:
        await store.write(statement(MAKE_TABLE))
        await store.read(statement(COUNT))
        impatient()
        calls = [store.write(statement(ADD)) for _ in range(20)]
        calls += [store.read(statement(COUNT)) for _ in range(20)]
        cluster.freeze()
        try:
            outcomes = await asyncio.gather(*calls, return_exceptions=True)
        finally:
            monkeypatch.undo()
            cluster.thaw()
        assert {type(outcome) for outcome in outcomes} == {Unavailable}
        await store.write(statement(ADD))
    with closing(Store(postgres_db)) as store:
        assert await store.read(statement(COUNT)) == 1


async def test_a_repeat_sees_a_commit_that_timed_out(cluster, postgres_db, impatient, monkeypatch):
    def add_once(db):
        lock(db, "case")
        if not db.scalar(text(COUNT)):
            db.execute(text(ADD))
            return "added"
        return "repeated"

    def freeze_before_commit(db):
        add_once(db)
        cluster.freeze()
        impatient()
        time_limit.deadline.set(0)

    with closing(Store(postgres_db)) as store:
        await store.write(statement(MAKE_TABLE))
        try:
            with pytest.raises(Unavailable):
                await store.write(freeze_before_commit)
        finally:
            monkeypatch.undo()
            cluster.thaw()
        assert await store.write(add_once) == "repeated"


async def test_a_read_that_gives_up_leaves_no_one_waiting(postgres_db, impatient, monkeypatch):
    async def no_one_waits():
        return not await store.read(statement("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    with closing(Store(postgres_db)) as store, store.writing() as holder:
        lock(holder, "case")
        await no_one_waits()
        impatient()
        with pytest.raises(Unavailable):
            await store.read(lambda db: lock(db, "case"))
        monkeypatch.undo()
        await until(no_one_waits)


@pytest.mark.parametrize("through", [statement, query])
async def test_passing_errors_are_told_from_a_statements_own(postgres_db, through):
    def raising(code):
        return through(f"DO $$ BEGIN RAISE SQLSTATE '{code}'; END $$")

    with closing(Store(postgres_db)) as store:
        for code in ("55P03", "40P01", "40001", "25006", "57P01", "53100"):
            with pytest.raises(Unavailable):
                await store.write(raising(code))
        for code in ("42601", "54001", "54000", "22012"):
            with pytest.raises(exc.DBAPIError if through is statement else DefinitionError):
                await store.write(raising(code))


@pytest.mark.parametrize("through", [statement, query])
async def test_so_are_sqlites(tmp_path, through):
    with closing(Store(str(tmp_path / "test.db"))) as store:
        await store.write(statement(MAKE_TABLE))
        for sql in ("SELECT * FROM absent", "SELECT " + "+".join("1" * 20_000)):
            with pytest.raises(exc.DBAPIError if through is statement else DefinitionError):
                await store.write(through(sql))
        await store.write(statement("PRAGMA max_page_count = 3"))
        with pytest.raises(Unavailable):
            await store.write(through("INSERT INTO notes VALUES (zeroblob(100000))"))


async def test_a_locked_sqlite_is_unwell_until_it_is_free(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.05)
    monkeypatch.setattr(health, "PAUSE_SECONDS", 0)
    with closing(Store(str(tmp_path / "test.db"))) as store:
        await store.write(system.secrets.create)
        check = health.Health(store)
        assert await check.is_well()
        with closing(sqlite3.connect(store.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert not await check.is_well()
        assert await check.is_well()


@pytest.mark.more
@pytest.mark.usefixtures("cluster")  # which skips without PostgreSQL
async def test_the_primary_is_followed_and_a_stale_one_is_left():
    async def at(host):
        try:
            return await store.read(statement("SELECT inet_server_port()")) == host.port
        except Unavailable:
            return False

    with Cluster() as first:
        url = first.create_database()
        second = first.standby(synchronous=True)
        with closing(Store(with_hosts(url, second, first))) as store:
            await store.write(statement(MAKE_TABLE))
            async with listening(store) as heard:
                await store.write(statement(ADD))
                assert await at(first)

                second.promote()  # and the first goes on
                await until(lambda: at(second))
                assert await heard.get() is None
                await store.write(lambda db: announce(db, "case"))
                assert await heard.get() == "case"
                await store.write(statement(ADD))

                first.follow(second, synchronous=True)
                second.stop("immediate")
                with pytest.raises(Unavailable):
                    await store.write(statement(ADD))
                first.promote()
                await store.write(statement(ADD))
                assert await store.read(statement(COUNT)) == 3
                assert await heard.get() is None


async def test_pgbouncer_is_left_no_session_state(pooled, monkeypatch):
    monkeypatch.setattr(postgres, "LOCK_TIMEOUT", "50ms")
    monkeypatch.setattr(postgres, "POLL_SECONDS", 0.05)
    with closing(Store(pooled)) as store:
        await store.write(statement(MAKE_TABLE))
        await asyncio.gather(*(store.write(statement(ADD)) for _ in range(100)))
        assert await store.read(statement(COUNT)) == 100
        async with listening(store) as heard:
            with store.writing() as holder:
                lock(holder, "case")
                with pytest.raises(Unavailable) as caught:
                    await store.write(lambda db: lock(db, "case"))
                assert isinstance(caught.value.__cause__.orig, psycopg.errors.LockNotAvailable)
            await store.write(statement(ADD))
            assert await heard.get() is None
        left = (
            "SELECT count(*) FROM (SELECT name FROM pg_prepared_statements UNION ALL "
            "SELECT pg_listening_channels() UNION ALL "
            "SELECT name FROM pg_settings WHERE name ~ 'timeout' AND source = 'session') found"
        )
        assert [await store.read(statement(left)) for _ in range(12)] == [0] * 12
