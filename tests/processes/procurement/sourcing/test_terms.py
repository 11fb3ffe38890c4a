from datetime import date

import pytest

from stepsign.processes.procurement.importers import extract_text, term_words
from stepsign.processes.procurement.importers.text_search import Passages
from stepsign.processes.procurement.sourcing.evidence.term_scope import Layout
from stepsign.values import Conventions, UnitPrice
from tests.processes.procurement.pages import publish
from tests.processes.procurement.purchase import GO, line

MEETING = {"attendees": ["Works"], "conclusion": "As requested"}
PAGE = "<h1>Alpha</h1><p>鋼板 每張 5,800元 未稅<p>運費 8,000元<p>報價有效期限：{until}"
HONEST = {"tax_rate": "5", "freight": "8000 TWD", "valid_until": "2099-01-31"}


def quoted(vendor, price, page, **terms):
    given = {"vendor": vendor, "line": 1, "price": f"{price.replace(',', '')} TWD/sheet"}
    return given | {"source": publish(page), "excerpt": f"每張 {price}元", **terms}


def alpha(page=PAGE, until="2099/1/31", **terms):
    return quoted("Alpha", "5,800", page.format(until=until), **HONEST | terms)


BETA = quoted("Beta", "6,000", "Beta 每張 6,000元 未稅，免運費", tax_rate="5")


def steel(office):
    return office.buy(line("50 sheet"), currency="TWD")


def award(purchase, vendor="Alpha"):
    return purchase.send({"awards": [{"line": 1, "vendor": vendor}]})


def passages(page):
    return Passages(
        extract_text.read(page.encode(), "text/html; charset=utf-8").text, Conventions()
    )


@pytest.mark.parametrize(
    ("words", "stated"),
    [
        ("運費: NT$8,000 未稅", {"freight": "8,000", "tax_included": "no"}),
        ("含13%增值税，包邮", {"tax_rate": "13", "tax_included": "yes", "freight": "0"}),
        ("不含运费，10吨起订", {"freight_extra": "yes", "min_quantity": "10"}),
        ("營業稅5%外加", {"tax_rate": "5", "tax_included": "no"}),
        ("有效期間 115/1/1 至 115/1/31", {"valid_until": "115/1/31"}),
        ("zzgl. 19 % MwSt.", {"tax_rate": "19", "tax_included": "no"}),
        ("inkl. MwSt., zzgl. 4,90 € Versand", {"tax_included": "yes", "freight": "4,90"}),
        ("Mindestbestellmenge: 100 Stück", {"min_quantity": "100"}),
        ("Angebot gültig bis 31.01.2026", {"valid_until": "31.01.2026"}),
        ("Shipping: EUR 20. MOQ 50 pcs", {"freight": "20", "min_quantity": "50"}),
        ("Valid until January 31, 2026", {"valid_until": "January 31, 2026"}),
        ("Valid for 30 days", {"valid_days": "30"}),
        ("Delivery: 14 days. Versand 2-3 Tage. Net 30. Net weight 5 kg", {}),
        ("運費另計", {"freight_extra": "yes"}),
        ("Minimum order 50 EUR. Valid from 2020-01-01. Delivery 2026-03-01", {}),
    ],
)
def test_terms_are_read_in_each_language(words, stated):
    assert {term: found[0].number for term, found in term_words.read(words).items()} == stated


@pytest.mark.parametrize(
    ("page", "freight"),
    [
        ("<p>Bolt 5 EUR/piece<p>Nut 3 EUR/piece, freight 50 EUR", None),
        ("<p>Bolt 5 EUR/piece. Nut 3 EUR/piece. Freight 50 EUR", None),
        ("<h2>Bolt</h2>5 EUR/piece<h2>Nut</h2><p>Freight 50 EUR<p>3 EUR/piece", None),
        ("<p>Bolt 5 EUR/piece<p>Freight 20 EUR<p>Nut 3 EUR/piece<p>Freight 50 EUR", "20"),
        ("<p>Bolt 5 EUR/piece<p>Nut 3 EUR/piece<p>Freight 50 EUR", "50"),
        ("<p>Bolt 5 EUR/piece<h2>Terms</h2><dt>Freight<dd>50 EUR", "50"),
        ("<tr><th>Item<th>Note<th>Price<th>Freight<tr><td>Bolt<td><td>5 EUR/piece<td>20", "20"),
        ("<tr><th>Price<th>Freight<tr><td>5 EUR/piece<td><tr><td>3 EUR/piece<td>50", None),
    ],
)
def test_a_term_belongs_to_the_goods_that_it_stands_with(page, freight):
    source = passages(page)
    [row] = source.rows("5 EUR/piece", UnitPrice.parse("5 EUR/piece"))
    found = Layout(source.lines).scope(row, "5").figures.get("freight")
    assert (found and found[0].number) == freight


