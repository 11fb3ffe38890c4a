"""Reaching PostgreSQL, and what goes wrong on the way."""

import asyncio
import sys
import threading
from contextlib import closing

import pytest
from sqlalchemy import text

from stepsign.core.errors import StepsignError, Unavailable
from stepsign.engine.change_feed import ChangeFeed
from stepsign.store.backends import postgres
from stepsign.store.backends.dialect import announce, lock
from stepsign.store.database import Store


def refusal(address):
    with pytest.raises(StepsignError) as caught:
        Store(address)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg", " PostgreSQL"])
def test_each_spelling_of_the_scheme_connects(postgres_db, scheme):
    address = postgres_db.replace("postgresql", scheme) + "?application_name=mill"
    with closing(Store(address)) as database, database.reading() as connection:
        assert connection.scalar(text("SHOW application_name")) == "mill"
        assert database.path is None


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://stepsign:hush@{at}/postgres", "password authentication failed"),
        ("postgresql://stepsign:hush%zz@{at}/postgres", "%25"),
        ("postgresql://stepsign:hush@hush@{at}/postgres", "%40"),
        ("postgresql://127.0.0.1:hush/hush@{at}/postgres", "%2F"),
        ("postgresql://stepsign:hush@{at}/postgres?schema=public", "own parameters"),
        ("postgresql:/stepsign:hush@{at}/postgres", "postgresql://"),
        ("mysql://stepsign:hush@{at}/postgres", "postgresql://"),
        ("host=127.0.0.1 password=hush", "postgresql://"),
    ],
)
def test_a_bad_address_is_explained_without_its_password(cluster, address, cause):
    said = refusal(address.format(at=f"127.0.0.1:{cluster.port}"))
    assert cause in said
    assert "hush" not in said


def test_a_database_that_is_absent_or_cannot_hold_chinese_is_named(cluster):
    assert '"absent" does not exist' in refusal(cluster.url("absent"))
    assert "UTF8" in refusal(cluster.create_database("ENCODING LATIN1 TEMPLATE template0"))


def test_a_user_who_may_not_make_tables_is_told(cluster, postgres_db):
    cluster.execute(f"CREATE USER guest PASSWORD '{cluster.password}'")
    with (
        closing(Store(postgres_db.replace("stepsign:", "guest:"))) as database,
        pytest.raises(StepsignError, match="database's owner"),
        database.writing() as connection,
    ):
        connection.execute(text("CREATE SCHEMA mine"))


def test_a_missing_driver_gives_the_install_command(cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "pip install 'stepsign[postgres]'" in refusal(cluster.url("postgres"))


def test_a_lock_is_not_waited_for_for_ever(postgres_db, monkeypatch):
    monkeypatch.setattr(postgres, "LOCK_TIMEOUT", "50ms")
    with closing(Store(postgres_db)) as database, database.writing() as holder:
        lock(holder, "case")
        with pytest.raises(Unavailable):
            asyncio.run(database.write(lambda connection: lock(connection, "case")))


def test_a_deadlock_fails_one_side_retryably(postgres_db):
    both_hold_one = threading.Barrier(2, timeout=30)

    def take(first, second):
        def work(connection):
            lock(connection, first)
            both_hold_one.wait()
            lock(connection, second)

        return database.write(work)

    async def cross():
        return await asyncio.gather(take("a", "b"), take("b", "a"), return_exceptions=True)

    with closing(Store(postgres_db)) as database:
        assert {type(outcome) for outcome in asyncio.run(cross())} == {type(None), Unavailable}


def test_only_commits_are_heard_and_a_new_connection_wakes_everyone(postgres_db, cluster):
    feed, heard = ChangeFeed(), asyncio.Queue()

    def undone(connection):
        announce(connection, "undone")
        raise LookupError

    async def watch():
        with feed.watch("quiet") as woken:
            listening = asyncio.create_task(database.listen(heard.put_nowait, feed.wake_all))
            await woken.wait()
            woken.clear()
            cluster.restart()
            await woken.wait()
        with pytest.raises(LookupError):
            await database.write(undone)
        await database.write(lambda connection: announce(connection, "kept"))
        assert await heard.get() == "kept"
        listening.cancel()

    with closing(Store(postgres_db)) as database:
        asyncio.run(asyncio.wait_for(watch(), 30))
