"""Named people, their deputies, and their successors."""

from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from stepsign import Deadline, Process, Refused, Signer
from stepsign.audit.rows import case_problems
from stepsign.auth import accounts
from stepsign.store import inbox
from stepsign.testing import Harness

START = datetime(2030, 1, 7, 1, tzinfo=UTC)  # nine in the morning in Taipei
DAY, FRIDAY = timedelta(days=1), date(2030, 1, 11)


class Wish(BaseModel):
    manager: str = ""
    second: str | None = None
    audited: bool = False
    clerk: str = ""


class Note(BaseModel):
    note: str


NOTE = {"note": "done"}
grant = Process("grant")
wish = grant.ask(
    "wish",
    Wish,
    signers=[
        Signer("manager", person=lambda case, wish: wish.manager),
        Signer("manager", lambda case, wish: bool(wish.second), person=lambda c, w: w.second),
        Signer("finance", lambda case, wish: wish.audited),
    ],
    deadlines=[
        Deadline(10 * DAY, only="signature"),
        Deadline(20 * DAY, escalate_to="director", only="signature"),
    ],
)
grant.ask(
    "work",
    Note,
    role="clerk",
    person=lambda case: case[wish].clerk,
    signers=[Signer("finance")],
)

project = Process("project")
idea = project.ask("idea", Wish)
project.call("funds", grant, answer=lambda case: case[idea])

ROLES = {
    "Ann": ["manager", "finance"],
    "bo": ["manager", "finance"],
    "max": ["manager"],
    "fay": ["finance"],
    "cy": ["clerk", "finance"],
    "di": ["clerk"],
    "opal": ["manager"],
    "dir": ["director"],
    "root": ["admin"],
}


def staff(harness):
    people = {name.lower(): harness.person(name, *roles) for name, roles in ROLES.items()}
    return SimpleNamespace(h=harness, bot=harness.agent("bot", acts_for="opal"), **people)


@pytest.fixture
def o(db):
    with Harness(grant, project, db=db, start=START, timezone="Asia/Taipei") as harness:
        yield staff(harness)
        with harness._engine.store.reading() as connection:
            tables = harness._engine.people._transactions.tables
            for row in harness.sql("SELECT id FROM cases"):
                assert case_problems(connection, row["id"], tables) == []


def ask(o, manager="ann", clerk="cy", **more):
    return o.bot.open({"manager": manager, "clerk": clerk, **more}).accepted().case_id


def waits_in(o):
    """Whose inbox is not empty."""
    inboxes = {
        name.lower(): o.h._run(o.h._engine.queries.inbox(getattr(o, name.lower())._caller, {}))
        for name in ROLES
    }
    return {name for name, found in inboxes.items() if any(s.items for s in found.values())}


def refused(reply):
    return " ".join(problem.message for problem in reply.errors)


def revoke(o, name):
    with o.h._engine.store.writing() as connection:
        accounts.revoke(connection, name, "person")


def test_only_the_named_person_and_their_deputy_act_and_the_record_says_for_whom(o):
    case = ask(o, " ＡNN ")
    assert waits_in(o) == {"ann"}
    assert refused(o.bo.sign(case)) == "This waits for a signature by: Ann."
    assert o.ann.name_deputy("BO", until=FRIDAY) is None
    o.bo.name_deputy("max", until=FRIDAY)
    assert waits_in(o) == {"ann", "bo"}
    assert refused(o.max.sign(case))
    o.bo.sign(case).accepted()

    assert waits_in(o) == {"cy"}
    assert refused(o.di.send(case, NOTE)) == "work is answered by cy."
    assert "di cannot answer or sign as: finance" in o.cy.name_deputy("di", until=FRIDAY)
    assert waits_in(o) == {"cy", "di"}
    o.di.send(case, NOTE).accepted()
    assert "answered for you" in refused(o.cy.sign(case))
    assert o.fay.sign(case).state == "completed"
    signed = o.h.sql("SELECT signer, on_behalf_of FROM signatures ORDER BY seq")
    assert [tuple(row.values()) for row in signed] == [("bo", "Ann"), ("fay", None)]
    assert o.h.sql("SELECT on_behalf_of FROM entries WHERE step = 'work'") == [
        {"on_behalf_of": "cy"}
    ]


