import json
from decimal import Decimal

import pytest
from typer.testing import CliRunner

from stepsign import Refused
from stepsign.cli import app
from stepsign.processes.procurement.importers.invoices.formats import read_invoice
from tests.paths import SHARED
from tests.processes.procurement.purchase import GO, quote

PUBLIC = SHARED / "data" / "invoices"
UBL = "urn:oasis:names:specification:ubl:schema:xsd:"


def ubl(total="20.00", amount="20.00", price="2.00", item="Bolt", root="Invoice", number="R-1"):
    quantity = "InvoicedQuantity" if root == "Invoice" else "CreditedQuantity"
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<{root} xmlns="{UBL}{root}-2" xmlns:a="{UBL}CommonAggregateComponents-2"
    xmlns:b="{UBL}CommonBasicComponents-2">
  <b:ID>{number}</b:ID><b:IssueDate>2024-01-15</b:IssueDate>
  <b:DocumentCurrencyCode>EUR</b:DocumentCurrencyCode>
  <a:AccountingSupplierParty><a:Party><a:PartyName><b:Name>Alpha</b:Name></a:PartyName></a:Party>
  </a:AccountingSupplierParty>
  <a:LegalMonetaryTotal><b:PayableAmount currencyID="EUR">{total}</b:PayableAmount>
  </a:LegalMonetaryTotal>
  <a:{root}Line><b:ID>7</b:ID><b:{quantity} unitCode="H87">10</b:{quantity}>
    <b:LineExtensionAmount currencyID="EUR">{amount}</b:LineExtensionAmount>
    <a:Item><b:Name>{item}</b:Name></a:Item>
    <a:Price><b:PriceAmount currencyID="EUR">{price}</b:PriceAmount></a:Price></a:{root}Line>
</{root}>""".encode()


CII = b"""<r:CrossIndustryInvoice xmlns="urn:any"
    xmlns:r="urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100">
  <r:ExchangedDocument><ID>G-1</ID><TypeCode>381</TypeCode>
    <IssueDateTime><DateTimeString format="102">20240115</DateTimeString></IssueDateTime>
  </r:ExchangedDocument>
  <r:SupplyChainTradeTransaction>
    <ApplicableHeaderTradeAgreement><SellerTradeParty><Name>Alpha</Name></SellerTradeParty>
    </ApplicableHeaderTradeAgreement>
    <ApplicableHeaderTradeSettlement><InvoiceCurrencyCode>EUR</InvoiceCurrencyCode>
      <SpecifiedTradeSettlementHeaderMonetarySummation><DuePayableAmount>5</DuePayableAmount>
      </SpecifiedTradeSettlementHeaderMonetarySummation>
    </ApplicableHeaderTradeSettlement>
  </r:SupplyChainTradeTransaction>
