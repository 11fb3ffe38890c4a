from datetime import UTC, datetime, timedelta

import pytest

from examples.contract_review import review
from examples.leave import calendar, leave
from examples.onboarding import onboarding
from examples.refunds import outcome, refunds
from examples.stock_check import checks
from stepsign.testing import Ended, Harness, NotFound
from tests.paths import ROOT
from tests.processes.procurement.pages import LOOPBACK
from tests.processes.procurement.purchase import GO, VENDORS, quote, shortlist

MONDAY = datetime(2030, 1, 7, 9, tzinfo=UTC)
DRAFT = {"party": "Carrier", "terms": "Renews for ever", "value": "9000 EUR"}


@pytest.mark.parametrize(("days", "roles"), [(5, ["manager"]), (6, ["manager", "hr"])])
def test_leave_is_booked_once_all_have_signed(days, roles):
    calendar.clear()
    with Harness(leave, start=MONDAY) as harness:
        agent = harness.agent("assistant")
        assert agent.open({"first_day": "2030-01-04", "days": days}).errors[0].field == "first_day"
        case = agent.open({"first_day": "2030-02-04", "days": days}).accepted().case_id
        for role in roles:
            assert agent.get(case).state == "auth-required"
            harness.person(role, role).sign(case).accepted()
        assert not calendar
        assert agent.send(case, {"proceed": True}).state == "completed"
        assert [asked.days for asked in calendar.values()] == [days]


def test_a_contract_is_sent_back_and_then_escalated():
    with Harness(review, start=MONDAY) as harness:
        agent = harness.agent("assistant")
        legal, finance, director = (harness.person(r, r) for r in ("legal", "finance", "director"))
        case = agent.open(DRAFT).case_id

        def release():
            assert agent.get(case).steps == ["legal", "finance"]
            for step in ("legal", "finance"):
                agent.send(case, {"step": step, "proceed": True}).accepted()

        release()
        with pytest.raises(AssertionError, match=r"step=.*at legal, finance"):
            finance.sign(case)
        finance.sign(case, step="finance").accepted()
        assert legal.sign(case, "send_back", to="draft", comment="End it").steps == ["draft"]
        agent.send(case, DRAFT | {"terms": "One year"}).accepted()
        release()  # the first signature is void
        legal.sign(case, step="legal").accepted()
        assert director.sign(case).errors[0].code == "forbidden"
        harness.advance(timedelta(days=3))
        assert harness.now == MONDAY + timedelta(days=3)
        director.sign(case).accepted()
        assert agent.send(case, {"reference": "C-1"}).state == "completed"
        with pytest.raises(Ended):
            agent.send(case, {"reference": "C-2"})


@pytest.mark.parametrize("name", ["refunds", "onboarding", "stock_check"])
def test_an_example_is_short(name):
    assert len((ROOT / f"examples/{name}.py").read_text("utf-8").splitlines()) < 60


def test_a_refund_fails_once_and_is_paid_on_the_second_try():
    with Harness(refunds, start=MONDAY) as harness:
        agent, provider = harness.agent("assistant", "support"), harness.agent("bank", "provider")
        case = agent.open({"order": "A-1", "problem": "Broken"}).case_id
        proposed = agent.send(case, {"amount": "10 EUR", "reason": "Broken"})
        assert (proposed.state, "payout" in proposed.results) == ("auth-required", False)
        harness.person("manager", "manager").sign(case).accepted()
        tried = []
        for status in ("failed", "succeeded"):
            waiting = agent.get(case)
            assert waiting.step == "outcome"
            tried.append(waiting.results["payout"]["refund_id"])
            assert provider.event(outcome, tried[-1], {"status": status})
        assert agent.get(case).state == "completed"
        assert len(set(tried)) == 2


