"""Cases that wait for a time, an event, a child or among items, while their process changes."""

from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import BaseModel, create_model

from stepsign import Case, Process, Signer
from stepsign.audit.verify import verify_all
from stepsign.core.errors import StepsignError
from stepsign.store import case_search, statistics
from stepsign.store.case_search import Filter, Scope
from stepsign.store.copy import Copy
from stepsign.store.database import Store
from stepsign.store.identity.accounts import by_name
from stepsign.testing import Client, Harness

START = datetime(2030, 1, 7, tzinfo=UTC)
X = {"text": "x"}


class Note(BaseModel):
    text: str


def noting(name="notes"):
    process = Process(name)
    return process, process.ask("note", Note)


@contextmanager
def serving(process, db, day=0):
    """Gives a harness, and an agent that is the same at each start."""
    with Harness(process, db=db, start=START + timedelta(day)) as harness:
        if not harness.sql("SELECT 1 FROM callers"):
            harness.agent("bot", "bank")
            harness.person("a", "manager"), harness.person("b", "manager")
        harness.advance(timedelta())
        yield harness, caller(harness, "bot")
        assert not [faults for _, faults in verify_all(harness._engine.store) if faults]


def caller(harness, name):
    with harness._engine.store.reading() as connection:
        return Client(harness, by_name(connection, name))


def keys(harness):
    return sorted(row["step"] for row in harness.sql("SELECT step FROM waiting"))


def with_wait(name):
    process, _ = noting()
    if name != "start":
        process.ask("inserted", Note)
        process.renamed("start", to=name)
    process.wait(name, until=lambda case: START + timedelta(2))
    return process


def test_a_wait_follows_a_rename(db):
    with serving(with_wait("start"), db) as (_, bot):
        case = bot.open(X).case_id
    with serving(with_wait("begin"), db) as (harness, bot):
        assert keys(harness) == ["begin"] and len(harness.sql("SELECT 1 FROM outbox")) == 1
        harness.advance(timedelta(2))
        assert bot.get(case).state == "completed"


def with_event(name="paid", field="text"):
    process, note = noting()
    form = create_model("Paid", **{field: str})
    step = process.event(name, form, role="bank", key=lambda case: case[note].text)
    if name != "paid":
        process.renamed("paid", to=name)
        process.renamed(f"{name}.text", to=field)
    return process, step


def test_awaited_kept_and_taken_events_follow_a_rename(db):
    process, old = with_event()
    with serving(process, db) as (_, bot):
        waiting = bot.open({"text": "late"}).case_id
        bot.open({"text": "done"})
        assert bot.event(old, "done", X) and not bot.event(old, "early", X)
    with serving(with_event("settled", "words")[0], db) as (harness, bot):
        assert bot.event(old, "late", {"words": "y"})  # at the address that its sender knows
        assert bot.get(waiting).results["settled"] == {"words": "y"}
        early = bot.open({"text": "early"}).case_id
        assert bot.get(early).results["settled"] == {"words": "x"}
        assert {row["id"][:14] for row in harness.sql("SELECT id FROM events")} == {
            "notes/settled/"
        }


def test_a_case_that_moves_to_an_event_takes_a_kept_one(db):
    def version(removed):
        process, _ = noting()
        if removed:
            process.removed("pause", move_to="paid")
        else:
            process.wait("pause", until=lambda case: START + timedelta(30))
        return process, process.event("paid", Note, role="bank", key=lambda case: "k")

    process, paid = version(False)
    with serving(process, db) as (_, bot):
        case = bot.open(X).case_id
        assert not bot.event(paid, "k", X)
    with serving(version(True)[0], db) as (harness, bot):
        assert bot.get(case).state == "completed"
        assert not harness.sql("SELECT 1 FROM outbox")


@pytest.mark.parametrize(("signers", "state"), [([], "completed"), ("1", "auth-required")])
def test_a_step_that_loses_its_gate_goes_on(db, signers, state):
    def version(gate):
        process, note = noting()

        @process.auto("copy", gate=gate, signers=[Signer("manager") for _ in signers])
        def copy(case: Case) -> Note:
            return case[note]

        return process

    with serving(version(True), db) as (_, bot):
        case = bot.open(X).case_id
    with serving(version(False), db) as (_, bot):
        assert bot.get(case).state == state


def with_child(step="buy", child="child", asks=True):
    called, _ = noting(child)
    if asks:
        called.ask("price", Note)
    else:
        called.when(lambda case: False).ask("other", Note)
        called.removed("price", move_to="other")
    process, note = noting()
    process.call(step, called, answer=lambda case: case[note])
    if step != "buy":
        process.renamed("buy", to=step)
    return process


@pytest.mark.parametrize("asks", [True, False])
def test_a_renamed_call_hears_of_its_child_also_if_the_upgrade_ends_that(db, asks):
    with serving(with_child(), db) as (harness, bot):
        parent = bot.open(X)
        assert keys(harness) == ["buy", "price"]
    with pytest.raises(StepsignError, match="buy is under way"):
        Harness(with_child(child="another"), db=db)
    with serving(with_child("order", asks=asks), db) as (_, bot):
        if asks:
            bot.send(parent.open[0]["child"]["case_id"], X).accepted()
        assert bot.get(parent.case_id).state == "completed"


