"""An effect outlasts its lease, as in an outage or when the clock jumps."""

import asyncio
from datetime import timedelta

import pytest
from pydantic import BaseModel

from stepsign import LiveCase, Process
from stepsign.audit.verify import verify_all
from stepsign.engine.jobs.worker import Worker
from stepsign.engine.messages import Message

LEASE = timedelta(minutes=1)


class Note(BaseModel):
    text: str


class Trip:
    """A case whose first booking waits for `answered`, beside a second replica's worker."""

    def __init__(self, run):
        self.calls, self.bookings = [], 0
        self.answered, self.may_release = asyncio.Event(), asyncio.Event()
        self.may_release.set()
        process = Process("trip")
        process.ask("wish", Note)
        process.effect("room", undo=self.release)(self.book)
        process.ask("stay", Note)
        process.ask("end", Note)
        self.harness = run(process)
        self.engine, self.agent = self.harness._engine, self.harness.agent("bot")
        self.case = self.agent.open({"text": "Oslo"}).case_id
        self.own = self.engine.worker
        self.other = Worker(self.engine.store, ["trip"], lambda: self.harness.now, LEASE)
        self.other.handlers = self.own.handlers
        self.send({"proceed": True})
        self.start(self.own, until="begin 1")
        self.harness._ahead += 2 * LEASE

    async def book(self, case: LiveCase, key: str) -> Note:
        self.bookings += 1
        number = self.bookings
        await case.remember("number", number)
        self.calls.append(f"begin {number}")
        if number == 1:
            await self.answered.wait()
        self.calls.append(f"booked {number}")
        return Note(text=str(number))

    async def release(self, case, key, result):
        self.calls.append(f"release {result and result.text}")
        self.recalled = case.recall("number")
        await self.may_release.wait()

    def send(self, answer):
        message = Message("trip", str(answer), self.case, answer)
        self.harness._run(self.engine.commands.send(self.agent._caller, message, wait=0))

    def cancel(self):
        self.harness._run(self.engine.commands.cancel(self.agent._caller, self.case, wait=0))

    def start(self, worker, until):
        async def work():
            async with asyncio.timeout(30):
                while until not in self.calls:
                    await worker._start_due()
                    await asyncio.sleep(0.01)

        self.harness._run(work())

    def drain(self, worker):
        self.harness._run(worker.drain())

    def answer(self):
        """Lets the first booking end. Gives what the ledger then says of results and undos."""
        self.answered.set()
        self.drain(self.own)
        self.may_release.set()
        self.drain(self.other)
        assert self.harness.sql("SELECT * FROM outbox") == []
        assert [faults for _, faults in verify_all(self.engine.store)] == [[]]
        rows = self.harness.sql("SELECT kind, step FROM ledger ORDER BY seq")
        return [r["kind"] for r in rows if r["kind"] in ("late_result", "undone") and r["step"]]


def test_a_worker_does_not_take_over_its_own_job(run):
    trip = Trip(run)
    trip.cancel()
    assert trip.harness._run(trip.own._start_due()) > 0
    assert trip.answer() == ["late_result", "undone"]
    assert trip.calls == ["begin 1", "booked 1", "release 1"]


def test_a_result_after_its_undo_is_undone_again(run):
    trip = Trip(run)
    trip.cancel()
    trip.drain(trip.other)
    assert trip.answer() == ["undone", "late_result", "undone"]
    assert trip.calls == ["begin 1", "release None", "booked 1", "release 1"]
    assert trip.recalled == 1


def test_a_result_during_its_undo_is_undone_again(run):
    trip = Trip(run)
    trip.cancel()
    trip.may_release.clear()
    trip.start(trip.other, until="release None")
    assert trip.answer() == ["late_result", "undone"]
    assert trip.calls == ["begin 1", "release None", "booked 1", "release 1"]


@pytest.mark.parametrize("undo_has_run", [True, False])
@pytest.mark.parametrize("sent_back", [True, False])
def test_each_result_of_a_step_that_was_taken_back_is_undone(run, sent_back, undo_has_run):
    trip = Trip(run)
    trip.drain(trip.other)
    if sent_back:
        trip.send({"send_back": "wish", "comment": "Elsewhere"})
    else:
        trip.cancel()
    if undo_has_run:
        trip.drain(trip.other)
    assert trip.answer().count("undone") == 2
    assert [call for call in trip.calls if "release" in call] == ["release 2", "release 1"]
    assert trip.calls[-1] == "release 1"


def test_a_second_result_of_a_step_that_stands_is_on_record(run):
    trip = Trip(run)
    trip.drain(trip.other)
    assert trip.answer() == ["late_result"]
    assert trip.calls == ["begin 1", "begin 2", "booked 2", "booked 1"]
    assert trip.agent.get(trip.case).results["room"] == {"text": "2"}