def test_a_hire_gets_one_of_two_systems_and_is_welcomed_on_the_first_day():
    systems = [{"name": "ERP", "owner": "erp-owner"}, {"name": "VPN", "owner": "vpn-owner"}]
    hire = {"name": "New hire", "manager": "own", "first_day": "2030-01-14", "systems": systems}
    with Harness(onboarding, start=MONDAY, timezone="UTC") as harness:
        agent, hr = harness.agent("assistant"), harness.person("hr", "hr")
        own, other = (harness.person(name, "manager") for name in ("own", "other"))
        erp, vpn = (harness.person(system["owner"], "it") for system in systems)
        security = harness.person("security", "security")
        case = agent.open(hire).case_id
        assert other.sign(case).errors[0].code == "forbidden"
        own.sign(case).accepted()
        assert "salary" in hr.send(case, {"yearly": "60000 EUR"}).results
        assert not any("salary" in reader.get(case).results for reader in (agent, own, erp))
        assert vpn.send(case, {"round": 1, "account": "x"}).errors[0].code == "forbidden"
        erp.send(case, {"round": 1, "account": "erp-7"}).accepted()
        vpn.send(case, {"round": 2, "account": "vpn-7"}).accepted()
        security.sign(case, "reject", round=2, comment="Works on site").accepted()
        security.sign(case, round=1).accepted()
        harness.advance(timedelta(days=6))
        assert agent.get(case).step == "start"
        harness.advance(timedelta(days=1))
        done = agent.get(case)
        assert (done.state, done.results["welcome"]) == ("completed", {"accounts": ["erp-7"]})


def test_the_monthly_stock_check_buys_what_is_short_past_a_safety_review():
    tiers = {"award_tiers": [{"signers": ["director"]}]}
    with Harness(
        checks, start=MONDAY, timezone="UTC", allow_hosts=[LOOPBACK], procurement=tiers
    ) as harness:
        buyer, warehouse, safety = (harness.agent(r, r) for r in ("buyer", "warehouse", "safety"))
        director, manager, finance = (
            harness.person(role, role) for role in ("director", "manager", "finance")
        )
        harness.advance(timedelta(days=24))
        assert not harness.sql("SELECT id FROM cases")
        harness.advance(timedelta(days=1))
        [check] = [row["id"] for row in harness.sql("SELECT id FROM cases")]
        waiting = warehouse.send(check, {"short": [{"item": "Bolt", "quantity": "10 piece"}]})
        case = waiting.open[0]["child"]["case_id"]

        def send(caller, *answers):
            return [caller.send(case, answer).accepted() for answer in answers][-1]

        send(buyer, GO, shortlist(*VENDORS), {"quotes": [quote("2 EUR/piece")]}, GO, GO, {})
        send(buyer, {"awards": [{"line": 1, "vendor": "Alpha"}]})
        assert director.sign(case).step == "safety"
        assert buyer.send(case, {"finding": "Safe"}).errors[0].code == "forbidden"
        assert send(safety, {"finding": "Safe"}).state == "auth-required"
        assert manager.sign(case).step == "s10_order"
        send(buyer, GO, {"needed": False}, GO)
        send(warehouse, {"delivery_note": "DN-1", "lines": [{"line": 1, "quantity": "10 piece"}]})
        send(warehouse, {"lines": [{"line": 1, "accepted": "10 piece"}]})
        send(buyer, GO)
        finance.sign(case).accepted()
        assert send(buyer, GO).state == "completed"
        done = warehouse.get(check)
        assert done.state == "completed"
        assert done.results["purchase"]["results"]["s16_report"]["spent"] == "20.00 EUR"
        assert harness.sql("SELECT title, project FROM purchasing_s01_requisition") == [
            {"title": "Stock, February 2030", "project": "Stock"}
        ]


def test_the_harness_says_what_went_wrong():
    with pytest.raises(ValueError, match="time zone"):
        Harness(review, start=MONDAY.replace(tzinfo=None))
    with Harness(review) as harness:
        agent = harness.agent("assistant")
        reply = agent.open({"party": "Carrier"})
        with pytest.raises(AssertionError, match=r"(?s)at draft.*terms \(missing\)"):
            reply.accepted()
        with pytest.raises(AssertionError, match=r"no signature.*input-required at draft"):
            agent.sign(reply.case_id)
        with pytest.raises(NotFound):
            harness.person("stranger").get(reply.case_id)
        with pytest.raises(ValueError, match="forward"):
            harness.advance(timedelta(days=-1))
