"""Whole orders, from the files that vendors really send."""

import io
from datetime import UTC, datetime

import pytest
from openpyxl import Workbook
from pypdf import PdfWriter
from reportlab.pdfgen.canvas import Canvas

from tests.processes.procurement.purchase import GO, shortlist
from tests.processes.procurement.tax_invoices import allowance, fapiao, item, mig, qr, row, tags

START = datetime(2026, 1, 15, 4, tzinfo=UTC)
PLATE = {
    "item": "熱軋鋼板",
    "spec": "SS400 6mm 4x8 ft",
    "quantity": "50 張",
    "each": "140.023461888 kg",
}
MILLS = {"範例鋼鐵甲": 23.7, "範例鋼鐵乙": 24.5, "範例鋼鐵丙": 25.2}
# 50 sheets weigh 7,001.173 kg. At 23.70 they cost 165,927.80, and 174,224.19 with tax.
BY_WEIGHT = item("熱軋鋼板", "7001.173", "23.7", 165928, "公斤")
BY_SHEET = item("熱軋鋼板 SS400 6mm 4x8 ft", 50, "3318.556", 165928)
STEEL_CODES = qr(165928, 174224, ":**********:1:1:1:熱軋鋼板:50:3318.556\n**")


def attach(purchase, answer, files):
    purchase.reply = purchase.office.agent.send(purchase.id, answer, files=files).accepted()
    return purchase


def award(purchase, vendor):
    """From the quotes to the first receipt."""
    meeting = {"attendees": ["Works"], "conclusion": "As requested"}
    purchase.send(GO, GO, meeting, {"offers": []})
    numbers = range(1, len(purchase.requisition["lines"]) + 1)
    return purchase.awarded(*({"line": number, "vendor": vendor} for number in numbers))


def told(purchase):
    return [warning["text"] for warning in purchase.reply.open[0]["warnings"]]


def settle(purchase):
    """What finance signs, and what the closed case reports as spent."""
    payable = purchase.sign().result("s15_payment")["payable"]
    assert purchase.send(GO).reply.state == "completed"
    return payable, purchase.result("s16_report")["spent"]


def quotation(vendor, price):
    book, saved = Workbook(), io.BytesIO()
    sheet, net = book.active, round(7001.173 * price)
    tax = round(net * 0.05)
    for cells in (
        [vendor],
        ["報　價　單"],
        [f"廠商：{vendor}", None, None, None, "報價日期：115/01/12"],
        ["客戶：範例製鋼", None, None, None, "幣別：新台幣"],
        [],
        ["項次", "品名", "規格", "數量", "單位", "單價\n(未稅)", "金額", "稅率"],
        [1, "熱軋鋼板", "SS400 6mm 4x8 ft", 7001.173, "公斤", price, net, 0.05],
        [None, "以下空白"],
        ["小計", *[None] * 5, net],
        ["營業稅 5%", *[None] * 5, tax],
        ["總計", *[None] * 5, net + tax],
        ["備註：以上報價未稅，按理論重量計價。"],
    ):
        sheet.append(cells)
    for merged in ("A1:H1", "A2:H2", "A3:D3", "E3:H3", "A4:D4", "E4:H4", "A12:H12"):
        sheet.merge_cells(merged)
    for number in (9, 10, 11):
        sheet.merge_cells(f"A{number}:F{number}")
        sheet[f"G{number}"].number_format = '"NT$"#,##0'
    for cell, shown in {"D7": "#,##0.000", "F7": "0.00", "G7": "#,##0", "H7": "0%"}.items():
        sheet[cell].number_format = shown
    book.save(saved)
    return saved.getvalue()


def deliver_steel(open_office, **settings):
    ours = {"organisation": "範例製鋼", "tax_number": "87654322", **settings}
    office = open_office(start=START, language="zh-TW", currency="TWD", procurement=ours)
    purchase = office.buy(PLATE, currency="TWD", title="熱軋鋼板").send(GO, shortlist(*MILLS))
    attach(purchase, {}, {f"{mill}報價單.xlsx": quotation(mill, MILLS[mill]) for mill in MILLS})
    award(purchase, "範例鋼鐵甲")
    assert purchase.ranking[0][0] == "範例鋼鐵甲"
    return purchase.delivered("50 張")