@pytest.mark.parametrize(
    ("page", "price", "held"),
    [
        ("<del>5 EUR/piece</del> 6 EUR/piece", "5 EUR/piece", False),
        ("<b style='text-decoration: line-through'>5 EUR/piece</b>", "5 EUR/piece", False),
        ("<s>5 EUR/piece</s> 6 EUR/piece", "6 EUR/piece", True),
        ("每公噸 2萬5,900元", "25900 TWD/t", True),
        ("每公噸 2萬5,900元", "5900 TWD/t", False),
    ],
)
def test_a_price_holds_as_a_reader_takes_it(page, price, held):
    assert passages(page).holds(UnitPrice.parse(price)) is held


def test_an_honest_quote_draws_no_warning_and_its_origins_reach_the_award(office):
    purchase = award(steel(office).quoted(alpha(), BETA))
    assert purchase.warnings == ""
    [won] = purchase.sign().result("s09_award")["awards"]
    sourced = dict.fromkeys(("price", "tax_included", "freight", "valid_until"), "source")
    assert {k: v for k, v in won["origins"].items() if v} == sourced | {"tax_rate": "usual"}


@pytest.mark.parametrize(
    ("given", "winner", "told"),
    [
        (alpha(freight="20000 TWD"), "Beta", ["12600.00 TWD", "Alpha would win at 298000.00"]),
        (alpha("Alpha 每張 5,800元", freight="20000 TWD"), "Beta", ["agent's word", "21000.00"]),
        (alpha(freight=None), "Alpha", ["quote of Alpha leaves out. At stake: 8400.00 TWD"]),
        (alpha(tax_rate="50"), "Alpha", ["50' for Alpha is the agent's word", "149000.00 TWD"]),
        (alpha(tax_rate=None), "Alpha", ["Alpha has no tax rate. Tax on 298000.00 TWD"]),
        (alpha(tax_included=True), "Alpha", ["includes tax. At stake: 14500.00 TWD"]),
        (alpha(until="2020/1/31"), "Alpha", ["until 2020-01-31, which has", "Beta would win"]),
        (alpha(min_quantity="80 sheet"), "Beta", ["80 sheet' for Alpha", "182700.00 TWD"]),
    ],
)
def test_an_invented_or_missing_term_is_told_with_its_sum(office, given, winner, told):
    purchase = award(steel(office).quoted(given, BETA), winner)
    assert [words for words in told if words not in purchase.warnings] == []
    purchase.sign()


def test_a_rate_other_than_the_usual_one_is_flagged(open_office):
    office = open_office(procurement={"usual_tax_rate": "5"})
    assert award(steel(office).quoted(alpha(), BETA)).warnings == ""
    assert award(steel(office).quoted(alpha(tax_rate="50"), BETA)).warnings == (
        "Line 1: the tax rate of Alpha is 50%, not the usual 5%. At stake: 134100.00 TWD."
    )


def test_a_negotiated_price_needs_something_behind_it(office):
    offer = {"vendor": "Alpha", "line": 1, "price": "5700 TWD/sheet"}
    back = {"send_back": "s08_negotiation", "comment": "Show it"}
    rivals = offer | {"source": publish("Gamma 每張 5,700元")}
    purchase = award(steel(office).quoted(alpha(), BETA, offers=[rivals]))
    assert "of Alpha is the agent's word" in purchase.warnings
    assert "5250.00 TWD" in purchase.warnings
    purchase.send(back)
    files = {"mail.txt": "可降至每張 5,700元".encode()}
    answer = {"offers": [offer | {"attachment": "mail.txt"}]}
    office.agent.send(purchase.id, answer, files=files).accepted()
    assert award(purchase).warnings == ""
    assert purchase.sign().result("s09_award")["awards"][0]["origins"]["price"] == "source"


def test_a_person_answers_only_for_the_terms_that_they_change(office):
    person, given = office.harness.person("buyer", "buyer"), alpha("Alpha 每張 5,800元 未稅")
    purchase = steel(office).quoted(given, BETA)
    purchase.send({"send_back": "s04_quotes", "comment": "Check"})
    reply = person.send(purchase.id, {"quotes": [given | {"valid_until": "2098-01-01"}, BETA]})
    origins = reply.accepted().results["s04_quotes"]["quotes"][0]["origins"]
    assert (origins["freight"], origins["valid_until"]) == ("agent", "person")
    warnings = award(purchase.send(GO, GO, MEETING, {"offers": []})).warnings
    assert "Freight: 8000.00 TWD" in warnings and str(date(2098, 1, 1)) not in warnings


@pytest.mark.parametrize(("remark", "left_out"), [("", False), ("備註：最低訂購量 5 張", True)])
def test_a_sheet_states_its_terms_in_columns_and_remarks(office, remark, left_out):
    rows = [f"Alpha,{n},Bolt,,{5800 + n} TWD/sheet,5%,{n}00" for n in range(1, 9)]
    sheet = "\n".join(["廠商,項次,品名,規格,單價(含稅),稅率,運費", *rows, remark])
    purchase = office.buy(*[line("50 sheet")] * 8, currency="TWD").shortlisted()
    office.agent.send(purchase.id, {}, files={"quotes.csv": sheet.encode()}).accepted()
    awards = [{"line": n, "vendor": "Alpha"} for n in range(1, 9)]
    purchase.send(GO, GO, MEETING, {"offers": []}, {"awards": awards})
    assert purchase.warnings.count("At stake") == left_out
    assert ("Line 1, 2, 3, 4, 5 (+3): the source states" in purchase.warnings) == left_out


