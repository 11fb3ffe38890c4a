"""for_each, and steps and signatures for named people."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from examples.onboarding import onboarding
from stepsign import Case, LiveCase, Process, Signer
from stepsign.audit.verify import verify_all
from stepsign.testing import Harness

SYSTEMS = [{"name": "ERP", "owner": "it-a"}, {"name": "Mail", "owner": "it-b"}]
SYSTEMS += [{"name": "VPN", "owner": "it-b"}]


@pytest.fixture
def office(db):
    with Harness(onboarding, db=db, start=datetime(2030, 1, 7, tzinfo=UTC)) as harness:
        roles = {"a": "manager", "b": "manager", "hr": "hr", "it-a": "it", "it-b": "it"}
        people = {name.replace("-", "_"): harness.person(name, r) for name, r in roles.items()}
        yield SimpleNamespace(
            harness=harness,
            bot=harness.agent("bot"),
            sec=harness.person("sec", "security"),
            **people,
        )
        assert not any(faults for _, faults in verify_all(harness._engine.store))


def hire(systems=SYSTEMS):
    return {"name": "New hire", "manager": "a", "first_day": "2030-02-01", "systems": systems}


def hired(office, systems=SYSTEMS):
    case = office.bot.open(hire(systems)).case_id
    office.a.sign(case).accepted()
    return office.hr.send(case, {"yearly": "60000 EUR"})


def test_only_the_named_manager_signs(office):
    case = office.bot.open(hire())
    assert (case.open[0]["roles"], case.open[0]["people"]) == (["manager"], ["a"])
    assert office.b.sign(case.case_id).errors[0].code == "forbidden"
    assert office.a.sign(case.case_id).step == "salary"


def test_items_open_at_once_and_a_rejection_ends_one(office):
    opened = hired(office)
    case = opened.case_id
    assert [part["form_data"]["round"] for part in opened.open] == [1, 2, 3]
    assert "in Mail" in opened.open[1]["instructions"]
    assert office.it_a.send(case, {"round": 2, "account": "x"}).errors[0].code == "forbidden"
    assert office.it_b.send(case, {"account": "x"}).errors[0].field == "round"
    office.it_b.send(case, {"round": 3, "account": "vpn"}).accepted()
    office.it_b.send(case, {"round": 2, "account": "mail"}).accepted()
    office.it_a.send(case, {"account": "typo"}).accepted()
    office.sec.sign(case, round=3).accepted()
    office.sec.sign(case, "send_back", round=1, comment="Typo").accepted()
    office.sec.sign(case, "reject", round=2, comment="Not needed").accepted()
    office.it_a.send(case, {"account": "erp"}).accepted()
    assert office.sec.sign(case).step == "start"
    office.harness.advance(timedelta(days=26))
    assert office.bot.get(case).results["welcome"] == {"accounts": ["erp", "vpn"]}
    rows = office.harness.sql("SELECT round, account FROM onboarding_access ORDER BY round")
    assert [tuple(row.values()) for row in rows] == [(1, "erp"), (3, "vpn")]


def test_an_empty_list_opens_nothing(office):
    assert hired(office, []).step == "start"


def test_a_list_over_the_limit_is_refused(office):
    refused = hired(office, SYSTEMS[:1] * 201)
    assert (refused.step, refused.errors[0].code) == ("salary", "invalid")


def test_going_back_before_the_block_opens_new_rounds(office):
    case = hired(office).case_id
    office.it_a.send(case, {"account": "erp"})
    office.hr.send(case, {"send_back": "salary", "comment": "Wrong"}).accepted()
    again = office.hr.send(case, {"yearly": "61000 EUR"})
    assert [part["step"]["round"] for part in again.open] == [4, 5, 6]
    assert "in ERP" in again.open[0]["instructions"]


def test_the_salary_is_hidden_from_all_but_its_role_and_auditors(office):
    case, auditor = hired(office).case_id, office.harness.person("audit", "auditor")
    for reader, sees in (
        (office.hr, True),
        (auditor, True),
        (office.bot, False),
        (office.a, False),
    ):
        reply = reader.get(case)
        assert ("salary" in reply.results, "60000" in reply.text) == (sees, sees)
    office.bot.cancel(case).accepted()
    assert office.hr.get(case).results["salary"] == {"yearly": "60000.00 EUR"}


class Names(BaseModel):
    names: list[str]


def test_each_item_is_undone_once_and_a_rejected_one_leaves_no_result(run):
    process, undone = Process("seats"), []
    guests = process.ask("guests", Names)

    async def release(case, key, result):
        undone.append((case[guest], case[guests].names, case[book].names))

    with process.for_each(lambda case: case[guests].names) as guest:

        @process.effect("book", gate=False, undo=release)
        async def book(case: LiveCase, key: str) -> Names:
            return Names(names=[case[guest]])

        @process.auto("confirm", gate=False, signers=[Signer("manager")])
        def confirm(case: Case) -> Names:
            return case[book]

    @process.auto("seated", gate=False, signers=[Signer("manager")])
    def seated(case: Case) -> Names:
        return Names(names=[each.names[0] for each in case.rounds(book)])

    harness = run(process)
    agent, boss = harness.agent("bot"), harness.person("boss", "manager")
    case = agent.open({"names": ["a", "b"]}).case_id
    boss.sign(case, "reject", round=1, comment="Not invited").accepted()
    assert boss.sign(case).open[0]["proposal"] == {"names": ["b"]}
    boss.sign(case, "send_back", to="guests", comment="Wrong list").accepted()
    assert agent.send(case, {"names": ["c"]}).step == "confirm"
    agent.cancel(case).accepted()
    assert undone == [("a", ["a", "b"], ["a"]), ("b", ["a", "b"], ["b"]), ("c", ["c"], ["c"])]
    assert not any(faults for _, faults in verify_all(harness._engine.store))