</r:CrossIndustryInvoice>"""


def exact(value):
    return None if value is None else Decimal(getattr(value, "amount", value))


@pytest.mark.shared("data/invoices")
def test_public_invoices_read_as_expected():
    expected = json.loads((PUBLIC / "expected.json").read_text("utf-8"))
    assert expected
    for name, want in expected.items():
        got = read_invoice((PUBLIC / name).read_bytes())
        assert (got.number, got.total.currency) == (want["id"], want["currency"])
        assert got.total.amount == Decimal(want["payable"])
        for key in ("syntax", "type_code", "order_reference"):
            assert getattr(got, key) == want[key]
        for key in ("line_total", "tax_exclusive", "tax_inclusive", "prepaid", "rounding"):
            assert exact(getattr(got, key)) == exact(want[key])
        for line, stated in zip(got.lines, want["lines"], strict=True):
            assert (line.id, line.unit_code) == (stated["id"], stated["unit_code"])
            assert line.amount.amount == Decimal(stated["net_amount"])
            for key in ("quantity", "price", "base_quantity"):
                assert getattr(line, key) == exact(stated[key])
        assert [(x.id, x.recomputed.amount) for x in got.lines if x.recomputed] == [
            (x["line"], Decimal(x["recomputed"])) for x in want["derived_line_mismatches"]
        ], name


def test_the_command_keeps_and_flags_a_wrong_amount(tmp_path):
    (tmp_path / "i.xml").write_bytes(ubl(amount="21"))
    done = CliRunner().invoke(app, ["procurement", "read-invoice", str(tmp_path / "i.xml")])
    got = json.loads(done.stdout)
    head = [got[key] for key in ("number", "date", "vendor", "total")]
    assert head == ["R-1", "2024-01-15", "Alpha", "20.00 EUR"]
    assert (got["lines"][0]["amount"], got["lines"][0]["recomputed"]) == ("21.00 EUR", "20.00 EUR")
    assert "states 21.00 EUR" in got["warnings"][0]


def test_byte_order_marks_and_line_ends_change_nothing():
    wide = ubl().decode().replace("UTF-8", "UTF-16").encode("utf-16")
    for saved in (b"\xef\xbb\xbf" + ubl().replace(b"\n", b"\r\n"), b"\n" + ubl(), wide):
        assert read_invoice(saved) == read_invoice(ubl())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ubl(item="&a;").replace(b"?>", b'?><!DOCTYPE x [<!ENTITY a "b">]>'), "DOCTYPE"),
        (ubl()[:300], "not XML"),
        (b"<Order/>", "no UBL or CII"),
        (ubl(total="20,00"), "'20,00'"),
        (ubl(total="1E999999"), "1234.50"),
        (ubl(total=""), "PayableAmount"),
        (ubl().replace(b'PayableAmount currencyID="EUR', b'PayableAmount currencyID="USD'), "USD"),
        (ubl(number="1</b:ID><b:ID>2"), "twice"),
    ],
    ids=range(8),
)
def test_a_bad_invoice_is_refused_with_its_cause(content, message):
    with pytest.raises(Refused, match=message):
        read_invoice(content)


@pytest.fixture
def due(office):
    return office.buy().quoted(quote("2 EUR/piece")).awarded().delivered("10 piece")


def attach(purchase, **files):
    files = {f"{name}.xml": content for name, content in files.items()}
    purchase.reply = purchase.office.agent.send(purchase.id, GO, files=files)
    assert not purchase.reply.errors
    return purchase


def test_an_attached_invoice_is_matched_and_paid(due):
    dear = due.refused(GO, files={"i.xml": ubl(price="3")})
    assert ("invoice.lines.0.price", "invoice_mismatch") in dear
    typed = due.refused(due.invoice("20 EUR", "R-1"), files={"i.xml": ubl(total="30")})
    assert typed == {("invoice", "invoice_mismatch")}
    paid = attach(due, invoice=ubl()).sign().result("s15_payment")
    assert (paid["payable"], paid["invoice"]["number"]) == ("20.00 EUR", "R-1")
    assert paid["invoice"]["lines"][0]["quantity"] == "10 piece"


def test_the_invoice_field_may_name_the_attached_file(due):
    answer = {**GO, "invoice": "i.xml"}
    due.reply = due.office.agent.send(due.id, answer, files={"i.xml": ubl()})
    assert due.sign().result("s15_payment")["invoice"]["number"] == "R-1"


def test_an_empty_line_may_follow_a_byte_order_mark():
    declared = b'<?xml version="1.0"?>' + ubl().split(b"?>")[-1]
    assert read_invoice(b"\xef\xbb\xbf\r\n" + declared) == read_invoice(ubl())


def test_a_line_that_names_no_ordered_item_is_not_guessed(due):
    assert "match no single order line" in attach(due, invoice=ubl(item="Screw")).warnings
    assert due.sign().result("s15_payment")["invoice"]["lines"] == []


@pytest.mark.parametrize(
    "note", [CII, ubl("5", root="CreditNote", number="G-1"), ubl("-5", number="G-1")], ids=range(3)
)
def test_an_attached_credit_note_reduces_the_payment(due, note):
    paid = attach(due, invoice=ubl(), note=note).sign().result("s15_payment")
    assert paid["payable"] == "15.00 EUR"


def test_an_attached_invoice_that_names_another_order_must_be_acknowledged(due):
    cited = b"</b:IssueDate><a:OrderReference><b:ID>PO-000099</b:ID></a:OrderReference>"
    assert "PO-000099" in attach(due, invoice=ubl().replace(b"</b:IssueDate>", cited)).warnings
    assert due.office.boss.sign(due.id).errors
    assert not due.office.boss.sign(due.id, acknowledge=["R-1"]).errors
