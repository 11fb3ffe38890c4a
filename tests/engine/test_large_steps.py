"""A large step is decided before its transaction, with every guarantee of a small one."""

import asyncio
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import BaseModel

from stepsign import Case, Counter, Database, Prepare, Process, Query, Signer
from stepsign.core.errors import Unauthenticated
from stepsign.engine.messages import Message
from stepsign.engine.size import LARGE
from stepsign.engine.transaction import MAX_AHEAD
from stepsign.store import cases
from stepsign.store.identity import accounts

MANY = list(range(LARGE))


class Batch(BaseModel):
    name: str
    items: list[int] = []


class Counted(BaseModel):
    count: int


class Filed(Batch):
    serial: int
    earlier: int
    notes: list[str]


@Prepare
async def notes(case, answer) -> list[str]:
    return []


@Query
def earlier(db: Database, case: Case, answer: Batch) -> list[Counted]:
    return db.select(Counted, "SELECT count(*) AS count FROM batches_file")


class Site:
    """While a large step's own code runs, it waits for the next of `meanwhile` to finish."""

    def __init__(self, run, *, counter=False, query=False, signed=False):
        self.meanwhile, self.runs = [], 0
        serials, process = Counter("serial"), Process("batches")
        needs = [notes, *[serials] * counter, *[earlier] * query]

        @process.compute("file", needs=needs, signers=[Signer("manager")] * signed)
        def file(case: Case, answer: Batch) -> Filed:
            if answer.items:
                self.runs += 1
                if self.meanwhile:
                    asyncio.run_coroutine_threadsafe(self.meanwhile.pop()(), loop).result(20)
            case.claim(answer.name, field="name", message="It is filed already.")
            case.warn(f"Run {self.runs}.")
            if not signed:
                answer.name += "!"
                case[notes].append("seen")
            return Filed(
                **dict(answer),
                serial=case.draw(serials) if counter else 0,
                earlier=case[earlier].pop().count if query else 0,
                notes=case[notes],
            )

        self.harness = run(process)
        self.engine, self.agent = self.harness._engine, self.harness.agent("bot")
        loop = self.harness._runner.get_loop()

    async def send(self, case_id=None, id=None, **data):
        message = Message("batches", id or str(uuid.uuid4()), case_id, data)
        return await self.engine.commands.send(self.agent._caller, message)

    def filed(self, columns):
        rows = self.harness.sql(f"SELECT {columns} FROM batches_file ORDER BY entered_at")
        return [tuple(row.values()) for row in rows]


def test_another_case_moves_while_a_large_step_is_held_up(run):
    site = Site(run)
    site.meanwhile = [lambda: site.send(name="small")]
    site.agent.open({"name": "large", "items": MANY}).accepted()
    assert sorted(site.filed("name")) == [("large!",), ("small!",)]
    assert site.runs == 1


def test_another_case_moves_while_a_large_signature_is_held_up(run):
    site = Site(run, signed=True)
    case = site.agent.open({"name": "large", "items": MANY}).case_id
    site.meanwhile = [lambda: site.send(name="small")]
    assert site.harness.person("mia", "manager").sign(case).state == "completed"
    assert len(site.harness.sql("SELECT id FROM cases")) == 2


@pytest.mark.parametrize(("need", "column"), [("counter", "serial"), ("query", "earlier + 1")])
@pytest.mark.parametrize("others", [1, MAX_AHEAD])
def test_it_is_decided_afresh_when_what_it_read_has_changed(run, need, column, others):
    site = Site(run, **{need: True})
    site.meanwhile = [lambda n=n: site.send(name=f"small {n}") for n in range(others)]
    reply = site.agent.open({"name": "large", "items": MANY})
    assert site.filed(column) == [(n,) for n in range(1, others + 2)]
    assert (reply.results["file"]["name"], reply.results["file"]["notes"]) == ("large!", ["seen"])
    (entry,) = site.harness._run(
        site.engine.queries.get(site.agent._caller, reply.case_id)
    ).case.entries
    assert [warning.text for warning in entry.submission.warnings] == [f"Run {others + 1}."]


def test_a_claim_that_was_taken_meanwhile_refuses_it(run):
    site = Site(run)
    site.meanwhile = [lambda: site.send(name="same")]
    reply = site.agent.open({"name": "same", "items": MANY})
    assert [problem.code for problem in reply.errors] == ["duplicate"]
    assert site.filed("name") == [("same!",)]


def test_it_loses_to_an_answer_that_came_meanwhile(run):
    site = Site(run)
    case = site.agent.open({}).case_id
    site.meanwhile = [lambda: site.send(case, name="small")]
    reply = site.agent.send(case, {"name": "large", "items": MANY})
    assert [problem.code for problem in reply.errors] == ["wrong_step"]
    assert site.filed("name") == [("small!",)]


def test_its_repeat_meanwhile_is_taken_once(run):
    site = Site(run)
    site.meanwhile = [send := lambda: site.send(id="one", name="large", items=MANY)]
    assert not site.harness._run(send()).problems
    assert site.filed("name") == [("large!",)]


def test_a_sender_whose_token_is_withdrawn_meanwhile_changes_nothing(run):
    site = Site(run)
    store = site.engine.store
    site.meanwhile = [lambda: store.write(lambda db: accounts.withdraw_all(db, "bot"))]
    with pytest.raises(Unauthenticated):
        site.agent.open({"name": "large", "items": MANY})
    assert site.harness.sql("SELECT id FROM cases") == []


@pytest.mark.parametrize(
    ("clock", "wait", "runs"), [("today", 1, 1), ("today", 24, 2), ("now", 1, 2)]
)
def test_the_last_signature_runs_a_step_twice_only_if_its_clock_has_moved(run, clock, wait, runs):
    process, seen = Process("timed"), []

    @process.compute("file", signers=[Signer("manager")])
    def file(case: Case, answer: Batch) -> Batch:
        seen.append(getattr(case, clock))
        return answer

    harness = run(process, start=datetime(2030, 1, 7, 9, tzinfo=UTC), timezone="UTC")
    case = harness.agent("bot").open({"name": "a"}).case_id
    harness.advance(timedelta(hours=wait))
    assert harness.person("mia", "manager").sign(case).state == "completed"
    assert len(seen[1:]) == len(set(seen)) == runs


def test_a_large_case_is_read_again_only_once_another_has_written_it(run, monkeypatch):
    process = Process("batches")
    for name in ("first", "second", "third", "last"):
        process.ask(name, Batch)
    harness, reads, read = run(process), [], cases.with_entries
    monkeypatch.setattr(cases, "with_entries", lambda *given: reads.append(1) or read(*given))
    agent, first = harness.agent("bot"), {"name": "x" * cases.LONG_JSON, "items": MANY}
    case = agent.open(first).case_id
    kept = harness._engine.queries._cache._large
    before = dict(kept)
    agent.send(case, {"name": "b"}).accepted()
    assert not reads
    kept.update(before)  # as on a replica that did not take the second step
    reply = agent.send(case, {"name": "c"}).accepted()
    assert reads
    assert (reply.results["first"], reply.results["second"]["name"]) == (first, "b")
