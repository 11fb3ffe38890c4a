"""Nothing that a person types is lost, and a sheet of any shape can be read. In a real browser."""

import csv
import hashlib
import random
import re
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest
from playwright.sync_api import expect
from pydantic import BaseModel
from sqlalchemy import text

from stepsign import File, Input, Option, Process, Signer, create_app
from stepsign.auth import accounts
from stepsign.i18n.languages import LANGUAGES
from stepsign.processes.expense import expense
from stepsign.processes.procurement import procurement
from stepsign.processes.procurement.importers.sheets.headers import heading
from stepsign.values import Quantity
from tests.web import site
from tests.web.browser import PHONE, check_page, press, serving


class Line(BaseModel):
    item: str
    quantity: Quantity
    tags: list[str] = []


class Wish(BaseModel):
    token: str  # as the login calls its own field
    lines: list[Line]
    urgent: bool = False
    photo: File | None = None


class Shops(BaseModel):
    names: str


class Price(BaseModel):
    shop: str
    price: int


class Prices(BaseModel):
    prices: list[Price]


class Offers(BaseModel):
    first: int
    second: int | None = None
    third: int | None = None
    numbers: list[str] = []


KNOWN = {"third": 3, "numbers": [None]}
offers = Process("offers")
offers.ask("offers", Offers, prefill=lambda case: KNOWN)
wishes = Process("wishes")
wishes.ask("wish", Wish, signers=[Signer("manager")], headline=lambda wish: wish.token)
survey = Process("survey")
shops = survey.ask("shops", Shops)
survey.ask(
    "prices",
    Prices,
    prefill=lambda case: {
        "prices": [{"shop": Option(name), "price": Input()} for name in case[shops].names.split()]
    },
)

NEW = "/inbox/new/wishes"
SHEET = "Ding,Wieviel,Art\nBolt M8,200 pcs,steel\nNut M8,100 pcs,brass\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    db = str(tmp_path_factory.mktemp("keeping") / "test.db")
    with serving(create_app(wishes, survey, offers, expense, procurement, db=db)) as running:
        yield running


def field(page, name):
    return page.locator(f'[name="{name}"]')


def upload(name, content, kind="image/jpeg"):
    return {"name": name, "mimeType": kind, "buffer": content}


def select(server, query):
    with server.engine.store.writing() as connection:
        return connection.execute(text(query)).scalars().all()


def type_a_wish(page, title="Bolts"):
    page.goto(NEW)
    field(page, "token").fill(title)
    for _ in range(2):
        page.locator('[data-list="lines"] > [data-add]').click()
    page.locator('[id="at-lines.1"] > [data-remove]').click()
    page.locator('[data-list="lines.2.tags"] > [data-add]').click()
    typed = {"0.item": "Bolt", "0.quantity": "5 pcs", "2.item": "螺帽", "2.quantity": "7 pcs"}
    for name, value in (typed | {"2.tags.0": "rush"}).items():
        field(page, f"lines.{name}").fill(value)
    field(page, "urgent").check()


def expect_the_wish(page, title="Bolts"):
    typed = {
        "token": title,
        "lines.0.item": "Bolt",
        "lines.1.item": "螺帽",
        "lines.1.tags.0": "rush",
    }
    for name, value in typed.items():
        expect(field(page, name)).to_have_value(value)
    expect(field(page, "urgent")).to_be_checked()
    expect(page.locator('[data-list="lines"] > .rows > li')).to_have_count(2)


def token_of(server, name):
    with server.engine.store.writing() as connection:
        return accounts.accounts.issue(connection, name, "bearer", server.engine.clock())


def log_in_again(page, token):
    page.get_by_label("Your token").fill(token)
    press(page, "Log in")


def test_back_and_a_reload_keep_a_form_until_it_is_taken(log_in):
    page = log_in("back", "clerk")
    type_a_wish(page)
    field(page, "photo").set_input_files(upload("shelf.jpg", b"shelf"))
    page.goto("/ui")
    page.go_back()
    expect_the_wish(page)
    page.goto(f"{NEW}?lang=en")
    expect_the_wish(page)
    expect(page.locator(".restored")).to_contain_text("Choose these files again: shelf.jpg")
    check_page(page)
    press(page, "Submit")
    page.goto(NEW)
    expect(field(page, "token")).to_have_value("")


def test_a_draft_can_be_dropped_and_is_its_writers_alone(server, log_in):
    page = log_in("first", "clerk")
    log_in("second", "clerk")
    type_a_wish(page)
    page.reload()
    press(page, "Start afresh")
    expect(field(page, "token")).to_have_value("")
    type_a_wish(page)
    page.context.clear_cookies()
    page.goto(NEW)
    log_in_again(page, token_of(server, "second"))
    expect(field(page, "token")).to_have_value("")
    field(page, "token").fill("Secret")
    page.goto("/login")
    press(page, "Log out")
    assert "Secret" not in page.evaluate("JSON.stringify(localStorage)")


