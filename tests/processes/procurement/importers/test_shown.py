"""A sheet is read as a person sees it, or the difference is told."""

import io
import json
from datetime import date

import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from typer.testing import CliRunner

from stepsign import Refused
from stepsign.cli import app
from stepsign.processes.procurement.importers.sheets.layouts import Options
from stepsign.processes.procurement.importers.sheets.number_formats import formatted
from stepsign.processes.procurement.importers.sheets.reader import read_lines
from stepsign.values import Conventions
from tests.processes.procurement.importers.test_sheets import (
    HEAD,
    ROW,
    prices,
    read,
    repacked,
    xlsx,
)
from tests.processes.procurement.purchase import line

TAIWANESE = [
    ["範例鋼鐵股份有限公司"],
    ["報 價 單"],
    ["客戶名稱：", "範例機械有限公司", None, "報價日期：", "120/03/04"],
    ["項次", "品名", "數量", "單位", "單價(未稅)", "金額"],
    [1, "鋼板", 3, "公噸", 25900, 77700],
    [2, "運費", 1, "式", 8000, 8000],
    [None, None, None, None, "小計", 85700],
    [None, None, None, None, "營業稅", 4285],
    [None, None, None, None, "總計(含稅)", 89985],
    ["備註：1. 幣別為新台幣。2. 本報價單有效期限30天。"],
]
GERMAN = """Muster Stahl GmbH
Angebot Nr. 17
Pos.;Art.-Nr.;Bezeichnung;Menge;ME;Einzelpreis;Gesamtpreis
10;B-8;Schraube;1.000;Stk;2,40 €;2.400,00 €
;;Versandkosten;;;;12,50 €
;;Summe netto;;;;2.412,50 €
;;zzgl. 19 % MwSt.;;;;458,38 €
;;Gesamtbetrag;;;;2.870,88 €
Dieses Angebot ist gültig bis 03.04.2031.
"""
GROSS = "廠商：Alpha\n品名,單價(TWD/t)\n鋼板,105\n價格含5%稅，運費800元，有效至120年4月3日"
TERMS = ("vendor", "price", "tax_rate", "tax_included", "freight", "valid_until")


def edited(edit, *rows):
    book, saved = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    edit(book.active)
    book.save(saved)
    return saved.getvalue()


def lines(content, **options):
    content = content.encode() if isinstance(content, str) else content
    sheet = read_lines(content, Conventions(), Options(**options))
    return [(row.item, row.spec, str(row.quantity)) for row in sheet.lines]


@pytest.mark.parametrize(
    ("content", "terms"),
    [
        (xlsx(*TAIWANESE), ("範例鋼鐵股份有限公司", "25900.00 TWD/t", "5", False, "8000.00 TWD")),
        (GERMAN, ("Muster Stahl GmbH", "2.40 EUR/piece", "19", False, "12.50 EUR")),
        (GROSS, ("Alpha", "105.00 TWD/t", "5", True, "800.00 TWD")),
    ],
    ids=range(3),
)
def test_a_quotation_is_read_with_the_terms_around_its_table(content, terms):
    sheet = read(content)
    assert [tuple(map(q.get, TERMS)) for q in sheet["quotes"]] == [(*terms, "2031-04-03")]
    gross = ["Row 4: the freight is read as net of tax."]
    assert sheet["warnings"] == (gross if content is GROSS else [])


@pytest.mark.parametrize(
    ("content", "spec"),
    [
        ("Item,Description,Qty,Unit\n1,Hex bolt M8,100,pcs", None),
        ("Item,Name,Qty,Unit\n10,Hex bolt M8,100,pcs", None),
        ("Item,Description,Qty,Unit\nHB-08,Hex bolt M8,100,pcs", "HB-08"),
        ("Pos.;Artikelnummer;Benennung;Anzahl;Einheit\n1;07;Hex bolt M8;100;Stück", "07"),
    ],
)
def test_a_counter_or_a_part_number_is_not_the_item(content, spec):
    assert lines(content) == [("Hex bolt M8", spec, "100 piece")]


