import asyncio
from datetime import timedelta

import pytest
from pydantic import BaseModel

from stepsign import (
    Case,
    DefinitionError,
    Failed,
    LiveCase,
    Problem,
    Process,
    Refused,
    Signer,
    ToolError,
)
from stepsign.audit.verify import verify_all
from stepsign.engine.messages import Message
from stepsign.store.jobs import outbox

GO = {"proceed": True}
MINUTE = timedelta(minutes=1)


class Note(BaseModel):
    text: str


class World:
    """A process of two effects, and a record of their calls. `script` says what calls raise."""

    def __init__(self, **first):
        self.calls, self.keys, self.script, self.undo_script = [], [], [], []
        self.process = Process("trip")
        wish = self.process.ask("wish", Note)

        def plan(case: Case) -> Note:
            return case[wish]

        for name, options in (("flight", first), ("hotel", {})):
            self.declare(name, {"plan": plan, "undo": self.undo, **options})
        self.process.ask("end", Note)

    def declare(self, name, options):
        @self.process.effect(name, **options)
        async def book(case: LiveCase, key: str, plan: Note) -> Note:
            self.calls.append(name)
            self.keys.append(key)
            step = self.script.pop(0) if self.script else None
            if isinstance(step, Exception):
                raise step
            said = await step(case) if step else plan.text
            return Note(text=f"{name} {said}")

    async def undo(self, case, key, result):
        if self.undo_script:
            raise self.undo_script.pop()
        assert key in self.keys
        self.calls.append(f"undo {result and result.text}")


@pytest.fixture
def start(run):
    harnesses = []

    def started(**options):
        world = World(**options)
        harness = run(world.process)
        harnesses.append(harness)
        agent = harness.agent("bot")
        return world, harness, agent, agent.open({"text": "Oslo"}).case_id

    yield started
    for harness in harnesses:
        assert [faults for _, faults in verify_all(harness._engine.store)] == [[]]


def test_an_effect_runs_only_when_released_and_signed(start):
    world, harness, agent, case = start(signers=[Signer("manager")])
    assert agent.send(case, GO).open[0]["proposal"] == {"text": "Oslo"}
    assert world.calls == []
    reply = harness.person("boss", "manager").sign(case)
    assert (reply.step, world.calls) == ("hotel", ["flight"])
    assert harness.sql("SELECT text FROM trip_flight") == [{"text": "flight Oslo"}]
    assert harness.sql("SELECT * FROM outbox") == []
    assert agent.cancel(case).state == "canceled"


def test_retries_back_off_under_one_key_and_then_wait_for_the_caller(start):
    world, harness, agent, case = start(attempts=3)
    world.script = [OSError("secret")] * 3
    assert agent.send(case, GO).state == "working"
    assert agent.send(case, GO).errors[0].code == "wrong_step"
    assert len(world.calls) == 1
    for _ in range(3):
        harness.advance(MINUTE)
    reply = agent.get(case)
    assert (reply.state, reply.errors[0].code, len(world.calls)) == ("input-required", "failed", 3)
    assert "secret" not in reply.text
    assert agent.send(case, GO).step == "hotel"
    assert len(set(world.keys)) == 1


@pytest.mark.parametrize(("repeatable", "code"), [(True, "failed"), (False, "in_doubt")])
def test_a_result_that_cannot_be_recorded_is_not_blamed_on_a_stop(start, caplog, repeatable, code):
    _, _, agent, case = start(attempts=1, repeatable=repeatable, headline=lambda note: note.txet)
    (error,) = agent.send(case, GO).errors
    assert (error.code, error.message) == (code, "It failed. The server's log has the cause.")
    assert "txet" in caplog.text


def test_the_log_says_why_a_job_is_tried_again(start, caplog):
    world, _, agent, case = start()
    world.script = [ToolError("The store is closed.")]
    agent.send(case, GO)
    assert "attempt 1 failed: The store is closed." in caplog.text


def test_an_attempt_that_hangs_is_timed_out(start):
    world, _, agent, case = start(attempts=1, timeout=0.05)
    world.script = [lambda case: asyncio.Event().wait()]
    assert "no answer in time" in agent.send(case, GO).text


def test_a_refusal_opens_a_new_round_that_is_signed_anew(start):
    world, harness, agent, case = start(signers=[Signer("manager")])
    boss = harness.person("boss", "manager")
    world.script = [Refused(Problem("", "sold_out", "No seats."))]
    agent.send(case, GO)
    assert [error.code for error in boss.sign(case).errors] == ["sold_out"]
    assert agent.send(case, GO).state == "auth-required"
    assert boss.sign(case).step == "hotel"
    assert len(set(world.keys)) == 2


