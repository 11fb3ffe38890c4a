"""A register's list, a record's page, and changes that start from them."""

import re
from html import unescape
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from stepsign import Case, File, Input, Process, Register, Signer, create_app
from stepsign.web.board import registers
from tests.web.office import answer, case_of, decide, office_of, words
from tests.web.test_inbox import send


class Vendor(BaseModel):
    code: str
    name: str
    account: str | None = None
    licence: File | None = None


class Payee(BaseModel):
    code: str


def account_changed(case, vendor):
    before = case.record(vendors, vendor.code)
    return vendor.account != (before and before.account)


vendors = Register(
    "vendors", Vendor, key="code", role="buyer", signers=[Signer("finance", when=account_changed)]
)
payments = Process("payments")


@payments.compute("payee", prefill=lambda case: {"code": Input(register="vendors")})
def payee(case: Case, given: Payee) -> Payee:
    case.record(vendors, given.code)
    return given


NEW, LIST = "/inbox/new/vendors", "/ui/registers/vendors"
KEY = '鋼/../"A&1%'
STEEL = {"code": KEY, "name": "<b>Steel</b>"}


@pytest.fixture
def office(db):
    with office_of(create_app(vendors, payments, db=db)) as office:
        roles = {"buyer": ["buyer"], "finance": ["finance"], "stranger": []}
        yield SimpleNamespace(**{name: office.person(name, *held) for name, held in roles.items()})


def follow(browser, page, text):
    links = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', page.text, re.DOTALL)
    return browser.get(next(unescape(to) for to, label in links if text in unescape(label)))


def record_page(browser):
    return follow(browser, follow(browser, browser.get("/inbox"), "Registers"), KEY)


def test_a_record_is_changed_signed_read_and_retired(office):
    buyer, finance = office.buyer, office.finance
    answer(buyer, NEW, STEEL)
    form = follow(buyer, record_page(buyer), "Change")
    assert 'value="&lt;b&gt;Steel&lt;/b&gt;"' in form.text
    change = case_of(send(buyer, form, STEEL | {"account": "DE-1"}))
    difference = "Account Before: – After: DE-1"
    waiting = record_page(finance)
    assert difference in words(waiting) and "Waiting for Finance" in words(waiting)
    assert "/inbox/new" not in waiting.text
    signing = words(follow(finance, waiting, "Open in the inbox"))
    assert f"Changes from version 1 {difference} The whole record" in signing
    decide(finance, f"/inbox/{change}/record")

    payment = f"/ui/cases/{answer(buyer, '/inbox/new/payments', {'code': KEY})}"
    assert "Signed by finance" in words(follow(buyer, buyer.get(payment), "Version 2"))
    form = follow(buyer, record_page(buyer), "Retire")
    assert re.search(r'name="retired"[^>]* checked', form.text)
    case_of(send(buyer, form, STEEL | {"account": "DE-1", "retired": "true"}))
    assert f"{KEY} Retired <b>Steel</b> Version 3" in words(buyer.get(LIST))
    assert re.findall(r'id="version-(\d)"', record_page(buyer).text) == ["3", "2", "1"]


def test_a_form_replaces_only_the_version_that_it_started_from_and_keeps_its_files(office):
    buyer, blank = office.buyer, office.buyer.get(NEW)
    for _ in range(2):
        case_of(send(buyer, blank, STEEL, {"licence": ("licence.txt", b"Valid")}))
    assert "exists already" in send(buyer, buyer.get(NEW), STEEL).text
    first, second = (follow(buyer, record_page(buyer), "Change") for _ in range(2))
    case_of(send(buyer, first, STEEL | {"name": "Iron", "licence": "licence.txt"}))
    assert "has changed since" in send(buyer, second, STEEL).text
    assert follow(buyer, record_page(buyer), "licence.txt").content == b"Valid"


def test_the_list_is_paged_and_searched(office, monkeypatch):
    monkeypatch.setattr(registers, "PAGE_SIZE", 2)
    for code, name in ("V1", "Iron"), ("V2", "Zinc"), ("V3", "Tin"):
        answer(office.buyer, NEW, {"code": code, "name": name})
    first = office.finance.get(LIST)
    pages = [first, follow(office.finance, first, "Show more")]
    pages += [office.finance.get(LIST, params={"q": q}) for q in (" ｖ3", "zinc", "%")]
    found = [re.findall(r"V\d", words(page)) for page in pages]
    assert found == [["V1", "V2"], ["V3"], ["V3"], ["V2"], []]


def test_a_stranger_finds_no_record(office):
    answer(office.buyer, NEW, {"code": "V1", "name": "Iron"})
    stranger = office.stranger
    for address in LIST, f"{LIST}/record?key=V1", f"{NEW}?key=V1":
        assert (office.buyer.get(address).status_code, stranger.get(address).status_code) == (
            200,
            404,
        )
    payment = stranger.get(f"/ui/cases/{answer(stranger, '/inbox/new/payments', {'code': 'V1'})}")
    assert "Version 1" in words(payment) and "/ui/registers" not in payment.text


def test_a_form_suggests_the_records_in_use_to_those_who_may_read_them(office):
    answer(office.buyer, NEW, STEEL)
    answer(office.buyer, NEW, {"code": "T", "name": "Tin"})
    answer(office.buyer, f"{NEW}?key=T&retire=1", {"code": "T", "name": "Tin", "retired": "true"})

    def suggested(browser):
        found = re.findall(r'<option value="([^"]*)"', browser.get("/inbox/new/payments").text)
        return list(map(unescape, found))

    assert (suggested(office.buyer), suggested(office.stranger)) == (["<b>Steel</b>"], [])
