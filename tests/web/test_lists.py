"""The list of cases and the inbox, in a real browser."""

import csv
import io
from datetime import date
from pathlib import Path

import pytest
from playwright.sync_api import expect
from pydantic import BaseModel

from stepsign import Process, Signer
from stepsign.app import App
from stepsign.settings.model import load_settings
from stepsign.testing import Harness
from stepsign.values import Money
from tests.web.browser import PHONE, check_page, press, serving


class Order(BaseModel):
    title: str
    vendor: str = ""
    number: str = ""
    total: Money | None = None
    due: date | None = None
    urgent: bool = False


def warn(case, order):
    if order.total:
        case.warn("Dear.", acknowledge="dear" if order.total.amount > 1000 else None)
    return []


orders, claims = Process("orders", title="Purchase"), Process("claims", title="Expense claim")
orders.ask("order", Order, check=warn, signers=[Signer("manager")])
orders.ask("receive", Order, role="warehouse")
claims.ask("claim", Order, visible_to=["hr"], signers=[Signer("director")])

FORMULA = "=1+1;@SUM(A1)"


@pytest.fixture(scope="module", autouse=True)  # a harness cannot run once the browser does
def server(tmp_path_factory):
    given = {"db": str(tmp_path_factory.mktemp("lists") / "test.db")}
    with Harness(orders, claims, **given) as harness:
        ann, boss = harness.person("ann", "warehouse"), harness.person("boss", "manager")
        late = {"title": "Oil", "vendor": "Öle D", "total": "90 EUR", "due": "2020-01-02"}
        boss.sign(ann.open(late | {"number": "PO-000003"}, process=orders).case_id)
        harness.person("bob").open({"title": FORMULA, "total": "-5 EUR"}, process=orders)
        plate = {"title": "熱軋鋼板", "vendor": "Steel B", "total": "1500 EUR", "urgent": True}
        ann.open(plate | {"due": "2099-02-08"}, process=orders)
        ann.open({"title": "Secret", "total": "77 EUR"}, process=claims)
    both = [orders, claims]
    with serving(App(both, load_settings(both, given, ambient=False))) as running:
        yield running


def titles(page):
    return page.locator(".what a bdi").all_inner_texts()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("main").get_by_role("link", name=name).click()


def exported(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    content = Path(download.value.path()).read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_an_order_is_found_by_its_number(log_in):
    page = log_in("boss", **PHONE)
    box = page.get_by_role("banner").get_by_role("searchbox")
    box.fill("PO-000003")
    box.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    for words in ("Öle D", "90.00 EUR", "days late", "PO-000003"):
        expect(page.locator("tbody")).to_contain_text(words)
    check_page(page)


def test_views_are_counted_sorted_and_exported(log_in):
    page = log_in("boss")
    views = page.get_by_role("navigation", name="Views").get_by_role("link")
    expect(views).to_have_text(
        ["All 3", "Still open 3", "Mine 0", "To sign 2", "Overdue 1", "Ended 0"]
    )
    check_page(page)
    follow(page, "Amount")
    assert titles(page) == ["熱軋鋼板", "Oil", FORMULA]
    follow(page, "Overdue")
    assert titles(page) == ["Oil"]
    follow(page, "To sign")
    assert [(row["Case"], row["Amount"], row["Urgent"]) for row in exported(page)] == [
        ("熱軋鋼板", "1500.00", "Yes"),
        ("'=1+1;'@SUM(A1)", "-5.00", ""),
    ]


def test_no_filter_narrows_the_list_unseen(log_in):
    page = log_in("ann")
    page.goto("/ui?step=orders:receive")
    assert titles(page) == ["Oil"]
    page.get_by_text("Filter", exact=True).click()
    page.get_by_label("Process", exact=True).select_option("claims")
    press(page, "Show")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody")).to_contain_text("Expense claim")
    expect(page.locator(".chosen a")).to_have_text(["Expense claim"])
    for query in ("step=receive", "state=lost", "process=gone"):
        page.goto(f"/ui?{query}")
        follow(page, f"Remove the filter {query.partition('=')[2]}")
        assert len(titles(page)) == 4


def test_the_inbox_marks_what_is_urgent_and_what_needs_care(log_in):
    page = log_in("boss", **PHONE)
    page.goto("/inbox")
    check_page(page)
    follow(page, "Amount")
    marks = [
        row.locator(".what .badge").all_inner_texts() for row in page.locator("tbody tr").all()
    ]
    assert marks == [["Urgent", "Needs care"], ["Has warnings"]]
    assert [row["Party"] for row in exported(page)] == ["Steel B", ""]


def test_a_hidden_amount_is_shown_only_to_its_signer(log_in):
    signer, other = log_in("dora", "director"), log_in("root", "admin")
    signer.goto("/inbox")
    expect(signer.locator("tbody")).to_contain_text("77.00 EUR")
    other.goto("/ui?process=claims")
    assert [(row["Amount"], row["Process"]) for row in exported(other)] == [("", "Expense claim")]
    other.goto("/ui?q=secret")
    assert titles(other) == []
