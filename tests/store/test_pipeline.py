"""Statements that go to PostgreSQL together."""

from contextlib import closing

import pytest
from pydantic import BaseModel
from sqlalchemy import Column, Integer, MetaData, Table, Text, exc, func, select

from stepsign import Process
from stepsign.core.errors import Unavailable
from stepsign.store.backends import postgres_hosts
from stepsign.store.backends.postgres_hosts import LimitedConnection
from stepsign.store.backends.prepared import Statement, driver
from stepsign.store.database import Store
from stepsign.testing import Harness
from tests.postgres import PGBOUNCER

notes = Table("notes", MetaData(), Column("id", Integer, primary_key=True), Column("words", Text))
add, every = Statement(notes.insert()), Statement(select(notes).order_by(notes.c.id))


@pytest.fixture
def store(postgres_db):
    with closing(Store(postgres_db)) as store:
        with store.writing() as db:
            notes.create(db)
        yield store


def count(store):
    with store.reading() as db:
        return db.scalar(select(func.count()).select_from(notes))


def test_writes_go_out_with_the_next_read(store, monkeypatch):
    rows = [{"id": n, "words": f"鋼板 '%s $1 {n}" * 500} for n in range(200)]
    waits, wait = [], LimitedConnection.wait
    with store.writing() as db, monkeypatch.context() as patch:
        patch.setattr(LimitedConnection, "wait", lambda *call: waits.append(1) or wait(*call))
        add.write(db, *rows)
        assert [row._asdict() for row in every.read(db, {})] == rows
    assert len(waits) == 1


def test_any_other_statement_sees_them_and_a_rollback_drops_them(store):
    with store.writing() as db:
        add.write(db, {"id": 1, "words": "kept"})
        with db.begin_nested() as savepoint:
            add.write(db, {"id": 2, "words": "undone"})
            savepoint.rollback()
        assert db.scalars(select(notes.c.words)).all() == ["kept"]
    with store.writing() as db:
        add.write(db, {"id": 3, "words": "undone"})
        db.rollback()
    for _ in range(2):
        with store.writing():
            pass
    assert count(store) == 1


def test_a_write_that_fails_at_the_commit_undoes_all(store):
    with pytest.raises(exc.IntegrityError), store.writing() as db:
        add.write(db, {"id": 1, "words": "one"}, {"id": 1, "words": "again"})
    with store.writing() as db:
        add.write(db, {"id": 2, "words": "two"})
    assert count(store) == 1


def test_statements_are_prepared_unless_a_pooler_shares_the_session(store, postgres_db, cluster):
    def prepared(store, first):
        for id in range(first, first + 3):
            with store.writing() as db:
                add.write(db, {"id": id, "words": "again"})
                kept = db.exec_driver_sql("SELECT statement FROM pg_prepared_statements").all()
        return sum(row.statement.startswith("INSERT") for row in kept)

    assert prepared(store, 0) == 1
    if not PGBOUNCER:
        pytest.skip("PgBouncer is not installed.")
    with cluster.pgbouncer(postgres_db) as url, closing(Store(url)) as pooled:
        assert prepared(pooled, 3) == 0
    assert count(store) == 6


def test_a_steps_transaction_takes_two_round_trips(postgres_db, monkeypatch):
    class Note(BaseModel):
        vendor: str

    def counted(link, *call):
        trips.append(link.autocommit)
        return exchange(link, *call)

    process, trips, exchange = Process("notes"), [], LimitedConnection._exchange
    for name in ("first", "second", "third"):
        process.ask(name, Note)
    with Harness(process, db=postgres_db) as harness:
        agent = harness.agent("ann")
        case = agent.open({"vendor": "Alpha"}).case_id
        monkeypatch.setattr(LimitedConnection, "_exchange", counted)
        agent.send(case, {"vendor": "Beta"}).accepted()
        assert trips.count(False) == 2


def test_a_lost_connection_is_worth_another_try(store, cluster):
    def cut_off(db):
        add.write(db, {"id": 1, "words": "lost"})
        cluster.execute(f"SELECT pg_terminate_backend({driver(db).info.backend_pid}, 60000)")
        every.read(db, {})

    with pytest.raises(Unavailable), store.writing() as db:
        cut_off(db)
    assert count(store) == 0


def test_a_read_that_is_asked_for_keeps_its_place(store):
    with store.writing() as db:
        add.write(db, {"id": 1, "words": "before"})
        earlier = every.ask(db, {})
        add.write(db, {"id": 2, "words": "after"})
        assert [row.id for row in every.read(db, {})] == [1, 2]
        assert [row.id for row in earlier()] == [1]


def test_a_write_that_fails_beside_its_commit_undoes_all(store):
    def write(db):
        add.write(db, {"id": 1, "words": "one"})
        every.read(db, {})
        add.write(db, {"id": 2, "words": "two"}, {"id": 1, "words": "again"})

    with pytest.raises(exc.IntegrityError), store.writing() as db:
        write(db)
    assert count(store) == 0


def test_a_busy_connection_that_was_closed_is_replaced(store, cluster, monkeypatch):
    monkeypatch.setattr(postgres_hosts, "TRUST_SECONDS", 600)
    for _ in range(3):
        with store.reading() as db:
            pid = driver(db).info.backend_pid
    cluster.execute(f"SELECT pg_terminate_backend({pid}, 60000)")
    assert count(store) == 0
