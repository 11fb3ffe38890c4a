from datetime import timedelta

import pytest
from pydantic import ValidationError

from benchmarks.large_order import buy
from stepsign.auth import accounts
from stepsign.processes.procurement.settings import Settings
from tests.processes.procurement.purchase import GO, line, quote, shortlist

TWO_QUOTES = (quote("5 EUR/piece"), quote("6 EUR/piece", "Beta"))
ALPHA = {"awards": [{"line": 1, "vendor": "Alpha"}]}
LADDER = [
    {"above": ["50 EUR", "60 USD"], "signers": ["manager", "director"]},
    {"above": ["500 EUR", "600 USD"], "signers": ["director", "director"]},
]
PLATE = {"dimensions": "4 x 8 ft x 6 mm", "density": "7850 kg/m3"}


def split(alpha, beta):
    shares = (("Alpha", alpha), ("Beta", beta))
    awards = [{"line": 1, "vendor": v, "quantity": f"{n} piece"} for v, n in shares if n]
    return {"awards": awards, "reason": "Two sources"}


def back(step):
    return {"send_back": step, "comment": "A change"}


def roles(purchase):
    return sorted(purchase.reply.open[0]["roles"])


def numbers(purchase):
    return [(order["number"], order["revision"]) for order in purchase.orders]


@pytest.mark.parametrize(
    ("currency", "offer", "signers"),
    [
        ("EUR", quote("5 EUR/piece"), ["manager"]),
        ("EUR", quote("5.001 EUR/piece"), ["director", "manager"]),
        ("EUR", quote("5 EUR/piece", tax_rate="19"), ["director", "manager"]),
        ("USD", quote("6 USD/piece"), ["manager"]),
        ("EUR", quote("51 EUR/piece"), ["director", "director"]),
        ("CHF", quote("1 CHF/piece"), ["director", "director"]),
    ],
)
def test_an_award_takes_the_tier_of_its_amount(open_office, currency, offer, signers):
    purchase = open_office(procurement={"award_tiers": LADDER}).buy(currency=currency)
    assert roles(purchase.quoted(offer).send(ALPHA)) == signers


def test_neither_a_split_nor_a_made_up_rate_dodges_a_tier(open_office):
    office = open_office(procurement={"award_tiers": LADDER})
    assert len(roles(office.buy().quoted(*TWO_QUOTES).send(split(5, 5)))) == 2
    rate = {"currency": "USD", "rate": "0.01", "source": "A blog"}
    purchase = office.buy().quoted(quote("100 USD/piece"), rates=[rate]).send(ALPHA)
    assert roles(purchase) == ["director", "director"]


def test_a_small_delivery_is_paid_at_the_tier_of_the_whole_award(open_office):
    tiers = [{"above": ["40 EUR"], "signers": ["finance", "director"]}]
    purchase = open_office(procurement={"payment_tiers": tiers}).buy().quoted(*TWO_QUOTES)
    assert roles(purchase.awarded().delivered("1 piece").send(GO)) == ["director", "finance"]


@pytest.mark.parametrize(
    "settings",
    [
        {"award_tiers": LADDER[::-1]},
        {"award_tiers": [LADDER[0], {"above": ["900 EUR"], "signers": ["director"]}]},
        {"payment_tiers": [{"above": ["1 EUR"], "signers": []}]},
        {"contract_above": ["1 EUR", "2 EUR"]},
        {"vendors": [{"name": "A", "tax_number": "DE 1"}, {"name": "B", "tax_number": "de1"}]},
    ],
)
def test_settings_that_contradict_themselves_are_refused(settings):
    with pytest.raises(ValidationError):
        Settings(**settings)


def test_the_register_makes_one_company_one_vendor(open_office):
    vendors = [
        {"name": "Alpha GmbH", "aliases": ["阿爾法"], "tax_number": "DE 123"},
        {"name": "Omega", "aliases": ["Last Letter"], "blocked": True},
    ]
    purchase = open_office(procurement={"vendors": vendors}).buy().send(GO)
    listed = shortlist("Alpha", "阿爾法有限公司", "de123", "LAST-LETTER Ltd.", "Beta")
    assert purchase.refused(listed) == {
        ("vendors.1.name", "duplicate"),
        ("vendors.2.name", "duplicate"),
        ("vendors.3.name", "blocked"),
    }
    purchase.send(shortlist("Alpha", "Beta", "Gamma")).requoted(*TWO_QUOTES)
    assert purchase.awarded({"line": 1, "vendor": "阿爾法"}).orders[0]["vendor"] == "Alpha"