def test_typed_prices_stay_with_their_rows_when_an_earlier_step_adds_one(log_in):
    page = log_in("surveyor", "clerk")
    page.goto("/inbox/new/survey")
    field(page, "names").fill("Beta Gamma")
    press(page, "Submit")
    prices = page.locator('a[href$="/prices"]').first.get_attribute("href")
    page.goto(prices)
    field(page, "prices.0.price").fill("12")
    page.get_by_text("Change an earlier answer of yours").click()
    field(page, "back_comment").fill("One more")
    press(page, "Go back")
    field(page, "names").fill("Alpha Beta Gamma")
    press(page, "Submit")
    page.goto(prices)
    assert [field(page, f"prices.{n}.price").input_value() for n in range(3)] == ["", "12", ""]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_form_and_its_file_outlast_the_login(server, log_in, scripts):
    name, photo = f"late-{scripts}", f"photo {scripts}".encode()
    page = log_in(name, "clerk", java_script_enabled=scripts)
    page.goto(NEW)
    typed = {"token": name, "lines.0.item": "Bolt", "lines.0.quantity": "5 pcs"}
    for path, value in typed.items():
        field(page, path).fill(value)
    field(page, "photo").set_input_files(upload("貨架, 1.jpg", photo))
    page.context.clear_cookies()
    press(page, "Submit")
    expect(page.get_by_role("alert")).to_contain_text("what you typed is still there")
    log_in_again(page, "mistyped")
    log_in_again(page, token := token_of(server, name))
    assert page.url.endswith(NEW)
    assert token not in page.content()
    assert {path: field(page, path).input_value() for path in typed} == typed
    expect(page.get_by_label("Keep 貨架, 1.jpg")).to_be_checked()
    assert name not in select(server, "SELECT headline FROM cases")
    press(page, "Submit")
    assert hashlib.sha256(photo).hexdigest() in select(server, "SELECT sha256 FROM files")


def test_a_login_link_leads_on_to_the_form_and_an_old_tab_still_has_its_own(server, log_in):
    page = log_in("linked", "clerk")
    type_a_wish(page)
    page.context.clear_cookies()
    other = page.context.new_page()
    other.goto(NEW)
    with server.engine.store.writing() as connection:
        link = accounts.login_link(connection, "linked", server.url, server.engine.clock())
    other.goto(link)
    assert other.url.endswith(NEW)
    expect_the_wish(other)
    press(page, "Submit")
    expect(page.get_by_role("alert")).to_contain_text("Your login had run out")
    expect_the_wish(page)


def test_a_signers_comment_outlasts_the_login_and_nothing_is_signed(server, log_in):
    asker, boss = log_in("asker", "clerk"), log_in("boss", "manager")
    type_a_wish(asker, "To sign")
    press(asker, "Submit")
    (case,) = select(server, "SELECT id FROM cases WHERE headline = 'To sign'")
    boss.goto(f"/inbox/{case}/wish")
    field(boss, "comment").evaluate("box => box.value = 'Fine by me'")
    boss.context.clear_cookies()
    with boss.expect_navigation():
        boss.get_by_role("button", name=re.compile("^Approve")).click()
    log_in_again(boss, token_of(server, "boss"))
    expect(field(boss, "comment")).to_have_value("Fine by me")
    assert select(server, "SELECT state FROM cases WHERE headline = 'To sign'") == ["auth-required"]


@pytest.mark.parametrize("scripts", [True, False])
def test_enter_in_a_line_sends_nothing(log_in, scripts):
    page, posts = log_in(f"enter-{scripts}", "clerk", java_script_enabled=scripts), []
    page.goto(NEW)
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    field(page, "lines.0.item").fill("Bolt")
    field(page, "lines.0.item").press("Enter")
    expect(field(page, "lines.0.quantity" if scripts else "lines.0.item")).to_be_focused()
    press(page, "Submit")
    assert len(posts) == 1


def test_large_photos_outlast_refusals_which_leave_no_case(server, log_in):
    page, before = log_in("photographer", "clerk", **PHONE), select(server, "SELECT id FROM cases")
    blurred, sharp = (random.Random(seed).randbytes(7_900_000) for seed in (1, 2))
    page.goto("/inbox/new/expense")
    field(page, "amount").fill("12 USD")
    field(page, "receipt").set_input_files(upload("blurred.jpg", blurred))
    press(page, "Claim the expense")
    page.get_by_label("Keep blurred.jpg").uncheck()
    page.locator('[type="file"]').set_input_files(upload("sharp.jpg", sharp))
    press(page, "Claim the expense")
    expect(page.get_by_label("Keep sharp.jpg")).to_be_checked()
    assert select(server, "SELECT id FROM cases") == before
    field(page, "date").fill(f"{server.engine.clock():%Y-%m-%d}")
    field(page, "purpose").fill("Taxi")
    press(page, "Claim the expense")
    assert hashlib.sha256(sharp).hexdigest() in select(server, "SELECT sha256 FROM files")
    assert len(select(server, "SELECT id FROM cases")) == len(before) + 1


