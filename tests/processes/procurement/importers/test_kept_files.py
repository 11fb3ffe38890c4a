"""Invoices and quotes keep their files through a send-back, for an agent and in the inbox."""

import base64
from html.parser import HTMLParser

import pytest
from starlette.testclient import TestClient

from stepsign import create_app
from stepsign.auth import sessions
from stepsign.processes.procurement import procurement
from stepsign.protocols.mcp.tools import _ANSWER, _Typed
from stepsign.store.identity import accounts
from tests.processes.procurement.importers.test_invoices import ubl
from tests.processes.procurement.pages import LOOPBACK
from tests.processes.procurement.purchase import GO, line, quote
from tests.processes.procurement.sourcing.test_evidence import PNG

ANOTHER_ORDER = b"<a:OrderReference><b:ID>PO-9</b:ID></a:OrderReference><a:AccountingSupplierParty>"
INVOICE = ubl().replace(b"<a:AccountingSupplierParty>", ANOTHER_ORDER)


class Form(HTMLParser):
    """What a browser would send for the first form of a page."""

    def __init__(self, page):
        super().__init__()
        self.url, self.data, self._area, self._templates = page.url, {}, None, 0
        self.feed(page.text.partition("<main>")[2].partition("</form>")[0])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self._templates += tag == "template"
        if self._templates:
            return
        if tag in ("textarea", "select"):
            self._area = given["name"] if tag == "textarea" else None
            self._name = given["name"]
        elif tag == "option" and "selected" in given:
            self.data[self._name] = [given["value"]]
        elif tag == "input" and (given["type"] != "checkbox" or "checked" in given):
            self.data.setdefault(given["name"], []).append(given.get("value", ""))

    def handle_data(self, text):
        if self._area:
            self.data[self._area] = [text.strip()]

    def handle_endtag(self, tag):
        self._templates -= tag == "template"
        self._area = None


@pytest.fixture
def office(open_office, tmp_path):
    office = open_office(db=str(tmp_path / "office.db"))
    app = create_app(procurement, db=str(tmp_path / "office.db"), allow_hosts=[LOOPBACK])
    engine, _ = app.open()
    office.harness.person("clerk", "buyer")
    browser = office.browser = TestClient(app, base_url="http://127.0.0.1")
    with engine.store.writing() as connection:
        token = accounts.issue(connection, "clerk", "session", engine.clock())
    browser.cookies[sessions._cookie_name(browser.build_request("GET", "/"))] = token
    yield office
    engine.store.close()


def post(purchase, page, typed=(), files=()):
    form = Form(page)
    return purchase.office.browser.post(form.url, data=form.data | dict(typed), files=list(files))


def page_of(purchase, step):
    return purchase.office.browser.get(f"/inbox/{purchase.id}/{step}")


def proposal(purchase):
    return purchase.office.boss.get(purchase.id).open[0]


def sent_back(office, invoice, price="2.00 EUR", **terms):
    purchase = office.buy().quoted(quote(f"{price}/piece", **terms)).awarded().delivered("10 piece")
    office.agent.send(purchase.id, GO, files={"invoice.xml": invoice}).accepted()
    first = proposal(purchase)
    return purchase, first, office.boss.sign(purchase.id, "send_back").open[0]["form_data"]


def test_a_kept_invoice_asks_for_its_acknowledgement_again(office):
    purchase, first, form_data = sent_back(office, INVOICE)
    assert any(warning["acknowledge"] for warning in first["warnings"])
    purchase.send(form_data | GO)
    assert proposal(purchase)["warnings"] == first["warnings"]


def test_figures_that_are_copied_without_their_file_are_not_signed_unseen(office):
    purchase, _, form_data = sent_back(office, INVOICE)
    purchase.send(GO | {"invoice": form_data["invoice"]})
    assert "had the file invoice.xml" in purchase.warnings


@pytest.mark.parametrize(("field", "name"), [("file", "credit.xml"), ("files", "invoice.xml")])
def test_a_credit_note_is_uploaded_beside_a_kept_invoice(office, field, name):
    invoice = ubl(total="535.50", amount="450.00", price="45.00")
    credit = ubl(total="7.14", amount="6.00", price="0.60", root="CreditNote", number="G-1")
    purchase, _, _ = sent_back(office, invoice, "45.00 EUR", tax_rate="19")
    page = page_of(purchase, "s15_payment")
    assert "Keep invoice.xml" in page.text
    assert post(purchase, page, files=[(field, (name, credit))]).status_code == 200
    waiting = proposal(purchase)
    assert waiting["answer"]["invoice"]["total"] == "535.50 EUR"
    assert [note["total"] for note in waiting["answer"]["credit_notes"]] == ["7.14 EUR"]
    assert len(waiting["files"]) == 2


