from base64 import b64encode
from datetime import date
from xml.etree.ElementTree import fromstring

import pytest

from stepsign import Refused
from stepsign.processes.procurement.importers.invoices import china, taiwan
from tests.processes.procurement.tax_invoices import CONSUMER, allowance, fapiao, item, mig, qr, row

PLATE = item("熱軋鋼板", 3, 2110, 6330)
ITEMS = "熱軋鋼板:3:2000:3M膠帶:2:165"


def read_mig(xml):
    return taiwan.read_mig(fromstring(xml))


def read_china(xml):
    return china.read_xml(fromstring(xml))


def refusal(read, content):
    with pytest.raises(Refused) as caught:
        read(content)
    return caught.value.problems[0].message


def sums(stated):
    return [str(sum) if sum else None for sum in (stated.tax_exclusive, stated.total)]


def amounts(stated):
    return [(line.item, str(line.amount.amount), line.gross) for line in stated.lines]


@pytest.mark.parametrize("message", ["A0101:3.1", "A0401:3.2", "C0401:3.2", "F0401:4.1"])
@pytest.mark.parametrize("day", ["20260115", "1150115", "01150115", "2026-01-15"])
def test_a_business_invoice_is_read_in_whole_dollars(message, day):
    stated = read_mig(mig([PLATE], 6330, 317, 6647, message, day=day))
    assert (stated.kind, stated.number, stated.date) == ("invoice", "AB12345678", date(2026, 1, 15))
    assert (stated.vendor, stated.vendor_tax_number) == ("範例鋼鐵甲", "12345675")
    assert (stated.buyer, stated.buyer_tax_number) == ("範例製鋼", "87654322")
    assert sums(stated) == ["6330.00 TWD", "6647.00 TWD"]
    assert amounts(stated) == [("熱軋鋼板", "6330.00", False)]
    assert not stated.warnings


def test_a_consumer_invoice_names_no_buyer_and_hides_its_tax():
    stated = read_mig(mig([PLATE], 6330, 0, 6330, "C0401:3.2", CONSUMER))
    assert (stated.buyer, stated.buyer_tax_number, stated.line_total) == (None, None, None)
    assert sums(stated) == [None, "6330.00 TWD"]
    assert stated.lines[0].gross
    assert not stated.warnings


def test_a_till_gives_a_business_its_lines_with_tax():
    stated = read_mig(mig([PLATE], 6029, 301, 6330, "C0401:3.2"))
    assert sums(stated) == ["6029.00 TWD", "6330.00 TWD"]
    assert stated.lines[0].gross
    assert not stated.warnings


@pytest.mark.parametrize(
    ("sales", "tax", "more"),
    [
        (0, 0, {"TaxType": 2, "ZeroTaxSalesAmount": 6330}),
        (0, 0, {"TaxType": 3, "FreeTaxSalesAmount": 6330}),
        (6330, 0, {"TaxType": 2}),
        (6000, 300, {"TaxType": 9, "ZeroTaxSalesAmount": 30, "FreeTaxSalesAmount": 300}),
    ],
)
def test_zero_rated_and_exempt_sales_count(sales, tax, more):
    stated = read_mig(mig([PLATE], sales, tax, 6330 + tax, **more))
    assert sums(stated) == ["6330.00 TWD", f"{6330 + tax}.00 TWD"]
    assert not stated.lines[0].gross
    assert not stated.warnings


@pytest.mark.parametrize("amount", ["476.1904762", "476", "477"])
def test_a_line_may_keep_its_decimals_or_be_rounded(amount):
    stated = read_mig(mig([item("螺栓", "5.0", "95.2380952", amount)], "476.0000", 24, 500))
    assert sums(stated) == ["476.00 TWD", "500.00 TWD"]
    assert stated.lines[0].recomputed is None


def test_a_discount_goes_into_a_line_only_if_it_is_that_line_s():
    bolts, off = item("螺栓", 10, 10, 100), item("折扣", 1, -30, -30)
    (line,) = read_mig(mig([PLATE, off], 6300, 315, 6615)).lines
    assert (str(line.adjustment), str(line.amount)) == ("-30.00 TWD", "6300.00 TWD")
    named = read_mig(mig([PLATE, bolts, item("螺栓折扣", 1, -30, -30)], 6400, 320, 6720))
    assert [amount for _, amount, _ in amounts(named)] == ["6330.00", "70.00"]
    assert len(read_mig(mig([PLATE, bolts, off], 6400, 320, 6720)).lines) == 3
    assert len(read_mig(mig([PLATE, item("扣訂金", 1, -30, -30)], 6300, 315, 6615)).lines) == 2