def test_a_vendor_that_is_blocked_later_gets_no_award_and_no_payment(open_office, tmp_path):
    office = open_office(db=tmp_path / "shared.db")
    awarding = office.buy().quoted(*TWO_QUOTES)
    paying = office.buy().quoted(*TWO_QUOTES).awarded().delivered("10 piece")
    blocked = {"vendors": [{"name": "Alpha", "blocked": True}]}
    with type(office.harness)(
        office.harness._process, db=tmp_path / "shared.db", procurement=blocked
    ) as restarted:
        office.agent = restarted.agent("relief", "buyer")
        assert awarding.refused(ALPHA) == {("awards.0.vendor", "blocked")}
        awarding.send({"awards": [{"line": 1, "vendor": "Beta"}]})
        assert paying.refused(GO) == {("", "blocked")}


def test_an_amendment_is_a_signed_revision_and_a_dropped_order_is_cancelled(office):
    purchase = office.buy().quoted(*TWO_QUOTES).send(split(6, 4)).sign().send(GO)
    assert numbers(purchase.send(back("s10_order"), GO)) == [("PO-000001", 1), ("PO-000002", 1)]
    purchase.send(back("s09_award"), ALPHA)
    assert "revision 2. Line 1: Bolt, 6 piece, 5.00 EUR/piece → Bolt, 10 piece" in purchase.warnings
    assert "Total: 30.00 EUR → 50.00 EUR" in purchase.warnings
    assert "PO-000002 to Beta is cancelled" in purchase.warnings
    assert numbers(purchase.sign().send(GO)) == [("PO-000001", 2)]
    purchase.send(back("s09_award"), split(9, 1)).sign().send(GO)
    assert numbers(purchase) == [("PO-000001", 3), ("PO-000003", 1)]
    sql = "SELECT number FROM procurement_s10_order_cancelled WHERE NOT superseded"
    assert office.harness.sql(sql) == [{"number": "PO-000002"}]


def test_nothing_is_amended_below_what_was_received(office):
    purchase = office.buy().quoted(*TWO_QUOTES).awarded().delivered("6 piece")
    purchase.send(back("s09_award"))
    assert (
        purchase.refused(split(5, 5)) == purchase.refused(split(0, 10)) == {("awards", "invalid")}
    )
    assert numbers(purchase.send(split(6, 4)).sign().send(GO))[0] == ("PO-000001", 2)


@pytest.mark.parametrize(("limit", "compulsory"), [("50 EUR", 0), ("49 EUR", 1), ("999 USD", 1)])
def test_a_contract_is_compulsory_above_an_amount(open_office, limit, compulsory):
    office = open_office(procurement={"contract_above": [limit]})
    purchase = office.buy().quoted(*TWO_QUOTES).send(ALPHA).sign().send(GO)
    errors = office.agent.send(purchase.id, {"needed": False}).errors
    assert [problem.field for problem in errors] == ["needed"] * compulsory


def test_the_refusal_names_the_amount_that_needs_the_contract(open_office):
    office = open_office(procurement={"contract_above": ["9000 EUR"]})
    rates = [{"currency": "USD", "rate": "0.9", "source": "A bank"}]
    purchase = office.buy().quoted(quote("5 USD/piece"), rates=rates).send(ALPHA).sign().send(GO)
    assert "50.00 USD" in office.agent.send(purchase.id, {"needed": False}).errors[0].message


def test_a_signed_contract_is_not_dropped_unsigned(office):
    purchase = office.buy().quoted(*TWO_QUOTES).send(ALPHA).sign().send(GO)
    purchase.send({"needed": True, "terms": "Net 30"}).sign()
    assert "Net 30" in purchase.send(back("s11_contract"), {"needed": False}).warnings


