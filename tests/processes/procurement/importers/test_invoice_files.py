"""What step 15 takes from an e-invoice's terms, and from any other file."""

import json
from io import BytesIO

import pytest
from pypdf import PdfWriter
from reportlab.pdfgen.canvas import Canvas

from stepsign import Refused
from stepsign.processes.procurement.importers.invoices.formats import read_invoice
from stepsign.processes.procurement.importers.invoices.printed_figures import PrintedFigures
from stepsign.values import Money
from tests.processes.procurement.importers.test_invoices import CII, PUBLIC, ubl
from tests.processes.procurement.purchase import GO, quote

HYBRIDS = PUBLIC.parent / "hybrid-pdfs"
QR = "AB1122334411301151234" + "00000014" * 2 + "0000000012345675" + "x" * 22 + "=="


def tag(path, value, prefix=""):
    for name in reversed(path.split("/")):
        value = f"<{prefix}{name}>{value}</{prefix}{name}>"
    return value


def ubl_with(*head, sums="", line="", **figures):
    xml = ubl(**figures).decode().replace("</b:IssueDate>", "</b:IssueDate>" + "".join(head))
    xml = xml.replace("<b:PayableAmount", sums + "<b:PayableAmount")
    return xml.replace("<a:Item>", line + "<a:Item>").encode()


def cii_with(*settlement, sums="", head=""):
    xml = CII.decode().replace("381", "380").replace("<Due", sums + "<Due")
    xml = xml.replace("<r:ExchangedDocument>", head + "<r:ExchangedDocument>")
    return xml.replace("<InvoiceCurrency", "".join(settlement) + "<InvoiceCurrency").encode()


def allowance(amount, charge="false"):
    return tag("AllowanceCharge", tag("ChargeIndicator", charge) + tag("Amount", amount))


def means(*codes):
    return "".join(tag("PaymentMeans/PaymentMeansCode", code) for code in codes)


def pdf(words="", embedded=()):
    page, saved = BytesIO(), BytesIO()
    canvas = Canvas(page, invariant=True)
    canvas.drawString(50, 700, words)
    canvas.save()
    writer = PdfWriter(clone_from=page)
    for name, content in dict(embedded).items():
        writer.add_attachment(name, content)
    writer.write(saved)
    return saved.getvalue()


def hybrid(xml, words="Invoice R-1, 20,00 EUR"):
    return pdf(words, {"earlier.xml": ubl(number="R-0"), "factur-x.xml": xml})


@pytest.fixture
def due(office):
    return office.buy().quoted(quote("2 EUR/piece")).awarded().delivered("10 piece")


def send(purchase, files, answer=GO):
    purchase.reply = purchase.office.agent.send(purchase.id, answer, files=files)
    assert not purchase.reply.errors
    return purchase


def paid(purchase):
    return purchase.sign().result("s15_payment")


UBL_TERMS = ubl_with(
    tag("PayeeParty/PartyName/Name", "Factor"),
    tag("PaymentMeans", tag("PaymentID", "RF18") + tag("PayeeFinancialAccount/ID", "DE02")),
    means("58"),
    tag("BillingReference/InvoiceDocumentReference/ID", "R-0"),
)
CII_TERMS = cii_with(
    tag("PayeeTradeParty/Name", "Factor"),
    tag("PaymentReference", "RF18"),
    tag(
        "SpecifiedTradeSettlementPaymentMeans",
        tag("TypeCode", "58") + tag("PayeePartyCreditorFinancialAccount/IBANID", "DE02"),
    ),
    tag("InvoiceReferencedDocument/IssuerAssignedID", "R-0"),
)


@pytest.mark.parametrize("xml", [UBL_TERMS, CII_TERMS], ids=["ubl", "cii"])
def test_who_is_paid_and_how_is_read_however_it_is_wrapped(xml):
    got = read_invoice(xml)
    assert (got.payee, got.accounts, got.paid_by) == ("Factor", ["DE02"], "transfer")
    assert (got.payment_reference, got.corrects) == ("RF18", ["R-0"])
    envelope = tag("StandardBusinessDocument", "<Header/>" + xml.decode().split("?>")[-1])
    assert read_invoice(envelope.encode()) == read_invoice(hybrid(xml)) == got


@pytest.mark.parametrize(
    ("head", "paid_by"),
    [
        (means("59"), "direct_debit"),
        (means("30", "49"), "direct_debit"),
        (means("1") + tag("PaymentMeans/PaymentMandate/ID", "M-1"), "direct_debit"),
        (means("54"), "card"),
        (means("48", "30"), "transfer"),
        (means("31"), "transfer"),
        (means("10"), "cash"),
        (means("97"), "offset"),
        (means("1"), None),
    ],
    ids=range(9),
)
def test_payment_means(head, paid_by):
    got = read_invoice(ubl_with(head))
    assert (got.paid_by, got.warnings) == (paid_by, [])


