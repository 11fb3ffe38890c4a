import hashlib
import sys
import threading
from io import BytesIO

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from stepsign.engine.isolation import pool
from stepsign.processes.procurement.importers import extract_text
from stepsign.processes.procurement.importers.text_search import Passages
from stepsign.processes.procurement.sourcing.evidence import fetch
from stepsign.values import Conventions, UnitPrice
from tests.processes.procurement.pages import publish, visits
from tests.processes.procurement.purchase import GO, line, quote

PRICE = "5.32 EUR/piece"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(20)
TO_ALPHA = {"awards": [{"line": 1, "vendor": "Alpha"}]}
MEETING = {"attendees": ["Works"], "conclusion": "As requested"}


def pdf(text):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, stream, saved = PdfWriter(), StreamObject(), BytesIO()
    page = writer.add_blank_page(300, 100)
    font = names(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    stream.set_data(f"BT /F 12 Tf 10 50 Td ({text}) Tj ET".encode())
    page.update(names(Resources=names(Font=names(F=font))))
    page.replace_contents(stream)
    writer.write(saved)
    return saved.getvalue()


def submit(purchase, *quotes, files=None):
    purchase.reply = purchase.office.agent.send(purchase.id, {"quotes": list(quotes)}, files=files)
    assert not purchase.reply.errors
    return purchase.result("s04_quotes")["quotes"]


def states(page, excerpt, price, content_type="text/html"):
    content = extract_text.read(page.encode() if isinstance(page, str) else page, content_type)
    return Passages(content.text, Conventions()).states(excerpt, UnitPrice.parse(price))


@pytest.mark.parametrize(
    "page",
    [
        "<p>單價 5.32 CNY/kg</p>",
        "<p>單價<b>5</b>.<i>32</i>&nbsp;cny&#47;KG",
        "<p>單價\n  ５．３２　ＣＮＹ／ｋｇ</p>",
        "<table><tr><td>單價<td>5.32<td>CNY/kg</table>",
        "<ul><li hidden>old<li>單\u200b價 5.32 CNY/kg</ul>",
        "<p hidden><b>old<p></b>單價 5.32 CNY/kg",
        "<table><tr><td><s>6</s><td hidden><span>old<td>單價 5.32 CNY/kg</table>",
        pytest.param("<div>" * 5_000 + "單價 5.32 CNY/kg", id="deep"),
        '<meta charset="big5"><p>單價 5.32 CNY/kg'.encode("big5"),
        "<meta charset=gb2312>單價 5.32 CNY/kg".encode("gbk"),
        "單價 5.32 CNY/kg".encode("utf-16"),
    ],
)
def test_a_page_is_read_as_a_reader_sees_it(page):
    assert states(page, "單價 5.32 CNY/kg", "5.32 CNY/kg")


@pytest.mark.parametrize(
    ("page", "excerpt"),
    [
        ("15.32 CNY/kg", "5.32 CNY/kg"),
        ("<b>1</b>5.32 CNY/kg", "5.32 CNY/kg"),
        ("Plate 5.329 CNY/kg", "Plate 5.32"),
        ("Plate 5.32 USD/kg", "Plate 5.32"),
        ("<td>Plate<td>5.32<td>USD/kg", "Plate 5.32"),
        ("Plate 5.32 CNY/100 kg", "Plate 5.32 CNY"),
        ("<p>15.32 CNY/kg plate<p>5.32 CNY/kg scrap", "5.32 CNY/kg plate"),
        ("<script>5.32 CNY/kg</script><style>5.32 CNY/kg</style>", "5.32 CNY/kg"),
        ("<!-- 5.32 CNY/kg --><div style='display: none'><p>5.32 CNY/kg</div>", "5.32 CNY/kg"),
        ("<p><s>Was<p>5.32 CNY/kg", "5.32 CNY/kg"),
        ("<div hidden/>5.32 CNY/kg", "5.32 CNY/kg"),
        pytest.param("15.32 CNY/kg " * 20_000, "5.32 CNY/kg", id="long"),
    ],
)
def test_a_price_must_stand_whole_and_visible_where_the_excerpt_is(page, excerpt):
    assert not states(page, excerpt, "5.32 CNY/kg")


def test_a_page_names_a_vendor_however_it_spells_it():
    page = Passages("Welcome to Eisen Mueller und Sohn", Conventions())
    assert page.names("Eisen-Müller & Sohn GmbH")
    assert not page.names("Eisen Meier")


def test_numbers_in_neighbouring_cells_stay_apart():
    assert states("<td>100</td><td>250 CNY/kg</td>", "250 CNY/kg", "250 CNY/kg")


@pytest.mark.parametrize(
    ("table", "price", "stated"),
    [
        ("<th>價格(元/噸)<th>產地<tr><td>鋼板<td>3850<td>天津", "3850 CNY/t", True),
        ("<th>價格(元/噸)<th>產地<tr><td>鋼板<td>3850<td>天津", "3850 CNY/kg", False),
        ("<th>Price (USD)<th>Mill<tr><td>鋼板<td>3850<td>North", "3850 CNY/t", False),
        ("<th>Price/Unit<th>Unit<tr><td>鋼板<td>3850<td>t", "3850 CNY/t", True),
        ("<th>Price/Unit<th>Unit<tr><td>鋼板<td>3850<td>t", "3850 CNY/kg", False),
        ("<th>單價<th>運費(元/噸)<tr><td>鋼板<td>3850<td>40", "3850 CNY/sheet", True),
    ],
)
def test_a_cell_is_read_with_its_heading_and_its_unit(table, price, stated):
    assert states(f"<table><tr><th>品名{table}</table>", "| 鋼板 | 3850 |", price) is stated


def test_a_page_is_fetched_once_and_kept_with_its_hash_and_time(office):
    page = f"<h1>ALPHA Ltd</h1><p>Our price: {PRICE}<p>Our price: 6 EUR/piece"
    url = publish(page)
    purchase = office.buy(line("1 piece"), line("2 piece")).shortlisted()
    quotes = quote(PRICE, source=url), quote("6 EUR/piece", line=2, source=f"{url}#nuts")
    assert purchase.refused({"quotes": [quotes[0]]}) == {("quotes", "missing")}
    assert visits[url] == 0
    first, second = submit(purchase, *quotes)
    assert visits[url] == 1
    assert first["evidence"] == second["evidence"] == "verified"
    assert first["fetched_at"] and first["names_vendor"] and not first["price_in_url"]
    [kept] = office.harness.sql("SELECT sha256, content FROM files")
    assert kept["content"] == page.encode()
    assert kept["sha256"] == first["page"]["sha256"] == hashlib.sha256(page.encode()).hexdigest()


def test_sources_that_prove_nothing_are_refused(office):
    purchase = office.buy().shortlisted()
    sources = {
        publish("Our price: 9 EUR/piece"): "excerpt",
        publish(f"Our price: {PRICE}", status=404): "source",
        publish("", status=410): "source",
        publish(PNG, "image/png"): "source",
        "By telephone": "source",
        "http://": "source",
        "https://vendor.invalid/prices": "source",
    }
    for source, field in sources.items():
        answer = {"quotes": [quote(PRICE, source=source)]}
        assert purchase.refused(answer) == {(f"quotes.0.{field}", "no_evidence")}
    assert purchase.refused({"quotes": [quote(PRICE, evidence="verified")]})
    assert not office.harness.sql("SELECT sha256 FROM files")


@pytest.mark.parametrize("status", [401, 403, 429, 503])
def test_an_unverified_quote_wins_only_if_acknowledged_by_name(office, status):
    purchase = office.buy().quoted(quote(PRICE, source=publish("", status=status)))
    [taken] = purchase.result("s04_quotes")["quotes"]
    assert taken["evidence"] == "unverified" and str(status) in taken["evidence_reason"]
    purchase.send(TO_ALPHA)
    assert [problem.field for problem in office.boss.sign(purchase.id).errors] == ["acknowledge"]
    assert office.boss.sign(purchase.id, acknowledge=["Alpha"]).step == "s10_order"


def test_an_unverified_quote_that_loses_needs_no_acknowledgement(office):
    rival = quote("6 EUR/piece", "Beta", source=publish("", status=403))
    assert office.buy().quoted(quote(PRICE), rival).awarded().orders


def test_a_blocked_address_is_unverified_or_by_a_setting_refused(open_office):
    given = quote(PRICE)
    [taken] = submit(open_office(allow_hosts=[]).buy().shortlisted(), given)
    assert taken["evidence"] == "unverified" and "not a public address" in taken["evidence_reason"]
    strict = open_office(allow_hosts=[], procurement={"refuse_unverified": True})
    refusal = strict.buy().shortlisted().refused({"quotes": [given]})
    assert refusal == {("quotes.0.source", "no_evidence")}
    assert visits[given["source"]] == 0


def test_a_site_that_never_replies_does_not_hold_up_the_others(open_office):
    held = threading.Event()
    purchase = open_office(procurement={"evidence_seconds": 2}).buy().shortlisted()
    taken = submit(purchase, quote(PRICE), quote(PRICE, "Beta", source=publish("", held=held)))
    held.set()
    assert [each["evidence"] for each in taken] == ["verified", "unverified"]


@pytest.mark.parametrize(
    ("name", "content", "terms"),
    [
        ("shot.png", PNG, {"attachment": "shot.png"}),
        ("shot.png", PNG, {}),
        ("offer.txt", b"Alpha offers bolts at EUR 5,32 per piece", {}),
        ("offer.pdf", pdf(f"Alpha: {PRICE}"), {"source": "offer.pdf"}),
    ],
    ids=["named", "lone", "text", "pdf"],
)
def test_an_attachment_counts_and_still_does_after_going_back(office, name, content, terms):
    purchase, given = office.buy().shortlisted(), quote(PRICE, **{"source": "E-mail"} | terms)
    for files in ({name: content}, None, None):
        [taken] = submit(purchase, given, files=files)
        assert (taken["evidence"], taken["attachment"]["name"]) == ("document", name)
        purchase.send(GO, GO, MEETING, {"offers": []}, TO_ALPHA)
        assert f"rests on the attachment {name}" in purchase.warnings
        purchase.send({"send_back": "s04_quotes", "comment": "A late quote"})


def test_attachments_that_prove_nothing_are_refused(office):
    purchase = office.buy().shortlisted()
    files = {
        "shot.png": PRICE.encode(),
        "offer.txt": f"1{PRICE}".encode(),
        "empty.txt": b"",
        "offer.pdf": pdf("9 EUR/piece"),
        "blank.pdf": pdf(""),
        "broken.pdf": b"%PDF-1.7 " + PRICE.encode(),
        "offer.bin": bytes(50),
    }
    for name, content in files.items():
        answer = {"quotes": [quote(PRICE, source="E-mail", attachment=name)]}
        refusal = purchase.refused(answer, files={name: content})
        assert refusal == {("quotes.0.attachment", "no_evidence")}
    two = [quote(PRICE, vendor, source="E-mail") for vendor in ("Alpha", "Beta")]
    assert len(purchase.refused({"quotes": two}, files={"shot.png": PNG})) == 2


def test_a_pdf_is_read_only_with_the_extra(monkeypatch):
    offer = pdf(PRICE)
    assert states(offer, PRICE, PRICE, "application/pdf")
    monkeypatch.setitem(sys.modules, "pypdf", None)
    assert extract_text.read(offer, "application/pdf").kind == "picture"


def test_doubtful_sources_and_prices_are_flagged_and_need_no_acknowledgement(office):
    echo = publish(f"No results for Our price: {PRICE}") + "?q=Our+price%3A+5.32+EUR%2Fpiece"
    quotes = (
        quote(PRICE, source=echo),
        quote("66 EUR/dozen", "Beta"),
        quote("50 EUR/pc", "Gamma"),
    )
    prices = {"Alpha": "2 EUR/piece", "Beta": "6 EUR/piece"}
    offers = [{"vendor": vendor, "line": 1, "price": price} for vendor, price in prices.items()]
    purchase = office.buy().quoted(*quotes, offers=offers).send(TO_ALPHA)
    for flag in (
        "A source for Alpha does not name it",
        "URL for Alpha holds the price",
        "Gamma at 50.00 EUR/piece is far from the other quotes",
        "of Alpha is implausibly far below",
        "of Beta is above its quote",
        "2.00 EUR/piece of Alpha is the agent's word",
    ):
        assert flag in purchase.warnings
    assert len(purchase.reply.open[0]["warnings"]) == 6
    purchase.sign()


@pytest.mark.parametrize(
    ("excerpt", "terms", "flag"),
    [
        ("Since 5.32", {}, "a number with no currency"),
        (f"含13%增值稅 {PRICE}", {"tax_rate": "13"}, "whether the price includes tax"),
        (PRICE, {"tax_rate": "90", "tax_included": True}, "whether the price includes tax"),
        (f"{PRICE} inkl. 19 % MwSt.", {"tax_rate": "19", "tax_included": True}, None),
        (f"{PRICE} 不含增值税", {"tax_rate": "13"}, None),
    ],
)
def test_an_excerpt_that_does_not_bear_out_the_terms_is_flagged(office, excerpt, terms, flag):
    doubtful = quote(PRICE, source=publish(f"Alpha {excerpt}"), excerpt=excerpt, **terms)
    warnings = office.buy().quoted(doubtful).send(TO_ALPHA).warnings
    assert flag in warnings if flag else warnings == "Line 1 has only one valid quote."


def test_an_unverified_rival_is_flagged(office):
    rival = quote("6 EUR/piece", "Beta", source=publish("", status=403))
    purchase = office.buy().quoted(quote(PRICE), rival).send(TO_ALPHA)
    assert purchase.warnings == "A rival quote, of Beta, is unverified."
    purchase.sign()


def test_a_price_far_from_past_orders_of_the_item_is_flagged(office):
    def warnings(price, **goods):
        return office.buy(line("9 piece", **goods)).quoted(quote(price)).send(TO_ALPHA).warnings

    office.buy().quoted(quote("60 EUR/dozen")).awarded()
    assert "past orders, at 60.00 EUR/dozen" in warnings("9 EUR/piece", item="BOLT")
    assert "past orders" not in warnings(PRICE)
    assert "past orders" not in warnings("9 EUR/piece", spec="Titanium")


@pytest.mark.more
def test_a_page_that_takes_too_long_to_read_is_unverified(office, monkeypatch):
    monkeypatch.setattr(fetch, "PAGE_SECONDS", 0.5)
    endless = publish(f"<p>Our price: {PRICE}" + "<div>" * 1_500_000)
    quotes = quote(PRICE, source=endless), quote(PRICE, "Beta")
    slow, honest = submit(office.buy().shortlisted(), *quotes)
    assert (slow["evidence"], honest["evidence"]) == ("unverified", "verified")
    assert "more than 0.5 s" in slow["evidence_reason"]


@pytest.mark.more
def test_a_child_that_is_slow_to_start_costs_no_page_its_turn(office, monkeypatch, tmp_path):
    monkeypatch.setattr(fetch, "READING_SECONDS", 1)
    (tmp_path / "sitecustomize.py").write_text("import time; time.sleep(1)")
    monkeypatch.syspath_prepend(tmp_path)
    pool._pool.close()
    taken = submit(office.buy().shortlisted(), quote(PRICE), quote(PRICE, "Beta"))
    assert [each["evidence"] for each in taken] == ["verified", "verified"]
