"""The files that go out and the charts, as a caller gets them from the real routes."""

import os
import re
from datetime import datetime, timedelta
from decimal import Decimal
from html import unescape
from io import BytesIO
from pathlib import Path

import httpx
import pytest
from lxml import etree
from openpyxl import load_workbook
from pydantic import BaseModel
from pypdf import PdfReader

from stepsign import Chart, DefinitionError, Document, Process
from stepsign.app import routed
from stepsign.audit.verify import verify_case
from stepsign.http.base_url import MOUNT_PATH
from stepsign.processes.procurement import documents as outgoing
from stepsign.processes.procurement import procurement
from stepsign.processes.procurement.documents import fonts
from stepsign.processes.vendors import vendors
from stepsign.store.identity import accounts
from stepsign.testing import Harness
from stepsign.values import Money
from tests.paths import SHARED
from tests.processes.procurement.purchase import GO, line, quote
from tests.processes.procurement.sourcing.test_packs import steel as by_mass

SCHEMA = SHARED / "data/ubl-xsd/maindoc/UBL-Order-2.1.xsd"
FORMULA = '=HYPERLINK("x")<b>&amp;'
RATE = {"currency": "USD", "rate": "0.9", "source": "Central bank"}


def get(harness, url, name="boss"):
    routes = routed(harness._engine)

    async def app(scope, receive, send):
        await routes({**scope, MOUNT_PATH: ""}, receive, send)

    with harness._engine.store.writing() as db:
        token = accounts.issue(db, name, "bearer", harness.now)
    headers = {"authorization": f"Bearer {token}", "A2A-Version": "1.0"}
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")
    return harness._run(client.get(url, headers=headers))


def listed(purchase):
    return get(purchase.office.harness, f"/api/cases/{purchase.id}").json()["documents"]


def download(purchase, suffix):
    url = next(link["url"] for link in listed(purchase) if link["name"].endswith(suffix))
    return get(purchase.office.harness, url)


def pages(purchase):
    reader = PdfReader(BytesIO(download(purchase, ".pdf").content))
    return [page.extract_text() for page in reader.pages]


def charts(page):
    """By title, the label, the bar's length and the figure of each row."""
    row = r'<bdi>([^<]*)</bdi></th>.*?width="([\d.]+)%".*?<td>([^<]*)</td>'
    tables = re.findall(r"<caption><bdi>(.*?)</bdi></caption>(.*?)</table>", page.text, re.DOTALL)
    return {unescape(title): re.findall(row, rows, re.DOTALL) for title, rows in tables}


def steel(office):
    plate = line("50 sheet", item="熱軋鋼板", spec="SS400 6×1219×2438mm", each="140.02 kg")
    purchase = office.buy(plate, line("300 piece", item="螺栓"), currency="CNY", title="鋼板採購")
    return purchase.quoted(
        quote("5.15 CNY/kg", tax_rate="13", freight="800 CNY"),
        quote("5.60 CNY/kg", "Beta"),
        quote("45.20 CNY/100 piece", line=2, tax_rate="13", tax_included=True),
    ).awarded()


def awkward(office):
    """Text that means something to a format, and amounts that do not round evenly."""
    lines = [line("1 piece", item=FORMULA, spec="a\x0bb\x01") for _ in range(6)]
    quotes = [quote("1 EUR/piece", line=n, tax_rate="19", tax_included=True) for n in range(1, 7)]
    lines += [line("3 台斤"), line("2 sets")]
    quotes += [quote("7.77 USD/kg", line=7, freight="5 USD"), quote("10 EUR/set", line=8)]
    quotes += [quote("12 EUR/set", "Beta", line=8)]
    return office.buy(*lines).quoted(*quotes, rates=[RATE]).awarded()


@pytest.fixture
def chinese_font():
    if not any("wqy" in path and Path(path).exists() for path in fonts.USUAL):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Install fonts-wqy-microhei.")


