"""Steps that no one answers: ungated ones, waits, events, schedules and calls."""

from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta

import pytest
from pydantic import BaseModel

from examples.refunds import outcome, refunds
from stepsign import Case, Deadline, LiveCase, Problem, Process, Refused, Signer
from stepsign.audit.verify import verify_all
from stepsign.engine.jobs import ungated
from stepsign.testing import Harness

START = datetime(2030, 1, 7, 9, tzinfo=UTC)
GO = {"proceed": True}


class Note(BaseModel):
    text: str


@pytest.fixture
def run(db):
    with ExitStack() as stack:
        started = []

        def start(*processes, **settings):
            given = {"db": db, "start": START, "timezone": "Asia/Taipei"} | settings
            started.append(stack.enter_context(Harness(*processes, **given)))
            return started[-1]

        yield start
        assert not any(faults for _, faults in verify_all(started[-1]._engine.store))


def noting(name="notes"):
    process = Process(name)
    return process, process.ask("note", Note)


def signed_refund(harness):
    agent = harness.agent("bot", "support")
    case = agent.open({"order": "A-1", "problem": "Broken"})
    assert case.open[0]["trigger"] == "agent"
    agent.send(case.case_id, {"amount": "10 EUR", "reason": "Broken"}).accepted()
    return agent, harness.person("boss", "manager").sign(case.case_id)


def test_a_signed_refund_is_paid_and_tried_again_if_it_failed(run):
    harness = run(refunds)
    agent, paid = signed_refund(harness)
    provider, first = harness.agent("psp", "provider"), paid.results["payout"]["refund_id"]
    assert (paid.state, paid.step) == ("working", "outcome")
    assert agent.send(paid.case_id, {"status": "succeeded"}).errors[0].code == "forbidden"
    with pytest.raises(Refused, match="role provider"):
        agent.event(outcome, first, {"status": "succeeded"})
    with pytest.raises(Refused, match="status"):
        provider.event(outcome, first, {"status": "lost"})
    assert provider.event(outcome, first, {"status": "failed"})
    assert provider.event(outcome, first, {"status": "failed"})  # a repeat
    second = agent.get(paid.case_id).results["payout"]["refund_id"]
    assert second != first
    assert provider.event(outcome, second, {"status": "succeeded"})
    assert agent.get(paid.case_id).state == "completed"
    assert len(harness.sql("SELECT * FROM refunds_outcome")) == 2


@pytest.mark.parametrize(("days", "state"), [(1, "completed"), (3, "working")])
def test_an_early_event_is_kept_for_a_time_and_taken_once(run, days, state):
    process, note = noting()
    paid = process.event(
        "paid", Note, role="bank", key=lambda case: case[note].text, keep=timedelta(days=2)
    )
    harness = run(process)
    assert not harness.agent("bank", "bank").event(paid, "R/1", {"text": "early"})
    harness.advance(timedelta(days=days))
    agent = harness.agent("bot")
    cases = [agent.open({"text": "R/1"}).case_id for _ in "12"]
    assert [agent.get(case).state for case in cases] == [state, "working"]


def test_an_event_may_hold_more_than_its_form_unless_the_form_forbids_it(run):
    class Notes(BaseModel):
        notes: list[Note]

    class Strict(Note, extra="forbid"):
        pass

    process, _ = noting()
    paid = process.event("paid", Notes, role="bank", key=lambda case: "R")
    booked = process.event("booked", Strict, role="bank", key=lambda case: "R")
    harness = run(process)
    case = (agent := harness.agent("bot")).open({"text": "x"}).case_id
    bank = harness.agent("bank", "bank")
    assert bank.event(paid, "R", {"id": "evt_1", "step": 3, "notes": [{"text": "a", "at": 1}]})
    assert agent.get(case).results["paid"] == {"notes": [{"text": "a"}]}
    with pytest.raises(Refused, match="No such field"):
        bank.event(booked, "R", {"id": "evt_2", "text": "a"})


