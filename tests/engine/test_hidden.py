"""`visible_to` on items, drafts, effects, waits and child cases."""

import json
from datetime import date

import pytest
from pydantic import BaseModel

from stepsign import DefinitionError, FreeText, LiveCase, Process, Signer
from stepsign.audit.verify import verify_all
from stepsign.engine.views.data_parts import open_parts
from stepsign.engine.views.text import narrate
from stepsign.testing import Harness


class Note(BaseModel):
    text: str


class Listed(BaseModel):
    names: list[str]


class Trip(BaseModel):
    purpose: str
    nights: int


def told(client, case_id):
    """The case's record with its ledger, its parts and its text."""
    queries, run = client._engine.queries, client._harness._run
    seen = run(queries.get(client._caller, case_id))
    record = json.loads(run(queries.record(seen, "")))
    return json.dumps(record) + narrate(seen, open_parts(seen, ""))


def started(name):
    process = Process(name)
    process.ask("start", Note)
    return process


def test_each_item_shows_to_its_own_answerer_even_if_it_is_rejected():
    process = started("reviews")
    with process.for_each(lambda case: ["a", "b"]) as who:
        hidden = {"visible_to": ["hr"], "signers": [Signer("manager")]}
        process.ask("review", Note, role="staff", person=lambda case: case[who], **hidden)
    with Harness(process) as harness:
        a, b = harness.person("a", "staff"), harness.person("b", "staff")
        case = harness.agent("bot").open({"text": "Go"}).case_id
        b.send(case, {"text": "secret-of-b"}).accepted()
        harness.person("m", "manager").sign(case, "reject", comment="secret-reason").accepted()
        a.send(case, {"text": "own-of-a"}).accepted()
        assert "own-of-a" in told(a, case)
        assert "secret" not in told(a, case)
        assert "secret-reason" in told(b, case)
        assert "own-of-a" not in told(b, case)
        assert [f for _, faults in verify_all(harness._engine.store) for f in faults] == []


def test_a_list_from_a_hidden_step_and_a_hidden_first_step_name_nothing():
    process = Process("cuts")
    listed = process.ask("listed", Listed, visible_to=["hr"])
    with process.for_each(lambda case: case[listed].names):
        process.ask("box", Note, role="it")
    with Harness(process) as harness:
        opened = harness.person("hr", "hr").open({"names": ["secret-name"]})
        assert opened.open[0]["item"] == {"number": 1, "value": "secret-name"}
        it = harness.person("it", "it")
        assert it.get(opened.case_id).open[0]["item"] == {"number": 1}
        assert "secret" not in told(it, opened.case_id)


def test_a_hidden_step_gives_no_headline():
    process = Process("reports")
    with pytest.raises(DefinitionError, match="headline"):
        process.ask("report", Note, visible_to=["hr"], headline=lambda note: note.text)
    process.ask("report", Note, visible_to=["hr"])
    with Harness(process) as harness:
        harness.agent("bot").open({"text": "secret"}).accepted()
        assert harness.sql("SELECT headline FROM cases") == [{"headline": ""}]


def test_a_draft_is_hidden():
    process = started("trips")
    words = FreeText({"purpose": "purpose", "nights": "nights"}, tense="future")
    process.ask("trip", Trip, role="hr", visible_to=["hr"], free_text=words)
    with Harness(process) as harness:
        bot, hr = harness.agent("bot"), harness.person("hr", "hr")
        case = bot.open({"text": "Go"}).case_id
        hr.send(case, {"purpose": "secret-purpose"})
        assert "secret-purpose" in told(hr, case)
        assert "secret" not in told(bot, case)


def test_an_effect_an_event_and_a_wait_are_hidden():
    process = started("pay")

    @process.effect("paid", gate=False, visible_to=["hr"])
    async def paid(case: LiveCase, key: str) -> Note:
        await case.progress("secret-progress")
        return Note(text="secret-result")

    with process.side_by_side():
        process.event("told", Note, role="bank", key=lambda case: "secret-key", visible_to=["hr"])
        process.wait("due", until=lambda case: date(2987, 1, 1), visible_to=["hr"])
    with Harness(process) as harness:
        bot = harness.agent("bot")
        case = bot.open({"text": "Go"}).case_id
        whole = told(harness.person("hr", "hr"), case)
        for marker in ("secret-progress", "secret-result", "secret-key", "2987-01"):
            assert marker in whole
            assert marker not in told(bot, case)
        assert bot.get(case).state == "working"


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_a_parent_shows_nothing_that_its_child_hides(decision):
    child = started("payroll")
    child.ask("pay", Note, role="hr", visible_to=["hr"], signers=[Signer("manager")])
    parent = started("hiring")
    parent.call("payroll", child, answer=lambda case: Note(text="Go"))
    with Harness(parent, child) as harness:
        bot = harness.agent("bot")
        opened = bot.open({"text": "Go"})
        called = opened.open[0]["child"]["case_id"]
        harness.person("hr", "hr").send(called, {"text": "secret-pay"}).accepted()
        harness.person("m", "manager").sign(called, decision, comment="secret-reason").accepted()
        assert called in told(bot, opened.case_id)
        assert "secret" not in told(bot, opened.case_id) + told(bot, called)


def test_what_a_parent_hands_to_a_hidden_step_is_hidden_from_its_opener():
    child = Process("payroll")
    child.ask("pay", Note, visible_to=["hr"])
    child.ask("filed", Note, role="hr")
    parent = started("hiring")
    parent.call("payroll", child, answer=lambda case: Note(text="secret-pay"), visible_to=["hr"])
    with Harness(parent, child) as harness:
        bot, hr = harness.agent("bot"), harness.person("hr", "hr")
        case = bot.open({"text": "Go"}).case_id
        called = hr.get(case).open[0]["child"]["case_id"]
        assert bot.send(called, {"send_back": "pay", "comment": "?"}).errors[0].code == "forbidden"
        assert "secret-pay" in told(hr, called)
        assert "secret" not in told(bot, case) + told(bot, called)