@pytest.mark.parametrize(
    ("xml", "warning"),
    [
        (mig([PLATE], 6330, 317, 6747), "do not add up to the stated total of 6747.00 TWD"),
        (mig([PLATE], 6000, 600, 6600), "The lines add up to 6330.00 TWD"),
        (mig([item("鋼板", 3, 2000, 6330)], 6330, 317, 6647), "times price is 6000.00 TWD"),
        (mig([PLATE], 6330, 317, 6647, DiscountAmount=100), "a deduction of 100.00 TWD"),
        (mig([PLATE], 6330, 317, 6647, Currency="USD", OriginalCurrencyAmount=210), "210 USD"),
    ],
)
def test_figures_that_need_a_look_draw_one_warning(xml, warning):
    (said,) = read_mig(xml).warnings
    assert warning in said


def test_a_deduction_that_the_total_takes_off_is_a_discount():
    stated = read_mig(mig([PLATE], 6330, 317, 6547, DiscountAmount=100))
    assert (str(stated.total), stated.warnings) == ("6547.00 TWD", [])


@pytest.mark.parametrize("message", ["B0101:4.1", "B0401:3.2", "D0401:3.1", "G0401:4.0"])
def test_an_allowance_note_credits_its_total_and_its_tax(message):
    stated = read_mig(allowance(2110, 106, message))
    assert (stated.kind, stated.number) == ("credit_note", "AL-0001")
    assert stated.corrects == ["AB12345678"]
    assert sums(stated) == ["2110.00 TWD", "2216.00 TWD"]
    assert not stated.warnings


@pytest.mark.parametrize(
    ("root", "message", "said"),
    [
        ("CancelInvoice", "F0501", "withdraws"),
        ("VoidInvoice", "C0701", "withdraws"),
        ("RejectInvoice", "A0301", "withdraws"),
        ("CancelAllowance", "G0501", "withdraws"),
        ("InvoiceConfirm", "A0102", "is no invoice"),
    ],
)
def test_other_messages_are_refused_by_name(root, message, said):
    xml = f'<{root} xmlns="urn:GEINV:eInvoiceMessage:{message}:4.1"/>'
    assert f"{root} message {said}" in refusal(read_mig, xml)


@pytest.mark.parametrize(
    ("xml", "place"),
    [
        (mig([PLATE], 6330, 317, "6,647"), "The invoice, Amount/TotalAmount: '6,647'"),
        (mig([PLATE], 6330, 317, ""), "Amount/TotalAmount: This is missing"),
        (mig([PLATE], 6330, 317, 6647, day="20260230"), "Main/InvoiceDate: '20260230'"),
        (mig([item("鋼板", "NaN", 1, 1)], 1, 0, 1), "Invoice line 1, Quantity: 'NaN'"),
        (mig([PLATE], 6330, 317, 6647, Currency="USD"), "Amount/Currency: The currency"),
    ],
)
def test_a_refusal_names_the_element(xml, place):
    assert place in refusal(read_mig, xml)


def test_each_reader_passes_over_other_formats():
    ubl = '<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"/>'
    assert read_mig(ubl) is read_china(ubl) is None
    assert read_mig(fapiao([], 1, 0, 1)) is read_china(mig([], 1, 0, 1)) is None
    for other in (b"", b"**Terms**", b"AB12345678", b"\xff\xd8\xff", ubl.encode()):
        assert taiwan.read_qr(other) is None


def codes(encoding, left, right=b"", between=b"\n"):
    return qr(6330, 6647, f":**********:2:2:{encoding}:").encode() + left + between + b"**" + right


