"""Changing a process with no fork."""

from datetime import UTC, datetime, timedelta

import pytest
from pydantic import BaseModel

from examples.stock_check import checks, purchasing
from stepsign import Case, DefinitionError, Process
from stepsign.processes.procurement import procurement
from stepsign.testing import Harness
from tests.processes.procurement.pages import LOOPBACK
from tests.processes.procurement.purchase import GO, VENDORS, quote, shortlist


class Note(BaseModel):
    text: str


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("s01_requisition", "opens a case"),
        ("s09_award", "signed"),
        ("s11_contract", "signed"),
        ("s02_assignment", "reads the result of s02_assignment"),
        ("s04_quotes", "reads the result of s04_quotes"),
        ("s08_negotiation", "reads the result of s08_negotiation"),
        ("s14_inspection", "reads the result of s14_inspection"),
        ("s99", "list"),
    ],
)
def test_a_step_that_is_signed_or_needed_stays(step, reason):
    with pytest.raises(DefinitionError, match=reason):
        procurement.derive("mine", drop=[step])


def test_steps_that_are_only_shown_can_go():
    procurement.derive("mine", drop=["s06_chase", "s07_meeting", "s12_delivery_notice"])


def test_an_authors_own_reads_are_found_through_helpers():
    process = Process("notes")
    process.ask("first", Note)
    second, _ = process.ask("second", Note), process.ask("third", Note)

    def helper(case):
        return case[second]

    @process.auto("copy")
    def copy(case: Case) -> Note:
        return helper(case)

    process.derive("fewer", drop=["third"])
    with pytest.raises(DefinitionError, match="copy reads the result of second"):
        process.derive("fewer", drop=["second"])


def test_the_stock_check_buys_through_the_derived_procurement():
    tiers = {"award_tiers": [{"signers": ["director"]}]}
    start = datetime(2030, 1, 31, tzinfo=UTC)
    with Harness(
        checks, start=start, timezone="UTC", allow_hosts=[LOOPBACK], procurement=tiers
    ) as h:
        bot = h.agent("bot", "buyer", "warehouse", "safety")
        boss = h.person("boss", "director", "manager", "finance")
        h.advance(timedelta(days=2))
        [check] = [row["id"] for row in h.sql("SELECT id FROM cases")]
        waiting = bot.send(check, {"short": [{"item": "Bolt", "quantity": "10 piece"}]})
        case = waiting.open[0]["child"]["case_id"]
        arrived = {"line": 1, "quantity": "10 piece"}
        answers = [GO, shortlist(*VENDORS), {"quotes": [quote("2 EUR/piece")]}, GO, GO, {}]
        answers += [{"awards": [{"line": 1, "vendor": "Alpha"}]}, {"finding": "Safe"}, GO]
        answers += [{"needed": False}, GO, {"delivery_note": "DN-1", "lines": [arrived]}]
        answers += [{"lines": [{"line": 1, "accepted": "10 piece"}]}, GO, GO]
        signed = []
        for answer in answers:
            if (reply := bot.send(case, answer).accepted()).state == "auth-required":
                signed.append((reply.step, *reply.open[0]["roles"]))
                boss.sign(case).accepted()
        assert signed[:2] == [("s09_award", "director"), ("safety", "manager")]
        results = bot.get(check).results["purchase"]["results"]
        assert results["s16_report"]["spent"] == "20.00 EUR"
        assert h.sql("SELECT project FROM purchasing_s01_requisition") == [{"project": "Stock"}]
    assert "safety" in purchasing._specs and "safety" not in procurement._specs
