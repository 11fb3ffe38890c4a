"""What a reader finds on a case's page, in a real browser."""

import re
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from pydantic import BaseModel

from stepsign import Process, Signer, Summary, create_app
from stepsign.testing import Harness
from stepsign.values import Money
from stepsign.web.board import pages
from tests.web.browser import PHONE, check_page, serving

HASH = "ab12" * 16
ROWS = 450


class Note(BaseModel):
    text: str


class Sum(BaseModel):
    amount: Money


class Row(BaseModel):
    item: str
    remark: str
    total: Money
    source: str


class Bill(BaseModel):
    title: str
    rows: list[Row]
    total: Money
    checksum: str


class Names(BaseModel):
    names: list[str]


job = Process("job")
wish = job.ask("wish", Note)
with job.side_by_side():
    job.ask("left", Note)
    job.ask("right", Note)
with job.repeat(until=lambda case: len(case.rounds(pay)) == 3):
    job.ask("receive", Note)
    pay = job.ask(
        "pay",
        Sum,
        signers=[Signer("manager"), Signer("finance")],
        summary=lambda case, paid: Summary(amount=paid.amount, party="Alpha"),
    )
job.ask("report", Note)
job.summary(lambda case: Summary(party="Alpha", facts=[("Payments", len(case.rounds(pay)))]))

bills = Process("bills")
bills.ask("bill", Bill)
bills.ask("salary", Sum, role="hr", signers=[Signer("manager")], visible_to=["hr"])
bills.ask("file", Note, role="stores")

crew = Process("crew")
names = crew.ask("names", Names)
with crew.for_each(lambda case: case[names].names):
    crew.ask("plan", Note)
    crew.ask("cost", Sum, signers=[Signer("manager")])
    crew.ask("done", Note)


def note(client, case, *steps):
    for step in steps:
        client.send(case, {"step": step, "text": step}).accepted()


def at_payment(bot):
    case = bot.open({"text": "Paint"}).case_id
    note(bot, case, "left", "right", "receive")
    return case


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    db, ids = str(tmp_path_factory.mktemp("cases") / "cases.db"), SimpleNamespace()
    with Harness(job, bills, crew, db=db, start=datetime(2024, 5, 6, 9, tzinfo=UTC)) as harness:
        bot, ann = harness.agent("bot"), harness.person("ann", "hr")
        boss, cashier = harness.person("boss", "manager"), harness.person("cashier", "finance")
        harness.person("reader", "auditor")
        harness.person("porter", "stores")

        ids.rounds = case = at_payment(bot)
        bot.send(case, {"amount": "150 EUR"}).accepted()
        boss.sign(case, comment="Fine")
        bot.send(case, {"amount": "1500 EUR"}).accepted()
        harness.advance(timedelta(hours=2))
        cashier.sign(case, "send_back", comment="Ten times?")
        bot.send(case, {"amount": "151 EUR"}).accepted()

        for name in "partly", "between":
            setattr(ids, name, case := at_payment(bot))
            bot.send(case, {"amount": "40 EUR"}).accepted()
            boss.sign(case)
            cashier.sign(case)
        bot.cancel(ids.between).accepted()

        ids.beside = case = ann.open({"text": "Paint"}).case_id
        note(ann, case, "right")
        ann.cancel(case, "Not needed").accepted()

        ids.back = case = at_payment(bot)
        bot.send(case, {"amount": "70 EUR"}).accepted()
        boss.sign(case, "send_back", to="wish", comment="Which colour?")

        ids.crew = case = bot.open({"names": ["North", "South"]}, process=crew).case_id
        bot.send(case, {"step": "plan", "round": 1, "text": "Dig"}).accepted()
        bot.send(case, {"step": "cost", "round": 1, "amount": "9 EUR"}).accepted()
        boss.sign(case, "reject", comment="Too dear")
        bot.cancel(case).accepted()

        row = {"remark": "Galvanised, in boxes of fifty " * 3, "total": "1234567.89 EUR"}
        rows = [row | {"item": f"Bolt {n}", "source": "Trade fair"} for n in range(1, ROWS + 1)]
        bill = {"title": "Bolts", "rows": rows, "total": "555555550.50 EUR", "checksum": HASH}
        ids.bill = case = bot.open(bill, process=bills).case_id
        for amount in "61234 EUR", "62345 EUR":
            ann.send(case, {"amount": amount}).accepted()
    return db, ids


