from datetime import timedelta

import pytest

from tests.processes.procurement.purchase import GO, line, quote, shortlist


def test_a_requisition_is_refused_with_all_its_faults(office):
    purchase = office.buy(line("0 piece"), line("5 kg", each="2 kg"))
    assert {(problem.field, problem.code) for problem in purchase.reply.errors} == {
        ("lines.0.quantity", "invalid"),
        ("lines.1.each", "unit_mismatch"),
    }


def test_cases_go_by_category_then_to_the_person_with_the_least_load(open_office):
    office = open_office(procurement={"categories": {"steel": "second", "ink": "nobody"}})
    for name in ("first", "second"):
        office.harness.person(name, "buyer")
    titles = ("Steel plate", "STEEL bar", "Ink", "Paper", "Pens", "Tape")
    assigned = [office.buy(title=title).send(GO).result("s02_assignment") for title in titles]
    assert [a["buyer"] for a in assigned] == ["second"] * 2 + ["first"] * 3 + ["second"]
    assert [a["number"] for a in assigned[:2]] == ["PR-000001", "PR-000002"]


def test_an_agent_takes_charge_where_no_person_is_a_buyer(office):
    assert office.buy().send(GO).result("s02_assignment")["buyer"] == "bot"


@pytest.mark.parametrize(
    "names",
    [
        ("Acme Steel", "ACME-steel Co., Ltd.", "Ａｃｍｅ　Ｓｔｅｅｌ"),
        ("範例鋼鐵", "範例 鋼鐵有限公司", "範例鋼鐵股份有限公司"),
    ],
)
def test_one_vendor_in_three_spellings_is_no_shortlist(office, names):
    assert office.buy().send(GO).refused(shortlist(*names)) == {
        ("vendors.1.name", "duplicate"),
        ("vendors.2.name", "duplicate"),
        ("vendors", "missing"),
    }


def test_a_sole_source_needs_a_reason(office):
    purchase = office.buy().send(GO)
    assert purchase.refused(shortlist("Alpha")) == {("vendors", "missing")}
    assert purchase.send(shortlist("Alpha", sole_source_reason="Patent")).reply.step == "s04_quotes"


def test_faulty_quotes_are_refused_all_at_once(office):
    purchase = office.buy(line("10 sheet"), line("1 piece")).shortlisted()
    yesterday = str(purchase.today - timedelta(days=1))
    quotes = [
        quote("5 EUR/sheet", "Delta"),
        quote("5.32 EUR/sheet", excerpt="Now 15.32 EUR/sheet", tax_included=True),
        quote("5 EUR/kg", "Beta", freight="-1 EUR", min_quantity="3 L"),
        quote("5 USD/sheet", "Gamma", valid_until=yesterday, tax_rate="130"),
        quote("6 EUR/sheet", " ALPHA"),
        quote("6 EUR/sheet", line=3),
    ]
    assert purchase.refused({"quotes": quotes}) == {
        ("quotes.0.vendor", "not_shortlisted"),
        ("quotes.1.excerpt", "no_evidence"),
        ("quotes.1.tax_rate", "missing"),
        ("quotes.2.price", "unit_mismatch"),
        ("quotes.2.freight", "invalid"),
        ("quotes.2.min_quantity", "unit_mismatch"),
        ("quotes.3.price", "no_rate"),
        ("quotes.3.valid_until", "invalid"),
        ("quotes.3.tax_rate", "invalid"),
        ("quotes.4.vendor", "duplicate"),
        ("quotes.5.line", "invalid"),
        ("quotes", "missing"),
    }


def test_a_vendor_with_no_price_is_chased_and_never_ranked(office):
    purchase = office.buy().shortlisted()
    bare = {"quotes": [{"vendor": "Beta", "line": 1}]}
    assert ("quotes.0.price", "missing") in purchase.refused(bare)
    purchase.requoted(quote("5 EUR/piece"))
    assert purchase.ranking == [("Alpha", "50.00 EUR")]
    chase = purchase.result("s06_chase")
    assert chase["missing"] == ["Beta", "Gamma"]
    assert chase["reminders"][1].startswith("To Gamma:")


def test_an_auditor_reads_quotes_with_plain_sql(office):
    office.buy().quoted(quote("5.32 EUR/piece", "alpha"))
    [row] = office.harness.sql(
        "SELECT vendor, price, price_currency, price_unit FROM procurement_s04_quotes_quotes"
    )
    assert [str(value) for value in row.values()] == ["Alpha", "5.32", "EUR", "piece"]


@pytest.mark.parametrize(
    "names",
    [
        ("Müller & Sohn GmbH", "Mueller und Sohn", "MULLER + SOHN"),
        ("範例鋼鐵股份有限公司", "範例鋼鐵(股)公司", "範例鋼鐵"),
        ("臺灣範例鋼鐵有限責任公司", "台湾范例钢铁有限责任公司", "台灣範例钢铁"),
    ],
)
def test_a_blocked_vendor_is_known_as_people_write_it(open_office, names):
    office = open_office(procurement={"vendors": [{"name": names[0], "blocked": True}]})
    refusal = office.buy().send(GO).refused(shortlist(*names))
    assert {(f"vendors.{index}.name", "blocked") for index in range(3)} <= refusal


def test_the_form_asks_for_quotes(office):
    assert office.buy().shortlisted().reply.open[0]["form"]["required"] == ["step", "quotes"]