@pytest.fixture
def steel(open_office):
    purchase = deliver_steel(open_office)
    assert purchase.orders[0]["total"] == "174224.19 TWD"
    return purchase


@pytest.mark.parametrize("billed", [BY_WEIGHT, BY_SHEET], ids=["by weight", "by sheet"])
def test_steel_runs_from_quotation_sheets_to_a_mig_invoice(steel, billed):
    short = mig([item("熱軋鋼板", 50, "4.90", 245)], 245, 12, 257).encode()
    assert {code for _, code in steel.refused(GO, files={"F0401.xml": short})} == {
        "invoice_mismatch"
    }
    attach(steel, GO, {"F0401.xml": mig([billed], 165928, 8296, 174224).encode()})
    assert not told(steel)
    assert settle(steel) == ("174224.00 TWD", "174224.00 TWD")


@pytest.mark.parametrize(
    ("answer", "files"),
    [
        (STEEL_CODES, {}),
        (GO | {"invoice": STEEL_CODES}, {}),
        (GO, {"qr.txt": STEEL_CODES.encode()}),
    ],
    ids=["message", "field", "file"],
)
def test_steel_is_paid_by_the_text_of_its_qr_codes(steel, answer, files):
    assert not told(attach(steel, answer, files))
    assert settle(steel) == ("174224.00 TWD", "174224.00 TWD")
    assert "AB12345678" in str(steel.result("s15_payment"))


def test_steel_is_ordered_in_whole_dollars_too_where_a_setting_says_so(open_office):
    steel = deliver_steel(open_office, currency_units={"TWD": 1})
    assert steel.orders[0]["total"] == "174224.00 TWD"
    attach(steel, GO, {"F0401.xml": mig([BY_WEIGHT], 165928, 8296, 174224).encode()})
    assert not told(steel)
    assert settle(steel) == ("174224.00 TWD", "174224.00 TWD")


def test_an_allowance_note_takes_back_a_charge_that_was_not_agreed(steel):
    invoice = mig([BY_SHEET, item("裁切費", 1, 2000, 2000, "式")], 167928, 8396, 176324)
    files = {"F0401.xml": invoice.encode()}
    assert ("invoice.total", "invoice_mismatch") in steel.refused(GO, files=files)
    attach(steel, GO, files | {"G0401.xml": allowance(2000, 100, day="20260115").encode()})
    assert settle(steel) == ("174224.00 TWD", "174224.00 TWD")


def test_a_chinese_order_runs_to_a_discounted_and_a_red_letter_invoice(open_office):
    office = open_office(start=START, language="zh-CN", currency="CNY")
    purchase = office.buy({"item": "热轧钢板", "quantity": "3 吨"}, currency="CNY")
    sheet = "供应商,品名,单价(元/吨),税率\n示例钢铁,热轧钢板,3800,13%\n示例乙,热轧钢板,3900,13%"
    purchase.send(GO, shortlist("示例钢铁", "示例乙", "示例丙"))
    award(attach(purchase, {}, {"报价.csv": sheet.encode()}), "示例钢铁").delivered("3 吨")
    rows = [row("热轧钢板", 12000, 3, 4000, "吨"), row("热轧钢板", -600), row("运费", 200)]
    blue = fapiao(rows, 11600, 1508, 13108)
    red = fapiao([row("运费", -200)], -200, -26, -226, reverses="26442000000000000001")
    attach(purchase, GO, {"蓝字.xml": blue.encode(), "红字.xml": red.encode()})
    assert settle(purchase) == ("12882.00 CNY", "12882.00 CNY")


CII = "urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100"
ANGEBOTE = """Angebotsvergleich Januar 2026;;;;;;;

Lieferant;Pos.;Bezeichnung;Menge;Einheit;Einzelpreis (EUR);MwSt.;Gesamtpreis
Müller Antriebe GmbH;1;Kugellager 6204;4;Stück;71,25;19 %;285,00
Müller Antriebe GmbH;2;Getriebemotor;1;Stück;1.250,00;19 %;1.250,00
Beispiel Technik KG;1;Kugellager 6204;4;Stück;74,90;19 %;299,60
Beispiel Technik KG;2;Getriebemotor;1;Stück;1.310,00;19 %;1.310,00
Summe;;;;;;;3.144,60
""".replace("\n", "\r\n").encode("utf-8-sig")