def test_a_deputy_has_whole_local_days_and_can_be_ended(o):
    ask(o)
    o.ann.name_deputy("bo", first=date(2030, 1, 8), until=date(2030, 1, 9))
    second = timedelta(seconds=1)
    for wait, on_duty in [(15 * 3600 - 1, False), (1, True), (48 * 3600 - 1, True), (1, False)]:
        o.h.advance(wait * second)
        assert ("bo" in waits_in(o)) == on_duty
    o.ann.name_deputy("bo", until=FRIDAY)
    o.h.advance(second)
    o.ann.name_deputy("max", until=FRIDAY)
    assert waits_in(o) == {"ann", "max"}
    o.ann.end_deputy()
    assert waits_in(o) == {"ann"}
    named = o.h.sql("SELECT deputy FROM deputies WHERE person = 'Ann' ORDER BY named_at")
    assert [row["deputy"] for row in named] == ["bo", "bo", "max"]
    o.ann.name_deputy("bo", until=FRIDAY)
    revoke(o, "Ann")
    assert "bo" not in waits_in(o)


def test_a_deputy_is_another_active_person_with_the_role(o):
    revoke(o, "max")
    for name, until, field in [
        *((name, FRIDAY, "deputy") for name in ("ann", "bot", "max", "nobody", "")),
        *(("bo", day, "last_day") for day in (date(2030, 1, 6), date.max)),
    ]:
        with pytest.raises(Refused, match=f"^{field}: "):
            o.ann.name_deputy(name, until=until)
    with pytest.raises(Refused, match="Only a person"):
        o.bot.name_deputy("bo", until=FRIDAY)
    assert "fay cannot answer or sign as: manager" in o.ann.name_deputy("fay", until=FRIDAY)
    assert refused(o.fay.sign(ask(o)))


def test_a_deputy_gains_no_way_round_separation_of_duties(o):
    o.ann.name_deputy("opal", until=FRIDAY)
    assert "You opened" in refused(o.opal.sign(ask(o)))
    child = o.bot.open({"manager": "ann"}, process=project).open[0]["child"]
    assert "You opened" in refused(o.opal.sign(child["case_id"]))

    o.ann.name_deputy("bo", until=FRIDAY)
    both = ask(o, second="bo")
    assert o.bo.sign(both).open[0]["people"] == ["Ann"]
    assert "signed this already" in refused(o.bo.sign(both))
    assert o.ann.sign(both).step == "work"

    o.ann.name_deputy("max", until=FRIDAY)
    audited = ask(o, audited=True)
    o.max.sign(audited).accepted()
    assert refused(o.ann.sign(audited)) == "This waits for a signature by: finance."


def test_a_name_that_will_not_do_is_refused_at_its_field(o):
    revoke(o, "max")
    for answer, field, reason in [
        *(({"manager": n}, "manager", "no active person") for n in ("x", "bot", "max", " ")),
        ({}, "manager", "no active person"),
        ({"manager": "fay"}, "manager", "fay lacks the role manager"),
        ({"manager": "Opal"}, "manager", "opal cannot sign what they opened"),
        ({"manager": "bo", "second": "BO"}, "manager", "two signatures"),
    ]:
        (problem,) = o.bot.open(answer).errors
        assert (problem.field, reason in problem.message) == (field, True), problem


@pytest.mark.parametrize("clerk", ["Cyy", "", "robot", "fay"])
def test_a_step_that_no_one_can_answer_says_so_and_an_admin_gives_it_away(o, clerk):
    robot, case = o.h.agent("robot", "clerk"), ask(o, clerk=clerk)
    (form,) = o.ann.sign(case).open
    assert "An admin can give this to someone else" in form["notice"]
    assert waits_in(o) == set()
    assert refused(o.di.send(case, NOTE))
    assert refused(robot.send(case, NOTE))
    assert o.root.hand_over(form["person"], "max", case) == {case: "max lacks the role clerk."}
    assert o.root.hand_over(form["person"], "di", case) == {}
    assert waits_in(o) == {"di"}
    o.di.send(case, NOTE).accepted()


