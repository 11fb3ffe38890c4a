"""Pages in the reader's language: of an author's own process, and of the release's records."""

import sqlite3
from contextlib import closing
from html import unescape
from pathlib import Path

from pydantic import BaseModel, Field

from stepsign import Chart, Process, Signer, create_app
from stepsign.cli.loader import load_processes
from stepsign.values import Day, Money, Quantity
from tests.web.site import log_in, submit

RELEASE = Path(__file__).parents[1] / "releases/0.1.0.sql"
TOML = """
steps.ask.title = "申請"
fields.goods = "貨品"
messages."{goods} for {cost} waits at {step}." = "{goods}，{cost}，停在{step}。"
"""
PO = """
msgid ""
msgstr "Content-Type: text/plain; charset=utf-8\\n"

msgid "Ask"
msgstr "Antrag"

msgid "How much."
msgstr "Wie viel."

msgid "{goods} for {cost} waits at {step}."
msgstr "{goods} für {cost} wartet bei {step}."
"""


class Wish(BaseModel):
    title: str
    goods: Quantity = Field(description="How much.")
    cost: Money
    due: Day


def test_an_authors_toml_and_po_serve_each_reader(tmp_path, db):
    (tmp_path / "zh-TW.toml").write_text(TOML, "utf-8")
    (tmp_path / "de.po").write_text(PO, "utf-8")

    def warn(case, wish):
        template = "{goods} for {cost} waits at {step}."
        case.warn(case.text(template, goods=wish.goods, cost=wish.cost, step="ask"))

    def charts(case):
        return [Chart("Costs", [("All", case[ask].cost * 2)])]

    wishes = Process("wishes", texts=tmp_path)
    ask = wishes.ask("ask", Wish, check=warn, signers=[Signer("manager")], charts=charts)
    app = create_app(wishes, db=db, language="zh-TW")
    with closing(app.open()[0].store):
        asker, boss = log_in(app, "asker"), log_in(app, "boss", "manager")
        form = asker.get("/inbox/new/wishes?lang=de")
        assert "Wie viel." in form.text
        wish = {"title": "1234.50 EUR", "goods": "50 張", "cost": "1234.5 EUR", "due": "2030-03-04"}
        case = submit(asker, form, "title", **wish).url.params["case"]

        chinese = boss.get(f"/inbox/{case}/ask").text
        assert "50 張，1,234.50 EUR，停在申請。" in chinese and "貨品" in chinese
        assert (
            "50 sheets for 1,234.50 EUR waits at Ask."
            in boss.get(f"/inbox/{case}/ask?lang=en").text
        )
        german = boss.get(f"/inbox/{case}/ask?lang=de")
        assert "50 Tafeln für 1.234,50 EUR wartet bei Antrag." in german.text
        for shown in ("50 Tafeln", "1.234,50 EUR", "04.03.2030", "1234.50 EUR"):  # the title stays
            assert f">{shown}</span>" in german.text
        submit(boss, german, "digest", decision="approve")
        assert "<td>2.469,00 EUR</td>" in boss.get(f"/ui/cases/{case}").text
        result = boss.get(f"/api/cases/{case}").text
        assert '"50 sheet"' in result and "Tafeln" not in result


def test_the_releases_records_show_in_the_readers_language(db):
    with closing(sqlite3.connect(db)) as database:
        database.executescript(RELEASE.read_bytes().decode())
        cases = [case for (case,) in database.execute("SELECT id FROM cases")]
    app = create_app(*load_processes([]), db=db)
    with closing(app.open()[0].store):
        auditor, shown = log_in(app, "new-auditor", "auditor"), {}
        for language in ("en", "de"):
            pages = [auditor.get(f"/ui/cases/{case}?lang={language}") for case in cases]
            assert {page.status_code for page in pages} == {200}
            shown[language] = unescape("".join(page.text for page in pages))
    assert "The claim is above the limit of 100 USD." in shown["en"]
    assert "Der Antrag liegt über der Grenze von 100 USD." in shown["de"]
    assert "Bestand: Dieses Feld muss ausgefüllt werden." in shown["de"]
    assert "A late quote" in shown["de"]  # a person wrote it