def test_failure_undoes_what_was_done(start):
    world, _, agent, case = start()
    world.script = [None, Failed("Closed for good.")]
    agent.send(case, GO)
    assert agent.send(case, GO).state == "failed"
    assert world.calls == ["flight", "hotel", "undo flight Oslo"]


def test_cancel_undoes_in_reverse_and_an_undo_is_retried(start):
    world, harness, agent, case = start()
    agent.send(case, GO)
    agent.send(case, GO)
    world.undo_script = [OSError()]
    assert "Being undone: hotel" in agent.cancel(case).text
    assert world.calls[2:] == []
    harness.advance(MINUTE)
    assert world.calls[2:] == ["undo hotel Oslo", "undo flight Oslo"]


def test_sending_back_undoes_before_doing_again(start):
    world, harness, agent, case = start()
    agent.send(case, GO)
    world.undo_script = [OSError()]
    agent.send(case, {"send_back": "wish", "comment": "Elsewhere"})
    agent.send(case, {"text": "Rome"})
    assert agent.send(case, GO).state == "working"
    harness.advance(MINUTE)
    assert world.calls == ["flight", "undo flight Oslo", "flight"]
    assert agent.get(case).results["flight"] == {"text": "flight Rome"}


def test_nothing_is_sent_back_across_an_effect_with_no_undo(start):
    _, _, agent, case = start(undo=None)
    agent.send(case, GO)
    for step in ("wish", "flight"):
        assert "no undo" in agent.send(case, {"send_back": step, "comment": "x"}).errors[0].message


def test_an_effect_that_ends_after_a_cancel_is_undone_with_its_result(start):
    world, harness, agent, case = start()

    async def cancelled_meanwhile(_):
        await harness._engine.commands.cancel(agent._caller, case, wait=0)
        return "late"

    world.script = [cancelled_meanwhile]
    assert agent.send(case, GO).state == "canceled"
    assert world.calls == ["flight", "undo flight late"]


@pytest.mark.parametrize("happened", [True, False])
def test_a_crash_leaves_an_unrepeatable_effect_to_a_person(start, happened):
    world, harness, agent, case = start(repeatable=False, undo=None)
    engine, admin = harness._engine, harness.person("root", "admin")
    harness._run(engine.commands.send(agent._caller, Message("trip", "m", case, GO), wait=0))
    with engine.store.writing() as db:  # a worker takes the job, and is never heard of again
        assert outbox.lease(db, ["trip"], ["effect"], harness.now, harness.now + MINUTE, 1)
    harness.advance(2 * MINUTE)
    assert (agent.get(case).state, world.calls) == ("auth-required", [])
    verdict = {"happened": happened, "comment": "I rang them"}
    for refused in (agent.send(case, GO), harness.agent("ai", "admin").send(case, verdict)):
        assert refused.errors[0].code == "forbidden"
    assert agent.cancel(case).errors[0].code == "forbidden"
    if happened:
        assert admin.send(case, verdict).errors[0].field == "result"
        assert admin.send(case, verdict | {"result": {"text": "seat 1"}}).step == "hotel"
    else:
        assert admin.send(case, verdict).step == "flight"
        assert agent.send(case, GO).step == "hotel"
    assert world.calls == ([] if happened else ["flight"])


def test_long_work_remembers_pauses_and_asks(start):
    world, harness, agent, case = start(attempts=1)

    async def work(case):
        if case.recall("job") is None:
            await case.remember("job", 7)
            await case.progress("Queued")
            case.pause(30)
        return f"{case.recall('job')} {case.ask('Aisle or window?', name='seat')}"

    world.script = [work] * 3
    assert agent.send(case, GO).open[0]["progress"] == "Queued"
    harness.advance(MINUTE)
    assert agent.get(case).open[0]["instructions"] == "Aisle or window?"
    assert agent.send(case, "aisle").results["flight"] == {"text": "flight 7 aisle"}


def test_a_blocking_send_and_its_repeats_get_the_effects_outcome(start):
    world, harness, agent, case = start()
    engine, message = harness._engine, Message("trip", "m", case, GO)

    async def served():
        async with engine.serving():
            replies = await asyncio.gather(
                *(engine.commands.send(agent._caller, message) for _ in "12")
            )
            await engine.commands.send(agent._caller, Message("trip", "n", case, GO))
            return [*replies, await engine.commands.send(agent._caller, message)]

    assert [list(reply.case.position.open) for reply in harness._run(served())] == [["hotel"]] * 3
    assert world.calls == ["flight", "hotel"]


def test_a_mistaken_effect_fails_at_import():
    def book(case: Case, key: str) -> Note: ...

    with pytest.raises(DefinitionError, match="async def book"):
        Process("p").effect("booking")(book)
    with pytest.raises(DefinitionError, match="undo= of booking"):
        Process("p").effect("booking", undo=book)