def test_the_pdf_is_in_chinese_with_its_font_embedded(open_office, chinese_font):
    purchase = steel(open_office(language="zh-TW", procurement={"organisation": "範例鋼鐵"}))
    [text] = pages(purchase)
    for words in (
        "訂購單",
        "範例鋼鐵",
        "熱軋鋼板",
        "50 張",
        "5.15 CNY/kg",
        "boss",
        "41 781.92 CNY",
    ):
        assert words in text
    assert purchase.orders[0]["total"] == "41781.92 CNY"
    reply = download(purchase, ".pdf")
    assert b"/FontFile2" in reply.content
    assert reply.content == download(purchase, ".pdf").content
    assert reply.headers["content-type"] == "application/pdf"
    assert reply.headers["content-disposition"].startswith("attachment")


def test_with_no_fitting_font_the_error_says_what_to_do(open_office, monkeypatch, tmp_path):
    monkeypatch.setattr(fonts, "USUAL", fonts.USUAL[:1])
    reply = download(steel(open_office()), ".pdf")
    assert reply.status_code == 503
    assert re.search("鋼.*procurement.font", reply.json()["errors"][0]["message"])
    (tmp_path / "not.ttf").write_text("no font")
    reply = download(steel(open_office(procurement={"font": tmp_path / "not.ttf"})), ".pdf")
    assert "names no TrueType font" in reply.text


@pytest.mark.more
def test_500_lines_and_a_specification_longer_than_a_page_all_print(office):
    lines = [line("2 piece", item=f"Part-{n}.") for n in range(1, 501)]
    lines[3]["spec"] = "word\n" * 200 + "The end"
    quotes = [quote("1.50 EUR/piece", line=n) for n in range(1, 501)]
    purchase = office.buy(*lines).quoted(*quotes).awarded()
    printed = pages(purchase)
    assert re.findall(r"Part-(\d+)\.", "".join(printed)) == [str(n) for n in range(1, 501)]
    assert "The end" in "".join(printed)
    assert all("Unit price" in page for page in printed[:-1])
    assert len(charts(get(office.harness, f"/ui/cases/{purchase.id}"))) == 20


def test_text_stays_text_in_every_format(office):
    purchase = awkward(office)
    assert FORMULA in pages(purchase)[0]
    assert (
        etree.fromstring(download(purchase, ".xml").content).findtext(".//{*}Item/{*}Name")
        == FORMULA
    )
    book = load_workbook(BytesIO(download(purchase, ".xlsx").content))
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {(c.data_type, c.quotePrefix) for c in cells if c.value == FORMULA} == {("s", True)}
    assert all(cell.data_type != "f" for cell in cells)
    last = list(book["Ranking"])[-1]
    assert [cell.value for cell in last] == [8, "Bolt", None, "2 sets", "EUR", 20, 24]
    assert [cell.font.b for cell in last[-2:]] == [True, False]
    assert f"Line 1: {FORMULA}" in charts(get(office.harness, f"/ui/cases/{purchase.id}"))


@pytest.mark.parametrize("buy", [steel, awkward])
def test_the_ubl_order_adds_up(office, buy):
    purchase = buy(office)
    root = etree.fromstring(download(purchase, ".xml").content)

    def number(parent, name):
        return Decimal(parent.findtext(f".//{{*}}{name}") or 0)

    items = root.findall(".//{*}LineItem")
    net = sum(number(item, "LineExtensionAmount") for item in items)
    assert net == number(root, "TaxExclusiveAmount")
    assert net + number(root, "TaxAmount") == Money.parse(purchase.orders[0]["total"]).amount
    for item in items:
        goods = (
            number(item, "Quantity") * number(item, "PriceAmount") / number(item, "BaseQuantity")
        )
        assert abs(goods + number(item, "Amount") - number(item, "LineExtensionAmount")) < 0.015