def test_an_event_that_never_comes_expires(run):
    process, _ = noting()
    late = [Deadline(timedelta(days=1), expire=True)]
    process.event("paid", Note, role="bank", key=lambda case: case.id, deadlines=late)
    harness = run(process)
    case = (agent := harness.agent("bot")).open({"text": "x"}).case_id
    harness.advance(timedelta(days=1))
    assert agent.get(case).state == "canceled"


def test_a_wait_ends_when_the_day_begins_in_the_servers_zone_and_no_sooner(run):
    process, _ = noting()
    process.wait("start", until=lambda case: date(2030, 1, 9))
    harness = run(process)
    waiting = (agent := harness.agent("bot")).open({"text": "x"})
    assert waiting.open[0]["until"] == "2030-01-09T00:00:00+08:00"
    assert agent.send(waiting.case_id, GO).errors[0].code == "wrong_step"
    harness.advance(timedelta(hours=30, minutes=59))
    assert agent.get(waiting.case_id).state == "working"
    harness.advance(timedelta(minutes=1))
    assert agent.get(waiting.case_id).state == "completed"


def test_a_wait_that_counts_from_now_records_when_it_ended(run):
    process, _ = noting()
    process.wait("rest", until=lambda case: case.now + timedelta(days=1))
    harness = run(process)
    case = (agent := harness.agent("bot")).open({"text": "x"}).case_id
    harness.advance(timedelta(days=1))
    assert datetime.fromisoformat(agent.get(case).results["rest"]["until"]) == harness.now


def test_an_ungated_step_skips_no_signature_and_is_gated_once_sent_back(run):
    process, note = noting()

    @process.auto("copy", gate=False, signers=[Signer("manager")])
    def copy(case: Case) -> Note:
        return case[note]

    harness = run(process)
    agent, boss = harness.agent("bot"), harness.person("boss", "manager")
    case = agent.open({"text": "x"})
    assert case.state == "auth-required"
    assert boss.sign(case.case_id, "send_back", comment="No").state == "input-required"
    agent.send(case.case_id, GO).accepted()
    assert boss.sign(case.case_id).state == "completed"


@pytest.mark.parametrize("error", [Refused(Problem("", "invalid", "No.")), KeyError()])
def test_an_ungated_step_that_fails_waits_for_someone(run, error):
    process, _ = noting()
    errors = [error]

    @process.auto("copy", gate=False)
    def copy(case: Case) -> Note:
        if errors:
            raise errors.pop()
        return Note(text="copied")

    case = (agent := run(process).agent("bot")).open({"text": "x"})
    assert (case.state, len(case.errors)) == ("input-required", 1)
    assert agent.send(case.case_id, GO).state == "completed"


def test_a_paused_effect_can_be_cancelled_and_is_said_to_stand(run):
    process, _ = noting()

    @process.effect("poll", gate=False)
    async def poll(case: LiveCase, key: str) -> Note:
        case.pause(60)

    agent = run(process).agent("bot")
    ended = agent.cancel(agent.open({"text": "x"}).case_id)
    assert ended.state == "canceled"
    assert "still stands, as it has no undo: poll" in ended.text


def test_a_schedule_runs_once_across_replicas_and_makes_up_the_latest_missed_run(run):
    process, _ = noting()
    process.ask("count", Note)
    process.schedule("0 9 1 * *", answer=lambda today: Note(text=str(today)))
    one, two = run(process), run(process)
    for span in (timedelta(days=24, hours=15, minutes=59), timedelta(minutes=1), timedelta(70)):
        for replica in (one, two):
            replica.advance(span)
    opened = one.sql("SELECT case_id, text FROM notes_note ORDER BY text")
    assert [row["text"] for row in opened] == ["2030-02-01", "2030-04-01"]
    admin = one.person("root", "admin")
    assert admin.send(opened[0]["case_id"], {"text": "12"}).state == "completed"


def family():
    child, _ = noting("child")
    price = child.ask("price", Note, signers=[Signer("manager")])
    parent, note = noting("parent")
    bought = parent.call("purchase", child, answer=lambda case: case[note])

    @parent.auto("report", gate=False)
    def report(case: Case) -> Note:
        return case[bought][price]

    return parent