def test_a_leavers_signatures_go_to_a_successor_who_can_give_them(o):
    plain, both, own = ask(o), ask(o, second="bo"), o.bo.open({"manager": "ann"}).case_id
    revoke(o, "Ann")
    assert "no active person named Ann" in o.bot.get(plain).open[0]["notice"]
    for caller in (o.bo, o.h.agent("script", "admin")):
        with pytest.raises(Refused, match="Only an admin"):
            caller.hand_over("ann", "bo")
    for leaver, heir, field in [("an", "bo", "leaver"), ("ann", "bot", "successor")]:
        with pytest.raises(Refused, match=f"^{field}: "):
            o.root.hand_over(leaver, heir)
    assert o.root.hand_over("ann", "bo").keys() == {both, own}
    ledger = o.h.sql("SELECT count(*) FROM ledger")
    assert o.root.hand_over("ann", "bo").keys() == {both, own}
    assert o.h.sql("SELECT count(*) FROM ledger") == ledger
    assert o.root.hand_over("ann", "max") == {}
    assert refused(o.max.sign(plain))
    assert o.bo.sign(plain).step == o.max.sign(own).step == "work"
    assert {row["on_behalf_of"] for row in o.h.sql("SELECT * FROM signatures")} == {"Ann"}


def test_whoever_takes_a_case_over_cannot_sign_in_it(o):
    case = ask(o, "max", audited=True)
    o.fay.sign(case).accepted()
    assert "max cannot sign" in o.root.hand_over("opal", "max")[case]
    assert o.root.hand_over("opal", "fay") == {}
    assert o.max.sign(case).open[0]["signed_by"] == ["max"]
    assert "You took this over" in refused(o.fay.sign(case))
    o.root.hand_over("fay", "di")
    assert "You took this over" in refused(o.fay.sign(case))
    assert o.di.send(case, {"step": "wish", "manager": "bo"}).accepted().open[0]["people"] == ["bo"]


def test_a_parent_is_handed_over_only_with_its_child(o):
    parent = o.bot.open({"manager": "max"}, process=project).case_id
    left = o.root.hand_over("opal", "max")
    assert len(left) == 2
    assert left[parent] == "A case that it opened was not handed over."
    assert o.root.hand_over("opal", "bo") == {}
    assert o.h.sql("SELECT successor FROM cases") == [{"successor": "bo"}] * 2


def test_a_signer_who_opened_the_case_is_replaced_in_that_case_alone(run):
    claim = Process("claim")
    claim.ask("note", Note, signers=[Signer("manager", person=lambda case, note: "opal")])
    o = staff(run(claim))
    reply = o.bot.open(NOTE)
    assert "opal cannot sign what they opened" in reply.open[0]["notice"]
    o.opal.name_deputy("bo", until=o.h.now.date() + DAY)
    assert waits_in(o) == set()
    assert o.root.hand_over("opal", "max", reply.case_id) == {}
    assert o.max.sign(reply.case_id).state == "completed"


def test_a_named_signature_reminds_and_escalates(o):
    case = ask(o)
    o.h.advance(10 * DAY)
    assert waits_in(o) == {"ann"}
    o.h.advance(10 * DAY)
    assert waits_in(o) == {"ann", "dir"}
    assert o.dir.sign(case).step == "work"
    kinds = [row["kind"] for row in o.h.sql("SELECT kind FROM ledger ORDER BY seq")]
    assert kinds[2:5] == ["reminded", "escalated", "signed"]


def test_a_scheduled_case_is_in_the_inbox_of_those_who_work_in_it(run):
    check = Process("check")
    check.ask("month", Note)
    check.ask("count", Note)
    check.ask("file", Note, role="clerk")
    check.schedule("0 9 1 * *", answer=lambda today: Note(note=str(today)))
    o = staff(run(check, start=START))
    o.h.advance(30 * DAY)
    assert waits_in(o) == {"cy", "di", "root"}


def test_an_inbox_loads_no_case_that_names_someone_else(o, monkeypatch):
    ask(o)
    o.max.sign(ask(o, "max"))
    revoke(o, "cy")
    monkeypatch.setattr(inbox, "from_row", lambda row: pytest.fail("loaded"))
    for person in (o.bo, o.di):
        found = o.h._run(o.h._engine.queries.inbox(person._caller, {}))
        assert not any(section.items for section in found.values())