@pytest.mark.parametrize("field", ["file", "files"])
def test_a_refused_invoice_stays_beside_the_credit_note_that_mends_it(office, field):
    agreed = quote("45.00 EUR/piece", tax_rate="19")
    purchase = office.buy().quoted(agreed).awarded().delivered("10 piece")
    invoice = ubl(total="542.64", amount="456.00", price="45.60")
    credit = ubl(total="7.14", amount="6.00", price="0.60", root="CreditNote", number="G-1")
    page = post(purchase, page_of(purchase, "s15_payment"), files=[(field, ("i.xml", invoice))])
    assert page.status_code == 422
    assert post(purchase, page, files=[(field, ("c.xml", credit))]).status_code == 200
    assert proposal(purchase)["proposal"]["payable"] == "535.50 EUR"


def test_a_kept_invoice_goes_when_its_tick_is_taken_away(office):
    purchase, _, _ = sent_back(office, INVOICE)
    corrected = [("files", ("invoice.xml", ubl()))]
    post(purchase, page_of(purchase, "s15_payment"), {"files": []}, corrected)
    waiting = proposal(purchase)
    assert [file["size"] for file in waiting["files"]] == [len(ubl())]
    assert any("had the file invoice.xml" in warning["text"] for warning in waiting["warnings"])


def test_each_vendor_keeps_its_image_through_a_refusal_and_a_send_back(office):
    purchase = office.buy(line("10 piece")).shortlisted()

    def row(number, vendor, price):
        values = {"vendor": vendor, "line": "1", "price": price, "source": "Fax", "excerpt": price}
        return {f"quotes.{number}.{name}": value for name, value in values.items()}

    def photo(number):
        return [(f"quotes.{number}.attachment", ("image.jpg", PNG + bytes(number)))]

    page = page_of(purchase, "s04_quotes")
    page = post(purchase, page, row(0, "Alpha", "two"), photo(0))
    assert page.status_code == 422
    typed = row(0, "Alpha", "2 EUR/piece") | row(1, "Beta", "3 EUR/piece")
    assert post(purchase, page, typed, photo(1)).status_code == 200
    purchase.send({"send_back": "s04_quotes", "comment": "A late quote"})
    page = post(purchase, page_of(purchase, "s04_quotes"), row(2, "Gamma", "four"), photo(2))
    assert page.status_code == 422
    assert post(purchase, page, row(2, "Gamma", "4 EUR/piece")).status_code == 200
    quotes = office.agent.get(purchase.id).results["s04_quotes"]["quotes"]
    assert [each["attachment"]["size"] - len(PNG) for each in quotes] == [0, 1, 2]
    assert len({each["attachment"]["name"] for each in quotes}) == 3


def test_sheets_of_one_name_are_all_read_and_stay_beside_a_later_one(office):
    purchase = office.buy().shortlisted()

    def upload(typed, *rows):
        sheets = [("file", ("q.csv", f"Vendor,Line,Price\n{row}\n".encode())) for row in rows]
        post(purchase, page_of(purchase, "s04_quotes"), typed, sheets)
        quotes = office.agent.get(purchase.id).results["s04_quotes"]["quotes"]
        return sorted((each["vendor"], each["price"]) for each in quotes)

    both = upload({"unit": "piece"}, "Alpha,1,2 EUR", "Beta,1,3 EUR")
    assert both == [("Alpha", "2.00 EUR/piece"), ("Beta", "3.00 EUR/piece")]
    purchase.send({"send_back": "s04_quotes", "comment": "A new price"})
    assert upload({}, "Beta,1,1 EUR") == [both[0], ("Beta", "1.00 EUR/piece")]


def test_the_payment_tool_takes_attachments_and_kept_names_as_files(office):
    setup = office.harness._engine.processes["procurement"]
    tool = _Typed(setup, setup.steps["s15_payment"], _ANSWER, repeated=True)
    attached = {"name": "credit.xml", "base64": base64.b64encode(ubl()).decode()}
    arguments = tool.arguments(GO | {"files": ["invoice.xml", attached]})
    assert (arguments["files"], arguments["answer"]["files"]) == ([attached], ["invoice.xml"])