def test_the_caller_names_the_headers_that_a_refusal_lists(office, tmp_path):
    files = {"bom.csv": b"Rover\nPart;Count\nBolt;4\n"}
    head = {key: value for key, value in office.buy().requisition.items() if key != "lines"}
    [problem] = office.agent.open(head, files=files).errors
    assert problem.message.startswith("bom.csv: ")
    assert "Row 2 has the headers 'Part', 'Count'" in problem.message
    named = {"columns": {"item": "part", "quantity": "Count"}, "unit": "piece"}
    asked = office.agent.open(head | named, files=files).results["s01_requisition"]
    assert [(x["item"], x["quantity"]) for x in asked["lines"]] == [("Bolt", "4 piece")]
    (path := tmp_path / "bom.csv").write_bytes(files["bom.csv"])
    flags = ["--column", "item=Part", "--column", "quantity=Count", "--unit", "piece"]
    done = CliRunner().invoke(app, ["procurement", "read-lines", str(path), *flags])
    assert json.loads(done.stdout)["lines"][0]["quantity"] == "4 piece"


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("Item,Qty\nBolt,4 kg", {"spec": "Grade"}, "No column is headed 'Grade'"),
        ("Item,Qty\nBolt,4 kg", {"colour": "Item"}, "no field"),
        ("Item,Part,Qty\n1,Bolt,4 kg", {}, "headers 'Item', 'Part', 'Qty'"),
        ("Item,Qty\n#REF!,4 kg", {}, "cell A2.*error"),
        (xlsx(["Item", "Spec", "Qty"], ["Bolt", date(2031, 3, 8), "4 kg"]), {}, "B2.*the date"),
        (xlsx(["Item", "Qty (kg)"], ["Bolt", 4000], B2="0,"), {}, "holds 4000.*shows 4"),
        (xlsx(["Item", "Qty (t)"], ["Bolt", 4], B2='0" kg"'), {}, "shows 4 kg"),
        (xlsx(["Item", "Qty (t)"], ["Bolt", True]), {}, "cell B2"),
    ],
    ids=range(8),
)
def test_a_doubtful_line_is_refused(content, columns, message):
    with pytest.raises(Refused, match=message):
        lines(content, columns=columns)


@pytest.mark.parametrize("saved", [b"<v></v>", b"<v>0</v>"])
def test_a_formula_that_was_never_calculated_is_not_zero(saved):
    def change(xml):
        start = xml.index(b"</f>") + 4
        return xml[:start] + saved + xml[xml.index(b"</c>", start) :]

    with pytest.raises(Refused, match=r"cell F2.*no saved value"):
        read(repacked(xlsx([*HEAD, "Freight"], [*ROW, "=40*3"]), change))


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        (lambda sheet: setattr(sheet.row_dimensions[3], "hidden", True), "3:3"),
        (lambda sheet: setattr(sheet.row_dimensions[3], "height", 0.1), "3:3"),
        (lambda sheet: setattr(sheet["C3"], "font", Font(strike=True)), "struck through"),
        (lambda sheet: setattr(sheet["C3"], "font", Font(color="FFFFFF")), "C3"),
        (lambda sheet: setattr(sheet["C3"], "number_format", ";;;"), "C3"),
    ],
)
def test_what_nobody_sees_is_left_out_and_told(edit, told):
    sheet = read(edited(edit, HEAD, ROW, ["Beta", *ROW[1:]]))
    assert [quote["vendor"] for quote in sheet["quotes"]] == ["Alpha"]
    assert told in sheet["warnings"][0]