def test_another_sites_form_is_not_drawn_and_the_limit_holds(db):
    app = create_app(wishes, db=db)
    with closing(app.open()[0].store):
        ann = site.log_in(app, "ann")
        for origin, drawn in (("http://127.0.0.1", True), ("http://127.0.0.1:1", False)):
            reply = ann.post(NEW, data={"token": "Planted"}, headers={"Origin": origin})
            assert (reply.status_code, "Planted" in reply.text) == (403, drawn)
        assert ann.post(NEW, files={"photo": ("a.jpg", bytes(10 * 2**20 + 1))}).status_code == 413


def test_a_dropped_sheet_of_unknown_columns_is_read_once_they_are_picked(server, log_in):
    page = log_in("requester", "buyer", **PHONE)
    page.goto("/inbox/new/procurement")
    typed = {"title": "Picked", "department": "Works", "currency": "EUR", "need_by": "2099-01-01"}
    for name, value in typed.items():
        field(page, name).fill(value)
    expect(page.locator(".drop")).to_contain_text("A CSV or xlsx sheet is read")
    files = page.evaluate_handle(
        "text => { const held = new DataTransfer();"
        " held.items.add(new File([text], 'parts.csv')); return held; }",
        SHEET,
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": files})
    press(page, "Request the purchase")
    expect(page.get_by_role("alert")).to_contain_text("Pick below which is which")
    check_page(page)
    field(page, "columns.quantity").select_option("Wieviel")
    press(page, "Request the purchase")
    expect(field(page, "columns.quantity")).to_have_value("Wieviel")
    field(page, "columns.item").select_option("Ding")
    field(page, "columns.spec").select_option("Art")
    press(page, "Request the purchase")
    (case,) = select(server, "SELECT id FROM cases WHERE headline = 'Picked'")
    result = page.request.get(f"/api/cases/{case}").text()
    assert all(word in result for word in ("Nut M8", "brass", "100 piece"))


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_heading_of_a_template_is_read_as_its_column(server, log_in, language):
    page = log_in(f"reader-{language}", "buyer")
    page.goto(f"/inbox/new/procurement?lang={language}")
    with page.expect_download() as download:
        page.locator(".drop a").click()
    sheets = {
        "s01_requisition": Path(download.value.path()).read_bytes(),
        "s04_quotes": page.request.get("/inbox/templates/procurement/s04_quotes/file").body(),
    }
    for step, sheet in sheets.items():
        (headings,) = csv.reader([sheet.decode("utf-8-sig").replace(";", ",")])
        declared = server.engine.processes["procurement"].texts.upload(step, "file").columns
        assert [heading(each).field for each in headings] == list(declared)


def test_a_requisition_asks_for_a_price_only_on_the_route_that_needs_it(log_in):
    page = log_in("fitter", "warehouse")
    page.goto("/inbox/new/procurement")
    for name in ("vendor", "reorder_of", "lines.0.price", "lines.0.density", "ship_to"):
        expect(field(page, name)).to_be_hidden()
    page.get_by_role("button", name="Add a row").click()
    expect(field(page, "lines.1.price")).to_be_hidden()
    field(page, "route").select_option("direct")
    for name in ("vendor", "lines.0.price", "lines.1.price"):
        expect(field(page, name)).to_be_visible()
    page.get_by_text("More", exact=True).last.click()
    field(page, "ship_to").fill("Gate 2")
    page.reload()
    expect(field(page, "ship_to")).to_have_value("Gate 2")
    for name in ("ship_to", "lines.1.price"):
        expect(field(page, name)).to_be_visible()


@pytest.mark.parametrize("refused", [False, True])
def test_a_draft_does_not_empty_what_the_server_has_learnt_since(log_in, refused):
    page = log_in(f"drafter {refused}", "clerk")
    page.goto("/inbox/new/offers")
    field(page, "first").fill("twelve")
    field(page, "third").fill("")
    if refused:
        press(page, "Submit")
        field(page, "first").fill("twelve!")
    with patch.dict(KNOWN, second=7):
        page.goto("/inbox/new/offers")
    expect(field(page, "first")).to_have_value("twelve!" if refused else "twelve")
    expect(field(page, "second")).to_have_value("7")
    expect(field(page, "third")).to_have_value("")


def test_a_refusal_leaves_a_lists_blank_first_row(log_in):
    page = log_in("lister", "clerk")
    page.goto("/inbox/new/offers")
    press(page, "Submit")
    expect(page.get_by_role("alert")).to_contain_text("First: This field is required.")
    expect(field(page, "numbers.0")).to_be_visible()