def test_freight_for_a_whole_order_may_stand_on_one_line(office):
    page = "<h1>Alpha</h1><p>甲 每張 5,800元<p>乙 每張 6,800元<p>運費 8,000元"
    first = quoted("Alpha", "5,800", page)
    second = quoted("Alpha", "6,800", page, line=2, freight="8000 TWD", source=first["source"])
    purchase = office.buy(line("5 sheet"), line("5 sheet"), currency="TWD").quoted(first, second)
    purchase.send({"awards": [{"line": n, "vendor": "Alpha"} for n in (1, 2)]})
    assert "At stake" not in purchase.warnings


def test_of_two_quotes_far_apart_neither_is_accused(office):
    outlier = quoted("Beta", "58,000", "Beta 每張 58,000元")
    assert award(steel(office).quoted(alpha(), outlier)).warnings == (
        "Line 1: the quotes are far apart, at 5800.00 TWD/sheet, 58000.00 TWD/sheet. "
        "Check their units."
    )


def test_a_line_that_is_free_of_charge_is_verified_and_accuses_nobody(office):
    gift = {"excerpt": "鋼板 免費", "free": True}
    purchase = steel(office).quoted(quoted("Alpha", "0", "<p>Alpha<p>鋼板 免費", **gift), BETA)
    assert purchase.result("s04_quotes")["quotes"][0]["evidence"] == "verified"
    [told] = award(purchase).reply.open[0]["warnings"]
    assert "ordered from Alpha free of charge" in told["text"]


def test_a_column_that_the_caller_names_is_in_the_source(office):
    purchase = steel(office).shortlisted()
    sheet = b"Vendor,Item,Rate,Haulage\nAlpha,Bolt,5800 TWD/sheet,800"
    answer = {"columns": {"price": "Rate", "freight": "Haulage"}}
    reply = office.agent.send(purchase.id, answer, files={"quotes.csv": sheet}).accepted()
    assert reply.results["s04_quotes"]["quotes"][0]["origins"]["freight"] == "source"


GROSS = {"tax_rate": "19", "tax_included": True}


@pytest.mark.parametrize(
    ("words", "terms", "told"),
    [
        ("zzgl. 250 € Fracht", {}, ["Freight: 250.00"]),
        ("plus €40 shipping", {}, ["Freight: 40.00"]),
        ("另加40歐元運費", {}, ["Freight: 40.00"]),
        ("zzgl. 250 € Versand. Angebot gültig bis 01.01.2020", {}, ["250.00", "2020-01-01"]),
        ("Preisbindung bis 01.01.2020", {}, ["2020-01-01"]),
        ("Prices firm until 1 January 2020", {}, ["2020-01-01"]),
        ("保价至2020年1月1日", {}, ["2020-01-01"]),
        (
            "zzgl. 19 % MwSt. und 12,90 € Versandkosten. Angebot gültig bis 31.03.2099",
            {"tax_rate": "19", "freight": "12.90 EUR", "valid_until": "2099-03-31"},
            [],
        ),
        ("Plus 20% VAT and €9 delivery.", {"tax_rate": "20", "freight": "9 EUR"}, []),
        ("inkl. 19% MwSt. Versandkostenfrei ab 50 €", GROSS, []),
        ("Ab 50 € versandkostenfrei. Preise inkl. gesetzl. 19% MwSt.", GROSS, []),
        ("Orders over €50 ship free. Prices incl. 19% VAT", GROSS, []),
        ("滿50歐元免運。含19%稅", GROSS, []),
    ],
)
def test_a_shops_sentences_warn_only_of_what_is_left_out(office, words, terms, told):
    page = publish(f"<h1>Alpha</h1><p>Bolt 58,00 € pro Stück<p>{words}")
    given = {"vendor": "Alpha", "line": 1, "price": "58 EUR/piece", "source": page, **terms}
    purchase = office.buy(line("50 piece")).quoted(given | {"excerpt": "58,00 € pro Stück"})
    warnings = award(purchase).warnings
    assert warnings.count("At stake") == len(told)
    assert all(words in warnings for words in told)


@pytest.mark.parametrize(
    ("words", "freight", "told"),
    [
        ("運費另計", None, True),
        ("Freight extra", None, True),
        ("inkl. MwSt., zzgl. Versand", None, True),
        ("運費另計", "800 TWD", False),
        ("免運費", None, False),
    ],
)
def test_freight_that_is_extra_without_a_sum_is_asked_for(office, words, freight, told):
    given = quoted("Alpha", "5,800", f"<p>Alpha 每張 5,800元<p>{words}", freight=freight)
    purchase = steel(office).shortlisted().send({"quotes": [given]})
    assert ("freight is extra, but the quote of Alpha" in str(purchase.reply)) is told
    warnings = award(purchase.send(GO, GO, MEETING, {"offers": []})).warnings
    assert ("freight is extra, but the quote of Alpha" in warnings) is told
