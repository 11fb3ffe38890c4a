"""Changing a process with no fork."""

import sys
from contextlib import nullcontext
from datetime import UTC, datetime
from importlib import import_module

import pytest
from pydantic import BaseModel, create_model

from stepsign import Case, DefinitionError, Process, Step
from stepsign.engine.configure import configure
from stepsign.processes import BUILT_IN
from stepsign.processes.expense import expense
from stepsign.processes.expense.steps import claim
from stepsign.processes.procurement import procurement, steps
from stepsign.settings.model import load_settings
from stepsign.testing import Harness
from tests.processes.procurement.pages import LOOPBACK
from tests.processes.procurement.purchase import GO, VENDORS, quote, shortlist
from tests.processes.travel.trips import TRIP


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
        ("s16_report", "reads the result of s16_report"),
        ("s99", "list"),
    ],
)
def test_a_step_that_is_signed_or_needed_stays(step, reason):
    with pytest.raises(DefinitionError, match=reason):
        procurement.derive("mine", drop=[step])


def test_steps_that_are_only_shown_can_go():
    procurement.derive("mine", drop=["s06_chase", steps.meeting, "s12_delivery_notice"])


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


def test_a_table_that_a_query_reads_stays():
    process = Process("notes")
    process.ask("first", Note)
    process.ask("second", Note)
    process.ask("second_look", Note)

    @process.report
    def seen(db, text, timezone):
        return db.select(Note, "SELECT text FROM notes_second_look")

    process.derive("fewer", drop=["second"])
    with pytest.raises(DefinitionError, match="A report reads the result of second_look"):
        process.derive("fewer", drop=["second_look"])


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name not in ("vendors", "budgets")])
def test_each_built_in_step_has_a_public_handle(name):
    module = import_module(f"stepsign.processes.{name}")
    handles = [each for each in vars(module.steps).values() if isinstance(each, Step)]
    assert {(each.process, each.name): each._result for each in handles} == {
        (name, spec.name): spec.result for spec in getattr(module, name)._specs.values()
    }


ARRIVED = {"delivery_note": "DN-1", "lines": [{"line": 1, "quantity": "10 piece"}]}
ANSWERS = {  # any other step is a gate
    "s01_requisition": {
        "title": "Parts",
        "department": "Works",
        "currency": "EUR",
        "need_by": "2030-03-01",
        "lines": [{"item": "Bolt", "quantity": "10 piece"}],
    },
    "s03_vendors": shortlist(*VENDORS),
    "s07_meeting": {"attendees": ["Works"], "conclusion": "As requested"},
    "s08_negotiation": {},
    "s09_award": {"awards": [{"line": 1, "vendor": "Alpha"}]},
    "s11_contract": {"needed": False},
    "s13_receipt": ARRIVED,
    "s14_inspection": {"lines": [{"line": 1, "accepted": "10 piece"}]},
    "claim": {"date": "2030-01-04", "amount": "20 USD", "purpose": "Taxi"},
    "trip": TRIP | {"date": "2030-03-02"},
    "quotation": {"product": "steel plate", "quantity": "8 sheet", "stock": "9 sheet"},
    "enquiry": {"product": "steel plate", "quantity": "1 sheet"},
    "review": {"text": "Fine"},
}


def completed(process, added=None, **settings):
    """The results of a case that is given plain answers, and every signature."""
    answers = ANSWERS | {"s04_quotes": {"quotes": [quote("2 EUR/piece")]}}
    start = datetime(2030, 1, 7, tzinfo=UTC)
    with Harness(process, start=start, allow_hosts=[LOOPBACK], **settings) as harness:
        bot = harness.agent("bot", "buyer", "warehouse")
        boss = harness.person("boss", "manager", "finance")
        reply = bot.open(answers[next(iter(process._specs))] | (added or {}))
        while reply.accepted().state != "completed":
            if reply.state == "auth-required":
                reply = boss.sign(reply.case_id)
            else:
                reply = bot.send(reply.case_id, answers.get(reply.step, GO))
        return reply.results


@pytest.mark.parametrize(
    ("name", "form", "droppable"),
    [
        pytest.param(
            "procurement",
            "Requisition",
            ["s06_chase", "s07_meeting", "s12_delivery_notice"],
            marks=pytest.mark.more,
        ),
        ("expense", "Claim", []),
        ("travel", "Trip", ["itinerary"]),
        ("quote", "Request", []),
        pytest.param("sales", "Enquiry", ["quotation"], marks=pytest.mark.more),
    ],
)
def test_a_built_in_runs_with_a_new_field_a_new_step_and_all_that_may_be_dropped(
    name, form, droppable, tmp_path
):
    module = import_module(f"stepsign.processes.{name}")
    base = getattr(module, name)
    first, *_ = names = list(base._specs)
    for step in names:
        with nullcontext() if step in droppable else pytest.raises(DefinitionError, match="Keep"):
            base.derive("mine", drop=[step])
    larger = create_model("Larger", __base__=getattr(module, form), project=str)
    mine = base.derive("mine", drop=droppable, forms={first: larger})
    mine.ask("review", Note, after=first)
    erp = ["-m", "stepsign", "sales", "erp", "--file", str(tmp_path / "erp.db")]
    servers = {"erp": {"command": sys.executable, "args": erp}}
    results = completed(mine, {"project": "Roof"}, mcp_servers=servers)
    assert results[first]["project"] == "Roof"
    assert results.keys() == {*names, "review"} - {*droppable}
    assert list(base._specs) == names


def test_a_derived_process_has_its_bases_settings_texts_reports_and_commands():
    mine = expense.derive("mine", title="Our claims")
    given = {"language": "de", "expense": {"limit": 5}}
    settings = load_settings([mine, expense], given, ambient=False)
    own, base = configure([mine, expense], settings).values()
    assert own.settings.limit == base.settings.limit == 5
    assert own.texts.step("claim") == base.texts.step("claim")
    assert own.texts.title == "Our claims"
    assert mine._commands == expense._commands != []
    assert procurement.derive("mine")._reports == procurement._reports != []


def test_a_derived_process_may_take_its_bases_name_and_place():
    mine = expense.derive("expense")
    mine.ask("review", Note, after=claim)
    assert completed(mine).keys() == {"claim", "review"}
