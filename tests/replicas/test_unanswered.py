"""Schedules, events and calls, with two replicas at work at once on one PostgreSQL database."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from pydantic import BaseModel

from stepsign import Process, Signer
from stepsign.audit.verify import verify_all
from stepsign.testing import Client, Harness

START = datetime(2030, 1, 7, tzinfo=UTC)
X = {"text": "x"}
SIGNED = [Signer("manager")]


class Note(BaseModel):
    text: str


@contextmanager
def replicas(process, db, start=START):
    """Gives an agent on each."""
    settings = {"db": db, "start": start, "timezone": "Europe/Berlin"}
    with Harness(process, **settings) as one, Harness(process, **settings) as two:
        agent = one.agent("bot", "bank")
        yield agent, Client(two, agent._caller)
        assert not [faults for _, faults in verify_all(one._engine.store) if faults]


def at_once(*calls):
    with ThreadPoolExecutor() as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]


def advance(agents, by=timedelta()):
    at_once(*(partial(agent._harness.advance, by) for agent in agents))


@pytest.mark.parametrize("start", ["2030-03-30T23:00Z", "2030-10-26T23:00Z"])
def test_a_schedule_opens_one_case_in_an_hour_that_is_left_out_or_comes_twice(postgres_db, start):
    process = Process("daily")
    process.ask("day", Note, signers=SIGNED)
    process.schedule("30 2 * * *", answer=lambda today: Note(text=str(today)))
    with replicas(process, postgres_db, datetime.fromisoformat(start)) as both:
        opened = partial(both[0]._harness.sql, "SELECT state FROM cases")
        for _ in range(16):
            advance(both, timedelta(minutes=15))
        assert opened() == [{"state": "auth-required"}]
        advance(both, timedelta(days=5))  # as after downtime
        assert len(opened()) == 2


@pytest.mark.more
def test_an_event_is_taken_once_if_sent_twice_at_once_or_while_its_case_arrives(postgres_db):
    process = Process("orders")
    note = process.ask("note", Note)
    paid = process.event("paid", Note, role="bank", key=lambda c: c[note].text, signers=SIGNED)
    with replicas(process, postgres_db) as (one, two):
        for key in "abc":
            for agent in (one, two):
                agent.open({"text": key})
            assert at_once(*(partial(a.event, paid, key, X) for a in (one, two))) == [True, True]
        for key in "def":
            at_once(partial(one.open, {"text": key}), partial(two.event, paid, key, X))
        advance([one, two])
        sql = one._harness.sql
        taken = sql(
            "SELECT text FROM orders_note JOIN cases ON id = case_id AND state <> 'working'"
        )
        assert sorted(row["text"] for row in taken) == list("abcdef")
        assert not sql("SELECT 1 FROM orders_paid")  # each waits for its signature

        one.event(paid, "a", {"send_back": "note", "comment": "No"} | X)  # mere extra fields
        assert not sql("SELECT 1 FROM entries WHERE superseded_by IS NOT NULL")
        assert not one.event(paid, "old", X)
        advance([one, two], timedelta(days=8))
        assert two.get(two.open({"text": "old"}).case_id).state == "working"
        two.event(paid, "new", X)
        assert len(sql("SELECT 1 FROM events WHERE taken_by IS NULL")) == 1


def test_a_child_that_is_signed_on_one_replica_wakes_its_parent_on_the_other(postgres_db):
    child, parent = Process("child"), Process("parent")
    child.ask("price", Note, signers=SIGNED)
    note = parent.ask("note", Note)
    parent.call("buy", child, answer=lambda case: case[note])
    with (
        replicas(parent, postgres_db) as (one, _),
        Harness(child, db=postgres_db, start=START) as other,
    ):
        waiting = one.open(X)
        other.person("boss", "manager").sign(waiting.open[0]["child"]["case_id"]).accepted()
        assert one.get(waiting.case_id).state == "working"
        advance([one])
        assert one.get(waiting.case_id).results["buy"]["results"] == {"price": X}