def test_reminders_go_out_before_and_after_the_due_date(office):
    office.buy().quoted(*TWO_QUOTES).awarded()
    counts = []
    for days in (40, 3, 1, 3):
        office.harness.advance(timedelta(days))
        counts.append(len(office.harness.sql("SELECT 1 FROM ledger WHERE kind = 'reminded'")))
    assert counts == [0, 1, 1, 2]


def test_the_buyers_hear_of_a_due_date_too(open_office, monkeypatch):
    sent = []
    monkeypatch.setattr(
        "stepsign.engine.jobs.notifications._send", lambda *told: not sent.append(told)
    )
    urls = {role: [f"json://127.0.0.1/{role}"] for role in ("buyer", "warehouse", "finance")}
    office = open_office(notify=urls)
    office.buy().quoted(*TWO_QUOTES).awarded()
    office.harness.advance(timedelta(43))
    reminded = [url for url, title, _ in sent if title.startswith("Reminder")]
    assert sorted(reminded) == urls["buyer"] + urls["warehouse"]


@pytest.mark.parametrize(
    "plate",
    [
        PLATE,
        {"dimensions": "６ｍｍ×４×８呎", "density": "7.85 g/cm³"},
        {"dimensions": "1219,2*2438,4*6 MM", "density": "7850公斤/立方米"},
    ],
)
def test_a_sheet_is_weighed_from_its_dimensions(office, plate):
    purchase = office.buy(line("50 sheet", **plate), currency="CNY")
    assert purchase.result("s01_requisition")["lines"][0]["each"] == "140.023461888 kg"
    assert purchase.quoted(quote("5.32 CNY/kg")).ranking == [("Alpha", "37246.24 CNY")]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"density": None}, ("density", "missing")),
        ({"density": "7850"}, ("density", "invalid")),
        ({"density": "7.85 kg/m3"}, ("density", "invalid")),
        ({"dimensions": "4 x 8 ft"}, ("dimensions", "invalid")),
        ({"dimensions": "6 mm x 4 x 8"}, ("dimensions", "invalid")),
        ({"each": "14 kg"}, ("each", "invalid")),
        ({"quantity": "2 pack"}, ("quantity", "unit_mismatch")),
    ],
)
def test_a_mass_is_never_guessed(office, change, fault):
    [problem] = office.buy(line("50 sheet", **PLATE) | change).reply.errors
    assert (problem.field, problem.code) == (f"lines.0.{fault[0]}", fault[1])


def test_a_late_quote_is_added_and_one_taken_out_is_shown_to_the_signer(office):
    purchase = office.buy().quoted(*TWO_QUOTES).send(back("s04_quotes"))
    assert len(purchase.reply.open[0]["form_data"]["quotes"]) == 2
    purchase.requoted(TWO_QUOTES[1], quote("5.50 EUR/piece", "Gamma"))
    assert purchase.ranking == [("Gamma", "55.00 EUR"), ("Beta", "60.00 EUR")]
    purchase.send({"awards": [{"line": 1, "vendor": "Gamma"}]})
    assert "earlier quote of Alpha was taken out" in purchase.warnings


@pytest.mark.more
def test_an_order_of_500_lines_with_10_vendors():
    assert buy(500) == "1277500.00 EUR"


def test_a_successor_amends_the_order_of_a_requester_who_has_left(office):
    harness = office.harness
    harness.person("leaver", "buyer")
    office.agent = harness.agent("assistant", "buyer", acts_for="leaver")
    purchase = office.buy().quoted(*TWO_QUOTES).send(split(6, 4)).sign().send(GO)
    with harness._engine.store.writing() as connection:
        accounts.revoke(connection, "leaver", "person")
    office.agent = harness.person("heir", "buyer", "manager")
    assert purchase.refused(back("s01_requisition")) == {("step", "forbidden")}

    assert harness.person("root", "admin").hand_over("leaver", "heir") == {}
    purchase.send(back("s01_requisition"), purchase.requisition).quoted(*TWO_QUOTES).send(ALPHA)
    assert office.agent.sign(purchase.id).errors[0].code == "forbidden"
    assert numbers(purchase.sign().send(GO)) == [("PO-000001", 2)]