def test_hidden_columns_struck_words_and_the_1904_calendar():
    def edit(sheet):
        sheet.parent.epoch = CALENDAR_MAC_1904
        sheet.column_dimensions["F"].hidden = True
        sheet["C2"] = CellRichText(TextBlock(InlineFont(strike=True), "9.50"), " 8.50")

    content = edited(edit, [*HEAD, "Freight", "Valid until"], [*ROW, 9, date(2031, 4, 3)])
    [quote] = read(content)["quotes"]
    assert tuple(map(quote.get, TERMS[1:])) == ("8.50 EUR/kg", None, False, None, "2031-04-03")


@pytest.mark.parametrize(
    ("value", "code", "text", "shown"),
    [
        (123, "000000", "000123", ""),
        (123, r"00\-000", "00-123", ""),
        (1.236, "0.00", "1.236", "1.24"),
        (0.055, "0%", "5.5%", "6"),
        (2.4, r"#,##0.00\ [$€-407]", "2.4 €", ""),
        (25900, '"NT$"#,##0"/噸"', "NT$25900/噸", ""),
        (-5, "0;(0)", "-5", ""),
        (0, '0;-0;"-"', "-", ""),
        (0, '_-* #,##0.00_-;-* #,##0.00_-;_-* "-"??_-;_-@_-', "-", ""),
        (5, '[>=1000]0,"k";0', "5", ""),
    ],
)
def test_a_number_format_is_honoured(value, code, text, shown):
    cell = formatted(value, code)
    assert (cell.text, cell.shown) == (text, shown)


def test_rounding_and_a_discount_are_told():
    rounded, discount = read(xlsx([*HEAD, "Rabatt"], [*ROW, "5%"], C2="0.00"))["warnings"][1:]
    assert "(cell C2) shows 1.23, but holds 1.234" in rounded
    assert "Row 2 of Sheet gives a discount (5%)" in discount


def test_a_header_may_have_two_rows():
    rows = ["廠商", "單價(TWD/t)", None], [None, "含稅", "未稅"], ["Alpha", 105, 100]
    assert prices(xlsx(*rows, merge="B1:C1")) == [("Alpha", "100.00 TWD/t")]


def test_the_steps_own_refusals_name_the_file_and_row(office):
    head = {key: value for key, value in office.buy().requisition.items() if key != "lines"}
    [zero] = office.agent.open(head, files={"l.csv": b"Item,Qty\nBolt,0 kg"}).errors
    assert (zero.field, zero.message) == ("lines.0.quantity", "l.csv: Row 2: Give more than zero.")
    files = {"a.csv": b"Vendor,Price\nAlpha,5 EUR/m", "b.csv": b"Vendor,Price\n\nZeta,5 EUR/kg"}
    reply = office.agent.send(office.buy(line("10 kg")).shortlisted().id, {}, files=files)
    assert [(p.code, p.message[:12]) for p in reply.errors] == [
        ("unit_mismatch", "a.csv: Row 2"),
        ("not_shortlisted", "b.csv: Row 3"),
    ]


def test_a_shortlisted_title_is_the_vendor_and_a_gift_is_free(office):
    purchase = office.buy(line("10 kg"), line("5 kg", item="Nut")).shortlisted()
    files = {"q.csv": "Alpha\nItem,Unit,Price,Note\nBolt,kg,5 EUR\nNut,kg,0,贈品".encode()}
    reply = office.agent.send(purchase.id, {}, files=files)
    assert not reply.errors
    quotes = reply.results["s04_quotes"]["quotes"]
    assert [(q["vendor"], q["price"], q["free"]) for q in quotes] == [
        ("Alpha", "5.00 EUR/kg", False),
        ("Alpha", "0.00 EUR/kg", True),
    ]


def test_words_that_only_look_like_terms_are_not_taken_for_them():
    sheet = read(
        "Vendor: Alpha\n幣別：新台幣\nItem,Price (元/kg),Note\nTotal Insight,5\n"
        "Cable: USB,6,VAT 19%\n備註：未稅 訂金30%\nNote: Fracht 120 € inkl. Verpackung"
    )
    assert [(q["price"], q["tax_rate"]) for q in sheet["quotes"]] == [
        ("5.00 TWD/kg", None),
        ("6.00 TWD/kg", None),
    ]
    assert "Fracht 120 €" in sheet["warnings"][0]