@pytest.mark.parametrize(
    ("xml", "words"),
    [
        (ubl_with(means("68")), "not paid already"),
        (ubl_with(sums=tag("TaxInclusiveAmount", 20) + tag("PrepaidAmount", 5)), "give 15.00"),
        (
            ubl_with(
                allowance(2), sums=tag("LineExtensionAmount", 20) + tag("TaxExclusiveAmount", 20)
            ),
            "give 18.00",
        ),
    ],
    ids=range(3),
)
def test_a_doubtful_invoice_warns(xml, words):
    [warning] = read_invoice(xml).warnings
    assert words in warning


def test_tax_in_a_second_currency_is_left_aside():
    taxes = '<TaxTotalAmount currencyID="SEK">9</TaxTotalAmount>' + tag("TaxTotalAmount", 1)
    got = read_invoice(cii_with(sums=taxes + tag("TaxBasisTotalAmount", 4)))
    assert (str(got.tax), got.warnings) == ("1.00 EUR", [])


def test_the_minimum_profile_has_no_lines_and_implies_its_prepayment():
    profile = "ExchangedDocumentContext/GuidelineSpecifiedDocumentContextParameter/ID"
    sums = tag("LineTotalAmount", 20) + tag("GrandTotalAmount", 20)
    got = read_invoice(cii_with(sums=sums, head=tag(profile, "urn:factur-x.eu:1p0:minimum")))
    assert (str(got.prepaid), got.warnings) == ("15.00 EUR", [])


@pytest.mark.parametrize("encoding", ["Big5", "GBK"])
def test_the_declared_encoding_is_read(encoding):
    xml = ubl(item="螺栓").decode().replace("UTF-8", encoding).encode(encoding)
    assert read_invoice(xml).lines[0].item == "螺栓"
    with pytest.raises(Refused, match="encoding"):
        read_invoice(xml.replace(encoding.encode(), b"UTF-8"))


@pytest.mark.shared("data/hybrid-pdfs")
def test_public_hybrid_pdfs_read_as_expected():
    for name, want in json.loads((HYBRIDS / "expected.json").read_text("utf-8")).items():
        got = read_invoice((HYBRIDS / name).read_bytes())
        assert (got.number, str(got.date)) == (want["number"], want["date"])
        assert str(got.total) == f"{want['total']} {want['currency']}"
        assert (len(got.lines), got.warnings) == (want["lines"], [])


def test_an_invoice_is_known_by_its_content_and_counts_once(due):
    note = ubl("-5", root="CreditNote", number="G-1")
    files = {"a.txt": ubl(), "scan": hybrid(ubl()), "g.xml": note, "g.pdf": hybrid(note, "5.00")}
    assert not send(due, files).warnings
    assert paid(due)["payable"] == "15.00 EUR"


@pytest.mark.parametrize("embedded", [True, False])
def test_a_credit_note_in_two_forms_is_no_missing_invoice(due, embedded):
    note = ubl("-5", root="CreditNote", number="G-1")
    copy = hybrid(note, "5.00") if embedded else pdf("Credit note G-1, total 5.00 EUR")
    send(due, {"g.xml": note, "g.pdf": copy})
    assert paid(due)["payable"] == "15.00 EUR"


def test_two_invoices_or_two_payees_are_ambiguous(due):
    ours = ubl_with(tag("PayeeParty/PartyName/Name", "Other"))
    for other in (ubl(number="R-2"), hybrid(UBL_TERMS)):
        assert due.refused(GO, files={"a.xml": ours, "b": other}) == {("file", "ambiguous")}


def test_a_hybrid_pdf_whose_page_shows_another_total_warns(due):
    assert "do not show" in send(due, {"i.pdf": hybrid(ubl(), "R-1 12,00 EUR")}).warnings


def test_a_discount_on_the_whole_invoice_is_matched_in_the_total(due):
    assert "5.00 EUR off" in send(due, {"i": ubl_with(allowance(5), price=2.5, amount=25)}).warnings
    assert paid(due)["payable"] == "20.00 EUR"


def test_a_lines_discount_and_charge_reach_the_form(due):
    xml = ubl_with(line=allowance(6) + allowance(1, "true"), price="2.50")
    [line] = paid(send(due, {"i.xml": xml}))["invoice"]["lines"]
    assert [line[key] for key in ("amount", "discount", "charge")] == [
        *("25.00 EUR", "6.00 EUR", "1.00 EUR")
    ]