@pytest.mark.parametrize("buy", [steel, awkward])
@pytest.mark.shared("data/ubl-xsd")
def test_the_ubl_order_fits_the_oasis_schema(office, buy):
    schema = etree.XMLSchema(etree.parse(SCHEMA))
    schema.assertValid(etree.fromstring(download(buy(office), ".xml").content))


OURS = {
    "organisation": "範例鋼鐵股份有限公司",
    "tax_number": "04595257",
    "address": "高雄市小港區範例路 1 號",
    "contact": "採購課 07-000-0000",
    "direct_limit": "500000 TWD",
}
THEIRS = {
    "code": "V001",
    "name": "範例機械有限公司",
    "tax_number": "10458575",
    "address": "台中市西屯區\n工業路 88 號",
    "country": "tw",
    "terms": "月結60天",
}


@pytest.fixture
def addressed(open_office):
    office = open_office(vendors, language="zh-TW", procurement=OURS)
    office.agent.open(THEIRS, process=vendors).accepted()
    machine = line("1 piece", item="折床", price="400000 TWD/piece", tax_rate=5)
    asked = {"route": "direct", "vendor": "V001", "currency": "TWD", "ship_to": "二廠 3 號倉庫"}
    return office.buy(machine, **asked).send(GO, GO | {"deposit": 30}).sign().send(GO)


def test_the_pdf_has_both_parties_and_the_terms(addressed, chinese_font):
    [text] = pages(addressed)
    stated = [OURS[name] for name in ("organisation", "tax_number", "address", "contact")]
    stated += ["10458575", "工業路 88 號", "二廠 3 號倉庫", "月結 60 天", "30%: 126 000.00 TWD"]
    assert [words for words in stated if words not in text] == []


@pytest.mark.shared("data/ubl-xsd")
def test_the_ubl_order_has_them_too(addressed):
    root = etree.fromstring(download(addressed, ".xml").content)
    etree.XMLSchema(etree.parse(SCHEMA)).assertValid(root)

    def texts(path):
        return [each.text for each in root.findall(".//{*}" + path.replace("/", "//{*}"))]

    assert texts("CompanyID") == ["04595257", "10458575"]
    assert texts("SellerSupplierParty/Line") == ["台中市西屯區", "工業路 88 號"]
    assert texts("Delivery/Line") == ["二廠 3 號倉庫"]
    assert texts("PaymentTerms/Note") == ["月結 60 天", "交貨前預付 30%"]
    assert texts("PaymentTerms/Amount") + texts("Contact/Name") == ["126000.00", OURS["contact"]]


def test_another_delivery_address_makes_a_revision(addressed):
    back = {"send_back": "s01_requisition", "comment": "改送一廠"}
    addressed.send(back, addressed.requisition | {"ship_to": "一廠"}, GO, GO | {"deposit": 30})
    assert "二廠 3 號倉庫 → 一廠" in addressed.warnings
    assert addressed.sign().send(GO).orders[0]["revision"] == 2


def test_without_the_extra_only_ubl_is_offered(office, monkeypatch):
    monkeypatch.setattr(outgoing, "_installed", lambda library: False)
    assert [link["media_type"] for link in listed(steel(office))] == ["application/xml"]


def test_the_bids_are_charted_on_the_board_and_for_the_signer(office):
    purchase = office.buy().quoted(quote("5 EUR/piece"), quote("4 EUR/piece", "Beta"))
    purchase.send({"awards": [{"line": 1, "vendor": "Beta"}]})
    bars = [("Beta", "80.0", "40.00 EUR"), ("Alpha", "100.0", "50.00 EUR")]
    for url in (f"/ui/cases/{purchase.id}", f"/inbox/{purchase.id}/s09_award"):
        assert charts(get(office.harness, url)) == {"Line 1: Bolt": bars}