def with_items(*steps, form=Note, person=None):
    process, _ = noting()
    with process.for_each(lambda case: "abc") as item:
        for name in steps:
            signers = [Signer("manager", person=person)] if name in ("grant", "give") else []
            own = form if signers else Note
            process.ask(name, own, hint=lambda case: f"For {case[item]}.", signers=signers)
    process.ask("last", Note)
    return process


def among_items(db):
    """The first item waits for a signature at grant, the second at grant, the third at ask."""
    with serving(with_items("ask", "grant"), db) as (_, bot):
        case = bot.open(X).case_id
        for step, round in (("ask", 1), ("grant", 1), ("ask", 2)):
            bot.send(case, X | {"step": step, "round": round}).accepted()
    return case


def test_items_follow_a_rename_and_meet_an_inserted_step(db):
    case = among_items(db)
    process = with_items("ask", "give", "check", form=create_model("Given", words=str))
    process.renamed("grant", to="give")
    process.renamed("give.text", to="words")
    with serving(process, db) as (harness, _):
        assert keys(harness) == ["ask.3", "give.1", "give.2"]
        signed = caller(harness, "a").sign(case).accepted()
        assert signed.results["give"] == {"words": "x"}
        (check,) = (part for part in signed.open if part["step"]["name"] == "check")
        assert "For a." in check["instructions"]


@pytest.mark.parametrize(
    ("steps", "removed", "left"),
    [
        (["grant"], {"ask": "grant"}, ["grant.1", "grant.2", "grant.3"]),
        (["ask"], {"grant": "last"}, ["ask.3"]),
        (["ask", "new"], {"grant": "new"}, ["ask.3", "new.1", "new.2"]),
        ([], {"ask": "last", "grant": "last"}, ["last"]),
    ],
)
def test_items_leave_a_removed_step(db, steps, removed, left):
    among_items(db)
    process = with_items(*steps) if steps else noting()[0]
    if not steps:
        process.ask("last", Note)
    for step, move_to in removed.items():
        process.removed(step, move_to=move_to)
    with serving(process, db) as (harness, _):
        assert keys(harness) == left


def test_items_that_would_skip_or_redo_a_step_stop_the_start(db):
    among_items(db)
    with pytest.raises(StepsignError, match="move within its for_each"):
        Harness(with_items("grant", "ask"), db=db)
    (back := with_items("ask")).removed("grant", move_to="ask")
    with pytest.raises(StepsignError, match="would redo"):
        Harness(back, db=db)


def test_an_items_proposal_goes_to_whoever_is_named_today(db):
    case = among_items(db)
    for name in "ab":
        named = with_items("ask", "grant", person=lambda case, given, name=name: name)
        with serving(named, db) as (harness, _):
            people = harness.sql("SELECT step, person FROM waiting WHERE awaits = 'signature'")
            assert people == [{"step": "grant.1", "person": name}]
    with serving(named, db) as (harness, _):
        assert caller(harness, "a").sign(case).errors[0].code == "forbidden"
        assert caller(harness, "b").sign(case).results["grant"] == X


def test_a_case_is_found_and_counted_once_under_the_step_of_its_items(db):
    case, scope = among_items(db), Scope("bot", ["notes"], ["notes"])
    with closing(Store(db)) as store, store.reading() as connection:
        for step, ids in (("grant", [case]), ("ask", [case]), ("as", []), ("last", [])):
            found = case_search.find(connection, scope, Filter(step=step), 10)
            assert [each.id for each in found] == ids
        backlogs, _ = statistics.overview(connection, scope, 10, store.counts)
    assert {step: each.cases for (_, step), each in backlogs.items()} == {"ask": 1, "grant": 1}


def test_a_schedule_that_is_changed_or_comes_back_makes_up_nothing(db):
    for day, crons in enumerate([["0 9 * * *"], ["0 10 * * *"], [], ["0 9 * * *", "0 10 * * *"]]):
        process, _ = noting()
        for cron in crons:
            process.schedule(cron, answer=lambda today: X)
        with serving(process, db, day) as (harness, _):
            assert not harness.sql("SELECT 1 FROM cases")


def test_a_copy_to_postgresql_carries_events_and_schedules(tmp_path, postgres_db):
    process, paid = with_event()
    process.schedule("0 9 1 * *", answer=lambda today: Note(text="early"))
    with serving(process, path := str(tmp_path / "old.db")) as (_, bot):
        bot.open({"text": "late"})
    with serving(process, path, day=24) as (_, bot):
        assert not bot.event(paid, "early", X)
    with (
        closing(Store(path)) as old,
        closing(Store(postgres_db)) as new,
        old.reading() as source,
        new.writing() as target,
    ):
        Copy(source, target).run(lambda rows: None)
    with serving(process, postgres_db, day=27) as (harness, bot):
        assert bot.event(paid, "late", X)
        assert [row["state"] for row in harness.sql("SELECT state FROM cases")] == ["completed"] * 2