@pytest.fixture(scope="module")
def server(made):
    with serving(create_app(job, bills, crew, db=made[0])) as running:
        yield running


@pytest.fixture
def read(made, log_in):
    def page_of(case, name="reader", **device):
        page = log_in(name, **device)
        page.goto(f"/ui/cases/{getattr(made[1], case)}")
        return page

    return page_of


def labels(page):
    return [text.split(maxsplit=1)[1] for text in page.locator(".card .status").all_inner_texts()]


def test_the_summary_and_the_wait_come_first_and_every_proposal_stays(read, monkeypatch):
    monkeypatch.setattr(pages, "TIMELINE_LINES", 1)
    page = read("rounds", **PHONE)
    expect(page.locator("#summary")).to_contain_text("Alpha")
    waiting = page.locator("#standing .next")
    expect(waiting).to_contain_text(re.compile(r"Pay.*Waiting for Manager, Finance", re.DOTALL))
    expect(waiting).to_be_in_viewport(ratio=1)
    card = page.locator("#step-pay")
    expect(card.locator(".lead")).to_have_text("151.00 EUR Alpha")
    returned, replaced = card.locator(".round").all()
    expect(returned.locator("summary")).to_have_text(
        "Round 1 · Sent back cashier · May 6, 2024 11:00 Ten times?"
    )
    expect(replaced.locator("summary")).to_have_text(
        "Round 1 · Replaced bot (agent) · May 6, 2024 09:00"
    )
    for round, amount in (returned, "1,500.00 EUR"), (replaced, "150.00 EUR"):
        round.locator("summary").click()
        expect(round.get_by_text(amount)).to_be_visible()
    expect(replaced).to_contain_text("Signed by boss: Fine")
    check_page(page)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("partly", ["Done", "Done", "Done", "Now", "1 round done", "Later"]),
        ("between", ["Done", "Done", "Done", "Stopped", "1 round done", "Not reached"]),
        ("beside", ["Done", "Stopped", "Done", "Not reached", "Not reached", "Not reached"]),
        ("back", ["Now", *["To do again"] * 4, "Later"]),
        ("crew", ["Done", "Withdrawn", "Stopped", "Rejected", *["Not reached"] * 3]),
    ],
)
def test_each_card_says_how_far_its_step_came(read, case, expected):
    assert labels(read(case)) == expected


def test_a_card_is_tagged_by_who_answered(read):
    assert read("partly").locator(".trigger").all_inner_texts() == ["agent"] * 4
    assert read("beside").locator(".trigger").all_inner_texts() == ["human"] * 2


def test_every_row_is_there_no_total_is_cut_and_a_hash_is_folded(read):
    page = read("bill", **PHONE)
    card = page.locator("#step-bill")
    expect(card.get_by_text("555,555,550.50 EUR")).to_be_in_viewport(ratio=1)
    assert HASH not in page.inner_text("main")
    assert page.url.rpartition("/")[2] not in page.inner_text("main")
    card.get_by_text("Technical details").click()
    expect(card.get_by_text(HASH)).to_be_visible()
    card.locator("summary", has_text="Rows").click()
    expect(card.locator("tbody tr")).to_have_count(ROWS)
    last = card.locator("tbody tr").last
    last.get_by_text(f"Bolt {ROWS}").scroll_into_view_if_needed()
    expect(last.get_by_text("1,234,567.89 EUR")).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_hidden_steps_earlier_proposal_shows_only_who_and_when(read):
    page = read("bill", "porter")
    expect(page.locator("#step-salary .round summary")).to_contain_text("Replaced")
    assert not re.search("61,?234|62,?345", page.content())
    expect(read("bill", "ann").locator("#step-salary .round")).to_contain_text("61,234.00 EUR")
