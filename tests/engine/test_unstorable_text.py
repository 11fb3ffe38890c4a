"""A NUL or half a surrogate pair that comes from a process's own code, not from a caller."""

import pytest
from pydantic import BaseModel

from stepsign import Case, Failed, LiveCase, Prepare, Process
from stepsign.audit.verify import verify_all

GO = {"proceed": True}
GIVEN, KEPT = "a\0b\ud800c", "a\ufffdb\ufffdc"


class Note(BaseModel):
    text: str


class Receipt(Note):
    lines: list[Note]


def plan(case: Case) -> Note:
    return Note(text="book")


@pytest.fixture
def process():
    process = Process("trip")
    process.ask("wish", Note)
    return process


@pytest.fixture
def start(run, process):
    started = []

    def opened():
        process.ask("end", Note)
        started.append(harness := run(process))
        agent = harness.agent("bot")
        return harness, agent, agent.open({"text": "Oslo"}).case_id

    yield opened
    assert [faults for _, faults in verify_all(started[0]._engine.store)] == [[]]


def test_all_that_an_effect_reports_is_kept(process, start):
    undone = []

    async def undo(case, key, result):
        undone.append((result.text, case.recall("seen")))

    @process.effect("book", plan=plan, undo=undo, headline=lambda receipt: receipt.text)
    async def book(case: LiveCase, key: str, plan: Note) -> Receipt:
        await case.progress(GIVEN)
        await case.remember("seen", {GIVEN: [GIVEN]})
        case.warn(case.text("Mind {what}", what=GIVEN))
        case.keep(GIVEN, "text/plain", b"\0")
        return Receipt(text=GIVEN, lines=[Note(text=GIVEN)])

    harness, agent, case = start()
    assert agent.send(case, GO).step == "end"
    assert harness.sql("SELECT text FROM trip_book") == [{"text": KEPT}]
    assert harness.sql("SELECT name FROM case_files") == [{"name": KEPT}]
    assert f"Mind {KEPT}" in str(harness.sql("SELECT submission FROM entries"))
    agent.cancel(case)
    assert undone == [(KEPT, {KEPT: [KEPT]})]


def test_so_is_its_failure(process, start):
    @process.effect("book", plan=plan)
    async def book(case: LiveCase, key: str, plan: Note) -> Note:
        raise Failed(GIVEN)

    _, agent, case = start()
    reply = agent.send(case, GO)
    assert reply.state == "failed"
    assert KEPT in reply.text


def test_so_are_a_preview_and_a_computed_result(process, start):
    @Prepare
    async def quoted(case: LiveCase) -> Note:
        case.warn(GIVEN)
        return Note(text=GIVEN)

    @process.auto("buy", preview=quoted)
    def buy(case: Case) -> Note:
        case.warn(GIVEN)
        return Note(text=GIVEN)

    harness, agent, case = start()
    assert agent.get(case).open[0]["preview"] == {"text": KEPT}
    assert agent.send(case, GO).step == "end"
    assert harness.sql("SELECT text FROM trip_buy") == [{"text": KEPT}]