@pytest.mark.parametrize(
    "code",
    [
        codes(1, ITEMS.encode()),
        codes(1, f"{ITEMS}:謝謝惠顧".encode()),
        codes(1, "熱軋鋼板:3:2000:".encode(), "3M膠帶:2:165".encode(), b"\r\n"),
        codes(1, "熱軋鋼板:3:2000".encode(), ":3M膠帶:2:165".encode(), b""),
        codes(1, "熱軋鋼板:3:2000".encode(), "3M膠帶:2:165".encode(), b" "),
        codes(1, ITEMS.encode()[:4], ITEMS.encode()[4:]),
        codes(0, ITEMS.encode("big5")),
        codes(0, ITEMS.encode()).decode(),  # pasted into a message
        codes(2, b64encode(ITEMS.encode())[:7], b64encode(ITEMS.encode())[7:]),
        codes(2, b64encode(ITEMS.encode()[:13]), b64encode(ITEMS.encode()[13:])),
        f"\ufeff**3M膠帶:2:165\n{qr(6330, 6647, ':**********:2:2:1:熱軋鋼板:3:2000:')}\n".encode(),
    ],
)
def test_qr_codes_are_read_however_they_are_split_and_encoded(code):
    stated = taiwan.read_qr(code)
    assert (stated.number, stated.date, stated.vendor) == ("AB12345678", date(2026, 1, 15), None)
    assert (stated.vendor_tax_number, stated.buyer_tax_number) == ("12345675", "87654322")
    assert sums(stated) == ["6330.00 TWD", "6647.00 TWD"]
    assert amounts(stated) == [("熱軋鋼板", "6000.00", False), ("3M膠帶", "330.00", False)]
    assert not stated.warnings


@pytest.mark.parametrize("rest", ["", ":**********:2:2:1:熱軋鋼板:3:2000:", ":**********:0:0:2:!"])
def test_a_qr_code_without_all_its_items_gives_the_totals(rest):
    stated = taiwan.read_qr(qr(6330, 6647, rest).encode())
    assert (str(stated.total), stated.lines, stated.warnings) == ("6647.00 TWD", [], [])


@pytest.mark.parametrize("sales", [0, 105])
def test_a_consumer_s_qr_code_has_prices_with_tax(sales):
    stated = taiwan.read_qr(qr(sales, 105, ":**********:1:1:1:電池:1:105", "00000000").encode())
    assert (stated.buyer_tax_number, stated.tax_exclusive) == (None, None)
    assert amounts(stated) == [("電池", "105.00", True)]


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("**膠帶:2:165", "Scan the left one too"),
        (qr(100, 105, day="1151315"), "1151315"),
        (qr(105, 100), "exceed its total"),
        (qr(0, 0, ":**********:1:1:3:0000000A00:0000000A32:app:1:10.5"), "no total in TWD"),
        (f"{qr(100, 105)}\n{qr(200, 210)}", "one invoice at a time"),
    ],
)
def test_a_qr_code_that_cannot_be_paid_is_refused(code, said):
    assert said in refusal(taiwan.read_qr, code.encode())


def test_a_chinese_invoice_takes_each_discount_into_its_line():
    rows = [
        row("热轧钢板", "3000.00", 3, "1000.0000000000000", "吨", "Q235B"),
        row("热轧钢板", "-100.00"),
        row("运费", "88.50"),
        row("螺栓", "10.00", 3, "3.3333333333333", "个"),
    ]
    stated = read_china(fapiao(rows, "2998.50", "389.810000", "3388.31"))
    assert (stated.kind, stated.number) == ("invoice", "26442000000000000001")
    assert (stated.date, stated.vendor, stated.buyer) == (date(2026, 1, 15), "示例钢铁", "示例制造")
    assert sums(stated) == ["2998.50 CNY", "3388.31 CNY"]
    assert (str(stated.tax), stated.accounts) == ("389.81 CNY", ["4400123"])
    assert amounts(stated) == [
        ("热轧钢板 Q235B", "2900.00", False),
        ("运费", "88.50", False),
        ("螺栓", "10.00", False),
    ]
    assert (str(stated.lines[0].adjustment), stated.lines[0].unit_code) == ("-100.00 CNY", "吨")
    assert not stated.warnings


def test_a_red_letter_invoice_is_a_credit_note():
    rows = [row("热轧钢板", "-1000.00", -1, 1000, "吨"), row("热轧钢板", "-50.00")]
    stated = read_china(fapiao(rows, -1050, "-136.5", "-1186.5", "26442000000000000001"))
    assert (stated.kind, stated.corrects) == ("credit_note", ["26442000000000000001"])
    assert (str(stated.total), len(stated.lines), stated.warnings) == ("-1186.50 CNY", 2, [])


def test_a_chinese_invoice_s_faults_are_named():
    assert "TotalTax-includedAmount: '¥113'" in refusal(read_china, fapiao([], 100, 13, "¥113"))
    assert "stated total of 131.00 CNY" in read_china(fapiao([], 100, 13, 131)).warnings[0]