@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_the_report_is_exact_and_keeps_currencies_apart(open_office, db):
    office = open_office(db=db, timezone="Asia/Taipei")
    harness = office.harness
    assert not charts(get(harness, "/ui/reports/procurement"))
    # Already February in Taipei.
    harness.advance(datetime.fromisoformat("2099-01-28T17:00Z") - harness.now)
    purchases = []
    for first, final in (("0.15 EUR", "0.10 EUR"), ("0.20 EUR", "0.20 EUR"), ("9 USD", "7 USD")):
        offer = {"vendor": "Alpha", "line": 1, "price": f"{final}/piece"}
        purchase = office.buy(line("1 piece"), currency=final[-3:])
        purchases.append(purchase.quoted(quote(f"{first}/piece"), offers=[offer]).awarded())
    harness.advance(timedelta(days=3))
    for purchase in purchases:
        purchase.delivered("1 piece").pay()
        purchase.send(GO)
    found = charts(get(harness, "/ui/reports/procurement"))
    assert {title: [(bar[0], bar[2]) for bar in bars] for title, bars in found.items()} == {
        "Spend by vendor, with tax (EUR)": [("Alpha", "0.30 EUR")],
        "Spend by month, with tax (EUR)": [("2099-02", "0.30 EUR")],
        "Savings by month (EUR)": [("2099-02", "0.05 EUR")],
        "Spend by vendor, with tax (USD)": [("Alpha", "7.00 USD")],
        "Spend by month, with tax (USD)": [("2099-02", "7.00 USD")],
        "Savings by month (USD)": [("2099-02", "2.00 USD")],
        "Cycle time (median days)": [
            ("Requisition to order", "0.0"),
            ("Order to completion", "3.0"),
            ("Requisition to completion", "3.0"),
        ],
    }
    harness.person("requester")
    assert "/ui/reports/procurement" in get(harness, "/ui/overview").text
    assert "/ui/reports/" not in get(harness, "/ui/overview", "requester").text
    assert get(harness, "/ui/reports/procurement", "requester").status_code == 404


class Note(BaseModel):
    text: str


def test_a_document_is_listed_for_the_standing_result_and_made_on_download():
    made = []

    def documents(case):
        def render():
            made.append(case[note].text)
            return case[note].text.encode()

        return [Document("備忘 1/2?.txt", "text/plain", render)]

    mixed = [("a", Money.parse("5 EUR")), ("b", Money.parse("900 JPY")), ("c", -2), ("d", 4)]
    memo = Process("memo")
    memo.ask("start", Note)
    with memo.repeat(until=lambda case: False):
        note = memo.ask("note", Note, documents=documents, charts=lambda case: [Chart("M", mixed)])
    with Harness(memo) as harness:
        boss = harness.person("boss")
        case = boss.open({"text": "go"}).case_id
        for text in ("first", "second"):
            boss.send(case, {"text": text})
        task = f"/agents/memo/rest/tasks/{case}"
        artifacts = get(harness, task).json()["artifacts"]
        assert [len(artifact["parts"]) for artifact in artifacts] == [1, 1, 2]
        file = artifacts[-1]["parts"][1]
        assert (file["filename"], file["mediaType"]) == ("備忘 1/2?.txt", "text/plain")
        board = get(harness, f"/ui/cases/{case}")
        assert f'href="{file["url"].removeprefix("http://127.0.0.1")}"' in board.text
        assert [bar[1] for bar in charts(board)["M"]] == ["100.0", "100.0", "50.0", "100.0"]
        assert made == []
        assert get(harness, file["url"]).text == "second"
        for missing in ("note/other.txt", "start/x", "nowhere/x"):
            assert get(harness, f"/api/cases/{case}/documents/{missing}").status_code == 404
        boss.send(case, {"send_back": "start", "comment": "Again"})
        assert all(len(a["parts"]) == 1 for a in get(harness, task).json()["artifacts"])
        assert get(harness, file["url"]).status_code == 404


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: Process("p").ask("s", Note, documents=[]),
        lambda: Process("p").ask("s", Note, keep_documents=True),
        lambda: Process("p").ask("s", Note, charts=[]),
        lambda: Process("p").report(lambda db: []),
        lambda: Document("a.txt", "text/plain", b"bytes"),
    ],
)
def test_mistakes_in_declaring_them_are_named(mistake):
    with pytest.raises(DefinitionError):
        mistake()