def test_a_typed_copy_neither_doubles_a_paper_nor_drops_its_terms(due):
    xml = ubl_with(tag("PaymentMeans/PaymentID", "RF18"), item="Screw")
    files = {"i.xml": xml, "g.xml": ubl("5", root="CreditNote", number="G-1")}
    note = {"number": "G 1", "date": "2024-01-15", "total": "-5 EUR"}
    answer = due.invoice("20 EUR", "R-1") | {"credit_notes": [note]}
    answer["invoice"]["payment_reference"] = "mine"
    assert "no single order line" in send(due, files, answer).warnings
    got = paid(due)
    assert (got["payable"], got["invoice"]["payment_reference"]) == ("15.00 EUR", "RF18")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (pdf("Other Vendor Ltd, R-12, EUR 120.00"), "does not show the number R-1"),
        (pdf("R-1 EUR 20,000"), "does not show the total 20.00 EUR"),
        (pdf(), "could not be read"),
        (pdf("R-1 20.00")[:200], "could not be read"),
        (b"\xff\xd8\xff\0photo", "could not be read"),
        (b"<Order/>", "could not be read"),
        (ubl()[:300], "not XML"),
    ],
    ids=range(7),
)
def test_any_other_file_is_kept_beside_typed_figures_and_the_signer_is_told(due, content, words):
    assert words in send(due, {"i.xml": content}, due.invoice("20 EUR", "R-1")).warnings
    assert paid(due)["payable"] == "20.00 EUR"


def test_a_pdf_that_shows_the_typed_figures_draws_no_warning(due):
    assert not send(due, {"i": pdf("Nr. R 1: 20,- EUR")}, due.invoice("20 EUR", "R-1")).warnings


def test_a_faulty_credit_note_is_not_passed_over(due):
    files = {"i.xml": ubl(), "g.xml": CII[:200]}
    assert due.refused(GO, files=files) == {("file", "invalid")}


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        *(
            (w, True)
            for w in ("NT$121,800元", "121.800,00", "121 800", "１２１，８００", "121800.")
        ),
        *((w, False) for w in ("1,121,800", "121,800.50", "121,800,000", "121.80", "9121800")),
    ],
)
def test_a_total_is_found_as_people_print_it(words, shown):
    assert PrintedFigures(words).has_amount(Money.parse("121800 TWD")) == shown


@pytest.mark.parametrize(
    ("answer", "files"),
    [(GO, {"qr.txt": QR.encode()}), (GO | {"invoice": QR}, {}), (QR, {})],
    ids=["file", "field", "text"],
)
def test_the_text_of_a_qr_code_is_an_invoice(office, answer, files):
    due = office.buy(currency="TWD").quoted(quote("2 TWD/piece")).awarded().delivered("10 piece")
    assert paid(send(due, files, answer))["invoice"]["number"] == "AB11223344"


def sent_back(purchase):
    """The values that the form holds after the signer returns it."""
    purchase.office.boss.sign(purchase.id, "send_back", comment="Look again").accepted()
    return purchase.office.agent.get(purchase.id).open[0]["form_data"]


def test_kept_files_are_read_again_beside_a_new_one(due):
    xml = ubl_with(tag("OrderReference/ID", "PO-99"), tag("PaymentMeans/PaymentID", "RF18"))
    send(due, {"i.pdf": hybrid(xml), "g.xml": ubl("5", root="CreditNote", number="G-1")})
    form = sent_back(due)
    del form["invoice"]["payment_reference"]
    send(due, {"g.xml": ubl("2", root="CreditNote", number="G-2")}, form)
    assert "PO-99" in due.warnings
    assert due.office.boss.sign(due.id).errors
    got = due.sign(acknowledge=["R-1"]).result("s15_payment")
    assert (got["payable"], got["invoice"]["payment_reference"]) == ("13.00 EUR", "RF18")


def test_an_agent_cannot_drop_a_prepayment_from_the_form(due):
    form = sent_back(send(due, {"i.xml": ubl_with(sums=tag("PrepaidAmount", 6), total="14")}))
    del form["invoice"]["prepaid"]
    assert due.office.boss.sign(send(due, {}, form).id).errors
    got = due.sign(acknowledge=["R-1"]).result("s15_payment")
    assert (got["instruction"]["amount"], got["invoice"]["prepaid"]) == ("14.00 EUR", "6.00 EUR")


def test_a_stated_rounding_is_paid(due):
    xml = ubl_with(sums=tag("PayableRoundingAmount", "-0.38"), total="19.62")
    assert paid(send(due, {"i.xml": xml}))["payable"] == "19.62 EUR"


def test_a_direct_debit_gets_no_instruction(due):
    assert paid(send(due, {"i.xml": ubl_with(means("59"))}))["instruction"] is None


def test_another_buyer_and_delivery_note_are_read(due):
    buyer = tag("AccountingCustomerParty/Party/PartyName/Name", "Others Ltd")
    xml = ubl_with(buyer, tag("DespatchDocumentReference/ID", "LS-9"))
    assert read_invoice(xml).buyer == "Others Ltd"
    assert "LS-9" in send(due, {"i.xml": xml}).warnings
