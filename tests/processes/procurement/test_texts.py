from stepsign.i18n.catalogue import catalogue
from stepsign.store.cases import POSITION
from tests.processes.procurement.pages import publish
from tests.processes.procurement.purchase import GO, quote


def test_a_chinese_server_searches_and_refuses_in_chinese(open_office):
    purchase = open_office(language="zh-TW").buy().shortlisted()
    assert purchase.reply.open[0]["search"]["query"] == "Bolt 報價 單價"
    reply = purchase.office.agent.send(purchase.id, {"quotes": [quote("5 EUR/piece", "Delta")]})
    assert "Delta 不在廠商名單上" in reply.errors[0].message


def test_a_file_is_refused_and_flagged_in_the_servers_language(open_office):
    office = open_office(language="zh-TW")
    purchase = office.buy().shortlisted()
    reply = office.agent.send(purchase.id, {}, files={"q.csv": "廠商,單價\nAlpha,5".encode()})
    assert reply.errors[0].message.startswith("q.csv: 第 2 列, 單價 (儲存格 B2): 請在儲存格")
    purchase.requoted(quote("2 EUR/piece")).awarded().delivered("10 piece")
    reply = office.agent.send(purchase.id, GO, files={"i.xml": b"<Order/>"})
    assert "不是 UBL 或 CII" in reply.errors[0].message


def test_what_goes_to_a_vendor_names_units_in_the_servers_language(open_office):
    purchase = open_office(language="zh-TW").buy().quoted(quote("2 EUR/piece")).awarded()
    assert "Bolt, 10 件" in purchase.result("s06_chase")["reminders"][0]
    assert "Bolt, 10 件" in purchase.result("s12_delivery_notice")["notices"][0]["notice"]


def test_the_reason_for_an_unverified_quote_is_in_the_readers_language(open_office):
    blocked = quote("2 EUR/piece", source=publish("", status=403))
    purchase = open_office(language="zh-TW").buy().quoted(blocked)
    purchase.send({"awards": [{"line": 1, "vendor": "Alpha"}]})
    assert purchase.result("s04_quotes")["quotes"][0]["evidence_reason"] in purchase.warnings
    (kept,) = purchase.office.harness.sql("SELECT position FROM cases")
    (award,) = POSITION.validate_json(kept["position"]).open.values()
    submission, english = award.proposal.submission, catalogue("en")
    shown = [english.show(each.text, submission.texts[each.text]) for each in submission.warnings]
    assert any("is unverified" in text and "403" in text for text in shown)
    assert all(text.isascii() for text in shown)