def test_kept_sheets_are_read_again_beside_the_forms_copy(office):
    purchase = office.buy(line("10 kg")).shortlisted()
    files = {
        "a.csv": b"Vendor,Price,Colour\nAlpha,5 EUR/kg,red",
        "b.csv": b"Vendor,Price\nBeta,6 EUR/kg",
    }
    first = office.agent.send(purchase.id, {}, files=files)
    fields = ("vendor", "line", "price", "source", "excerpt")
    copy = [
        {name: quote[name] for name in fields} | {"attachment": quote["source"]}
        for quote in first.results["s04_quotes"]["quotes"]
    ]
    purchase.send({"send_back": "s04_quotes", "comment": "Beta has a new price"})
    newer = {"c.csv": b"Vendor,Price\nBeta,4 EUR/kg"}
    again = office.agent.send(purchase.id, {"quotes": copy, "file": "c.csv"}, files=newer)
    assert not again.errors
    quotes = again.results["s04_quotes"]["quotes"]
    assert [quote["price"] for quote in quotes] == ["5.00 EUR/kg", "4.00 EUR/kg"]
    assert "a.csv: These columns are not read: Colour." in again.text


def test_a_kept_sheet_of_lines_may_stand_beside_their_corrected_copy(office):
    head = {key: value for key, value in office.buy().requisition.items() if key != "lines"}
    opened = office.agent.open(head, files={"l.csv": b"Item,Qty,Colour\nBolt,4 kg,red"})
    office.agent.send(opened.case_id, {"send_back": "s01_requisition", "comment": "One more"})
    copy = {"lines": [{"item": "Bolt", "quantity": "5 kg"}], "file": "l.csv"}
    again = office.agent.send(opened.case_id, head | copy)
    assert not again.errors
    assert again.results["s01_requisition"]["lines"][0]["quantity"] == "5 kg"
    assert "Colour" in again.text


@pytest.mark.parametrize("sheet", ["{remark}\n{table}", "{table}\n{remark}"])
@pytest.mark.parametrize(
    "remark",
    [
        "All prices are per 100 pieces",
        "Preise je 100 Stück",
        "單價為每千個",
        "prices in thousands",
        "Angaben in TEUR",
        "單位：千元",
    ],
)
def test_a_remark_that_scales_the_prices_is_not_passed_over(sheet, remark):
    table = "Vendor,Item,Unit,Price EUR\nAlpha,Bolt,pcs,2.5"
    with pytest.raises(Refused, match="but the rows do not"):
        read(sheet.format(remark=remark, table=table))


def test_rows_may_repeat_the_scale_of_a_remark():
    sheet = "Prices per 100 pieces\nVendor,Item,Price\nAlpha,Bolt,2.50 EUR/100 pcs"
    assert prices(sheet) == prices(sheet.partition("\n")[2])


@pytest.mark.parametrize("remark", ["per 100", "/100 pcs", "ab Lager; je 1.000 Stück", "每百個"])
def test_a_scale_in_a_row_s_own_remark_is_not_passed_over(remark):
    sheet = "Vendor,Item,Price,Remark\nAlpha,Bolt,{price}," + remark
    with pytest.raises(Refused, match=r"Row 2: .*but the rows do not"):
        read(sheet.format(price="2.50 EUR/pc"))
    assert prices(sheet.format(price="2.50 EUR/100 pcs")) == [("Alpha", "2.50 EUR/100 piece")]


@pytest.mark.parametrize("remark", ["packed per 100", "每100個一箱", "ships 2026/10/1"])
def test_a_remark_on_packing_leaves_the_price(remark):
    sheet = f"Vendor,Item,Price,Remark\nAlpha,Bolt,2.50 EUR/pc,{remark}"
    assert prices(sheet) == [("Alpha", "2.50 EUR/piece")]
