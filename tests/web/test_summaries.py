"""An author's summaries: their values for each reader, their faults, and hidden steps."""

from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from stepsign import Cell, File, Process, Signer, Summary, Table
from stepsign.testing import Harness
from stepsign.values import Money, Quantity
from stepsign.web.templating import templates
from tests.processes.summaries import Seen

MARKUP = "<b>Yes</b>"
PARTS = templates.from_string(
    '{% import "summary.html" as parts with context %}{{ parts.facts(summary, case) }}'
    "{% for each in summary.tables %}{{ parts.table(each, case) }}{% endfor %}"
)


class Note(BaseModel):
    text: str = ""


def summed_up(make, language="en"):
    process = Process("notes")
    process.ask("note", Note)
    process.summary(make)
    with Harness(process) as harness:
        bot = harness.agent("bot")
        seen = Seen(bot, bot.open({"text": "Hello"}).case_id, language)
        return SimpleNamespace(process=seen.process, case=seen.case, whole=seen.whole)


def html(seen):
    page = SimpleNamespace(process=lambda name: seen.process, url=lambda path: path)
    return PARTS.render(summary=seen.whole, case=seen.case, page=page)


def test_values_are_in_the_readers_convention_and_words_stay_words():
    scan = File(name="scan.pdf", media_type="application/pdf", sha256="ab" * 32, size=1)
    values = [Money.parse("1234.50 EUR"), Quantity.parse("2 sheet"), date(2027, 3, 1), True]
    values += [Decimal("0.5"), "Yes", MARKUP, 0, Cell(1, source="seen", tone="good", file=scan)]
    seen = summed_up(lambda case: Summary(facts=[("Fact", each) for each in values]), "de")
    shown = html(seen)
    for words in ("1.234,50 EUR", "2 Tafeln", "01.03.2027", "Ja", "0,5", "Yes", "0", "seen"):
        assert f">{words}<" in shown
    assert MARKUP not in shown
    assert f'href="/api/cases/{seen.case.id}/files/{scan.sha256}"' in shown


@pytest.mark.parametrize(
    "make",
    [
        lambda case: 1 / 0,
        lambda case: None,
        lambda case: Summary(amount="12 EUR"),
        lambda case: Summary(facts={"Total": 1}),
        lambda case: Summary(facts=[("Scan", Cell(1, file="scan.pdf"))]),
        lambda case: Summary(tables=[Table("Lines", ["A", "B"], [[1, 2, 3]])]),
    ],
)
def test_a_faulty_summary_is_logged_and_left_out(make, caplog):
    assert summed_up(make).whole == Summary()
    assert "Cannot make the summary of notes" in caplog.text


def test_a_summary_that_reads_a_hidden_step_is_only_for_those_who_see_it():
    process = Process("hiring")
    process.ask("hire", Note)
    pay = process.ask("pay", Note, role="hr", visible_to=["hr"])

    def telling(case, result=None):
        return Summary(purpose=f"Pay: {case[pay].text}")

    process.ask("desk", Note, role="it", signers=[Signer("manager")], summary=telling)
    process.summary(lambda case: telling(case))
    with Harness(process) as harness:
        hr, it = harness.person("hanna", "hr"), harness.person("ivo", "it")
        case_id = it.open({"text": "Ann"}).case_id
        hr.send(case_id, {"text": "secret"}).accepted()
        it.send(case_id, {"text": "Window"}).accepted()
        shown, hidden = Seen(hr, case_id), Seen(it, case_id)
        assert [shown.whole.purpose, shown.proposals[0].purpose] == ["Pay: secret"] * 2
        assert [hidden.whole, *hidden.proposals] == [Summary()] * 2


def test_each_item_of_a_list_has_its_own_summary():
    process = Process("systems")
    process.ask("start", Note)
    with process.for_each(lambda case: ["Mail", "ERP"]) as system:
        process.ask(
            "access",
            Note,
            signers=[Signer("manager")],
            summary=lambda case, note: Summary(purpose=f"{case[system]}: {note.text}"),
        )
    with Harness(process) as harness:
        bot = harness.agent("bot")
        case_id = bot.open({"text": "Ann"}).case_id
        for round, text in ((1, "read"), (2, "write")):
            bot.send(case_id, {"step": "access", "round": round, "text": text}).accepted()
        assert [s.purpose for s in Seen(bot, case_id).proposals] == ["Mail: read", "ERP: write"]