def test_a_parent_gets_its_childs_results_and_its_opener_cannot_sign_there(run):
    harness = run(family())
    opener, boss = (harness.person(name, "manager") for name in ("opener", "boss"))
    parent = opener.open({"text": "Bolts"})
    child = parent.open[0]["child"]["case_id"]
    assert opener.send(child, {"text": "5 EUR"}).results["note"] == {"text": "Bolts"}
    assert opener.sign(child).errors[0].code == "forbidden"
    assert not harness.sql("SELECT * FROM outbox")  # nothing polls
    boss.sign(child).accepted()
    assert opener.get(parent.case_id).results["report"] == {"text": "5 EUR"}


def test_cancelling_a_parent_cancels_its_child(run):
    agent = run(family()).agent("bot")
    parent = agent.open({"text": "Bolts"})
    agent.cancel(parent.case_id).accepted()
    assert agent.get(parent.open[0]["child"]["case_id"]).state == "canceled"


def test_a_child_that_is_rejected_leaves_the_parent_to_try_again(run):
    harness = run(family())
    parent = (agent := harness.agent("bot")).open({"text": "Bolts"})
    agent.send(child := parent.open[0]["child"]["case_id"], {"text": "5 EUR"})
    harness.person("boss", "manager").sign(child, "reject", comment="Too dear")
    assert "Too dear" in agent.get(parent.case_id).errors[0].message
    assert agent.send(parent.case_id, GO).open[0]["child"]["case_id"] != child


@pytest.mark.more
def test_processes_that_call_each_other_without_end_are_stopped(run):
    (ping, _), (pong, _) = noting("ping"), noting("pong")
    for process, other in ((ping, pong), (pong, ping)):
        process.call("again", other, answer=lambda case: {"text": "x"})
    (harness := run(ping)).agent("bot").open({"text": "x"})
    states = sorted(row["state"] for row in harness.sql("SELECT state FROM cases"))
    assert states == ["failed", "input-required", *["working"] * 9]


def test_a_rejected_child_ends_its_item_alone(run):
    child = Process("child")
    child.ask("note", Note, signers=[Signer("manager")])
    parent, _ = noting("parent")
    with parent.for_each(lambda case: ["Bolts", "Nuts"]) as item:
        parent.call("purchase", child, answer=lambda case: {"text": case[item]})
    harness = run(parent)
    agent, boss = harness.agent("bot"), harness.person("boss", "manager")
    case = agent.open({"text": "x"})
    one, other = (part["child"]["case_id"] for part in case.open)
    boss.sign(one, "reject", comment="Too dear").accepted()
    boss.sign(other).accepted()
    assert agent.get(case.case_id).state == "completed"


def test_a_child_that_is_past_a_final_step_stands(run):
    child, _ = noting("child")
    child.ask("order", Note, final=True)
    child.ask("receipt", Note)
    parent, note = noting("parent")
    parent.call("purchase", child, answer=lambda case: case[note])
    harness = run(parent)
    agent, back = harness.agent("bot"), {"send_back": "note", "comment": "Wrong"}
    case = agent.open({"text": "Bolts"}).case_id
    agent.send(case, back).accepted()
    again = agent.send(case, {"text": "Nuts"})
    agent.send(again.open[0]["child"]["case_id"], {"text": "Ordered"}).accepted()
    assert "purchase is final" in agent.send(case, back).errors[0].message
    assert agent.cancel(case).state == "canceled"
    undone = harness.sql("SELECT payload FROM ledger WHERE kind = 'undone' ORDER BY seq")
    assert ["could not be cancelled" in row["payload"] for row in undone] == [False, True]


def test_a_repeat_that_never_ends_stops_for_someone(run, monkeypatch):
    monkeypatch.setattr(ungated, "MAX_ROUNDS", 2)
    process, _ = noting()
    with process.repeat(until=lambda case: False):
        process.wait("rest", until=lambda case: date(2020, 1, 1))
    case = (agent := run(process).agent("bot")).open({"text": "x"})
    assert "rest has run 2 times" in case.errors[0].message
    assert agent.send(case.case_id, GO).open[0]["step"]["round"] == 6
