"""One declaration of a report, by each way in which it is read."""

import csv
import io
import json
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Literal

import pytest
from openpyxl import load_workbook
from pydantic import BaseModel
from typer.testing import CliRunner

from stepsign import Book, DefinitionError, Process, Report
from stepsign.cli import app
from stepsign.core.errors import BadRequest, StepsignError
from stepsign.protocols.operations import OPERATIONS
from stepsign.testing import Harness
from stepsign.values import Money, Quantity
from tests.processes.procurement.test_documents import get


class Gift(BaseModel):
    team: str
    kind: Literal["cut_flowers", "wine"] = "cut_flowers"
    quantity: Quantity | None = None
    price: Money


class Posted(Gift, Book.Entry):
    pass


class Given(Gift):
    day: date


def gifts_given(db, as_of, since) -> Iterator[Given]:
    for entry in db.entries(spending, as_of=as_of):
        if entry.posted_on >= (since or date.min):
            yield Given(**dict(entry), day=entry.posted_on)


spending, gifts = Book("spending", Posted), Process("gifts")
gifts.posts(gifts.ask("gift", Gift, visible_to=["clerk"]), to=spending)(
    lambda _, g: [Posted(**dict(g))]
)
gifts.report(
    Report(
        gifts_given,
        "Gifts: given",
        totals=["price"],
        visible_to=["clerk"],
        formats={"txt": lambda rows: (row.team for row in rows)},
    )
)
PAGE, API = "/ui/reports/gifts/gifts_given", "/api/reports/gifts/gifts-given"
TEAMS = ["=1+1", "<b>鋼鐵</b>", "Sales"]


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    start, db = datetime(2020, 1, 30, 17, tzinfo=UTC), tmp_path_factory.mktemp("gifts") / "a.db"
    with Harness(gifts, start=start, timezone="Asia/Taipei", db=db) as office:
        office.db, office.clerk = db, office.person("boss", "clerk")
        office.clerk.open({"team": TEAMS[0], "price": "0.10 EUR", "quantity": "2 kg"}).accepted()
        office.clerk.open({"team": TEAMS[1], "price": "7 USD"}).accepted()
        office.advance(timedelta(days=1))
        office.clerk.open({"team": TEAMS[2], "price": "0.20 EUR"}).accepted()
        yield office


def test_a_day_is_the_servers_and_currencies_stay_apart(office):
    past, today = get(office, f"{API}?as_of=109/1/31").json(), get(office, API).json()
    assert (past["as_of"], past["final"], past["count"]) == ("2020-01-31", True, 2)
    assert (today["as_of"], today["final"]) == ("2020-02-01", False)
    assert today["totals"] == [{"price": "0.30 EUR"}, {"price": "7.00 USD"}]
    assert today == office.clerk.report("gifts_given")
    assert get(office, f"{API}?since=2020-02-01&format=txt").text == "Sales\n"


def test_sheets_hold_numbers_and_dates_and_no_formula(office):
    text = get(office, f"{API}?format=csv").content.decode("utf-8-sig")
    headings, *rows = csv.reader(io.StringIO(text))
    assert headings == ["Team", "Kind", "Quantity", "Unit", "Currency", "Price", "Day"]
    assert ["'=1+1", "Cut flowers", "2", "kg", "EUR", "0.10", "2020-01-31"] in rows
    assert [TEAMS[1], "Cut flowers", "", "", "USD", "7.00", "2020-01-31"] in rows
    sheet, totals = load_workbook(io.BytesIO(get(office, f"{PAGE}?format=xlsx").content))
    row = next(row for row in sheet if row[0].value == "=1+1")
    assert (row[0].data_type, row[5].value, row[6].value.date()) == ("s", 0.1, date(2020, 1, 31))
    assert [row[1:] for row in totals.values][1:] == [("EUR", 0.3), ("USD", 7)]


def test_the_page_has_the_totals_of_all_its_pages(office, monkeypatch):
    assert PAGE in get(office, "/ui/reports/gifts").text
    assert "&lt;b&gt;鋼鐵" in get(office, PAGE).text
    monkeypatch.setattr("stepsign.web.board.reports.PAGE_SIZE", 2)
    first, second = (get(office, f"{PAGE}?lang=de&after={skip}").text for skip in (0, 2))
    assert "0,30 EUR" in first
    assert "after=2" in first
    assert ("Sales" in first, "Sales" in second, "=1+1" in second) == (False, True, False)


@pytest.mark.parametrize(
    ("query", "field"),
    [("as_of=2020-02-30", "as_of"), ("since=2021-01-01", "since"), ("format=pdf", "format")],
)
def test_a_wrong_day_or_format_is_named(office, query, field):
    assert get(office, f"{PAGE}?{query}").status_code == 400
    assert get(office, f"{API}?{query}").json()["errors"][0]["field"] == field
    assert get(office, f"{API}?asof=2020-01-31").status_code == 400


def test_one_tool_lists_reports_and_pages_through_one(office):
    def call(**given):
        run = OPERATIONS["get_report"](office._engine, office.clerk._caller, "", given)
        return office._run(run).data

    assert [report["report"] for report in call()["reports"]] == ["gifts_given"]
    first = call(report="gifts_given", limit=2)
    second = call(report="gifts_given", limit=2, page=first["next_page"])
    assert first["rows"] + second["rows"] == get(office, API).json()["rows"]
    assert second["next_page"] is None
    with pytest.raises(BadRequest, match=r"^as_of: "):
        call(report="gifts_given", as_of="January")


def test_the_command_prints_and_writes_files(office, tmp_path):
    def run(*words):
        words = [__file__, "gifts-given", "--db", office.db, "--as-of", "2020-01-31", *words]
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout

    assert "7.00 USD" in run()
    assert json.loads(run("--format", "json"))["count"] == 2
    run("--output", tmp_path / "gifts.XLSX")
    assert load_workbook(tmp_path / "gifts.XLSX").active.max_row == 3
    with pytest.raises(StepsignError, match=r"--format: .* csv, xlsx, json, txt"):
        run("--output", tmp_path / "gifts.pdf")
    assert not (tmp_path / "gifts.pdf").exists()


def untyped(db):
    return []


def misnamed(day) -> list[Given]:
    return []


@pytest.mark.parametrize(
    "declare",
    [
        lambda: Report(untyped, "A"),
        lambda: Report(misnamed, "A"),
        lambda: Report(gifts_given, "A", totals=["team"]),
        lambda: Report(gifts_given, "A", visible_to="clerk"),
        lambda: gifts.report(Report(gifts_given, "A")),
    ],
)
def test_a_mistake_shows_where_it_is_declared(declare):
    with pytest.raises(DefinitionError):
        declare()