def cii_discount(amount):
    less = tags(ChargeIndicator=tags(Indicator="false"), ActualAmount=amount, Reason="Rabatt")
    return tags(SpecifiedTradeAllowanceCharge=less) if amount else ""


def cii_line(number, name, quantity, price, discount):
    billed = f'<BilledQuantity unitCode="H87">{quantity}</BilledQuantity>'
    sums = tags(LineTotalAmount=quantity * price - discount)
    return tags(
        IncludedSupplyChainTradeLineItem=tags(
            AssociatedDocumentLineDocument=tags(LineID=number),
            SpecifiedTradeProduct=tags(Name=name),
            SpecifiedLineTradeAgreement=tags(NetPriceProductTradePrice=tags(ChargeAmount=price)),
            SpecifiedLineTradeDelivery=billed,
            SpecifiedLineTradeSettlement=cii_discount(discount)
            + tags(SpecifiedTradeSettlementLineMonetarySummation=sums),
        )
    )


def hybrid_pdf(order, discount, tax, total):
    """Bearings at a list price of 75 less 15 on the line, and `discount` off the whole."""
    sums = tags(
        LineTotalAmount=1535,
        AllowanceTotalAmount=discount,
        TaxBasisTotalAmount=1535 - discount,
        TaxTotalAmount=tax,
        GrandTotalAmount=total,
        DuePayableAmount=total,
    )
    trade = cii_line(1, "Kugellager 6204", 4, 75, 15) + cii_line(2, "Getriebemotor", 1, 1250, 0)
    trade += tags(
        ApplicableHeaderTradeAgreement=tags(
            SellerTradeParty=tags(Name="Müller Antriebe GmbH"),
            BuyerTradeParty=tags(Name="Beispielwerk AG"),
            BuyerOrderReferencedDocument=tags(IssuerAssignedID=order),
        ),
        ApplicableHeaderTradeSettlement=tags(PaymentReference="KD 4711", InvoiceCurrencyCode="EUR")
        + cii_discount(discount)
        + tags(SpecifiedTradeSettlementHeaderMonetarySummation=sums),
    )
    head = tags(ID="RE-2026-017", TypeCode=380, IssueDateTime=tags(DateTimeString=20260115))
    xml = (
        f'<CrossIndustryInvoice xmlns="{CII}">'
        f"{tags(ExchangedDocument=head, SupplyChainTradeTransaction=trade)}</CrossIndustryInvoice>"
    )
    page, saved = io.BytesIO(), io.BytesIO()
    canvas = Canvas(page)
    printed = f"{total[0]}.{total[1:].replace('.', ',')}"
    canvas.drawString(72, 720, f"Rechnung RE-2026-017, Zahlbetrag {printed} EUR")
    canvas.save()
    writer = PdfWriter(clone_from=page)
    writer.add_attachment("factur-x.xml", xml.encode())
    writer.write(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("discount", "tax", "total"), [(0, "291.65", "1826.65"), (35, "285.00", "1785.00")]
)
def test_a_german_order_runs_from_a_csv_to_a_discounted_hybrid_pdf(
    open_office, discount, tax, total
):
    ours = {"organisation": "Beispielwerk AG"}
    office = open_office(start=START, language="de", currency="EUR", procurement=ours)
    purchase = office.buy(
        {"item": "Kugellager 6204", "quantity": "4 Stück"},
        {"item": "Getriebemotor", "quantity": "1 Stück"},
    )
    purchase.send(GO, shortlist("Müller Antriebe GmbH", "Beispiel Technik KG", "Muster OHG"))
    award(attach(purchase, {}, {"Angebote.csv": ANGEBOTE}), "Müller Antriebe GmbH")
    (order,) = purchase.orders
    assert order["total"] == "1826.65 EUR"
    arrived = {1: "4 Stück", 2: "1 Stück"}
    purchase.send(
        {"delivery_note": "LS-1", "lines": [{"line": n, "quantity": arrived[n]} for n in arrived]},
        {"lines": [{"line": n, "accepted": arrived[n]} for n in arrived]},
    )
    attach(purchase, GO, {"Rechnung.pdf": hybrid_pdf(order["number"], discount, tax, total)})
    assert bool(told(purchase)) == bool(discount)  # only an invoice below its order is remarked on
    assert settle(purchase) == (f"{total} EUR", f"{total} EUR")
    assert "KD 4711" in str(purchase.result("s15_payment"))