def test_the_pdf_counts_the_sheets_of_a_line_by_mass(office):
    reply = download(by_mass(office).awarded(), ".pdf")
    text = PdfReader(BytesIO(reply.content)).pages[0].extract_text()
    assert "22 sheet" in text
    assert "3080 kg" in text.replace(",", "")


def amend(purchase, price):
    purchase.send({"send_back": "s08_negotiation", "comment": "A better price"})
    return purchase.send({"offers": [{"vendor": "Alpha", "line": 1, "price": price}]}).awarded()


@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_each_revision_stays_as_it_was_issued(open_office, db):
    office = open_office(db=db, procurement={"organisation": "Old Name"})
    purchase = office.buy().quoted(quote("5 EUR/piece")).awarded()
    first = {link["url"]: get(office.harness, link["url"]).content for link in listed(purchase)[1:]}
    amend(purchase, "4 EUR/piece")
    second = [link["url"] for link in listed(purchase)[1:]]  # which no one downloads yet
    assert [url.rpartition("-")[2] for url in (*first, *second)] == [
        *("r1.pdf", "r1.xml", "r2.pdf", "r2.xml")
    ]
    office.agent.cancel(purchase.id, "Not needed").accepted()

    with Harness(procurement, db=db, language="de", procurement={"organisation": "New"}) as later:
        record = get(later, f"/api/cases/{purchase.id}").json()
        assert record["documents"] == []
        assert [link["url"] for link in record["earlier_documents"]] == [*first, *second]
        assert {url: get(later, url).content for url in first} == first
        text = PdfReader(BytesIO(get(later, second[0]).content)).pages[0].extract_text()
        assert re.search(r"(?s)Purchase order.*Old Name.*40\.00 EUR", text)
        page = get(later, f"/ui/cases/{purchase.id}").text
        assert all(url.removeprefix("http://127.0.0.1") in page for url in (*first, *second))


def test_an_order_with_no_copy_is_made_from_the_case_as_it_stood(office):
    purchase = office.buy().quoted(quote("5 EUR/piece")).awarded()
    first = office.agent.documents(purchase.id, "s10_order")
    office.harness.advance(timedelta(days=2))
    amend(purchase, "4 EUR/piece")
    both = office.agent.documents(purchase.id, "s10_order", earlier=True)
    with office.harness._engine.store.writing() as connection:
        connection.exec_driver_sql("DELETE FROM documents")
    assert office.agent.documents(purchase.id, "s10_order", earlier=True) == both | first
    assert len(both) == 4


def test_verification_finds_an_altered_copy(office):
    purchase, store = (
        office.buy().quoted(quote("5 EUR/piece")).awarded(),
        office.harness._engine.store,
    )
    with store.writing() as connection:
        connection.exec_driver_sql("UPDATE documents SET content = x'00' WHERE name LIKE '%.pdf'")
    assert verify_case(store, purchase.id)[1] == [
        "documents: the content of PO-000001-r1.pdf is altered"
    ]


@pytest.mark.parametrize(
    ("item", "printed"),
    [
        ("Bolt 🔩 <M8>", "Bolt [U+1F529] <M8>"),
        ("螺栓 👍🏽 𡘙", "螺栓 [U+1F44D][U+1F3FD] [U+21619]"),
        ("螺栓 ✓ Łódź", "螺栓 ✓ Łódź"),
        ("Bolt 😀", "Bolt [U+1F600]"),
    ],
)
def test_a_character_that_the_font_lacks_does_not_cost_the_pdf(office, chinese_font, item, printed):
    purchase = office.buy(line("1 piece", item=item)).quoted(quote("5 EUR/piece")).awarded()
    assert printed in pages(purchase)[0]
