import io
import json
import subprocess
import sys
from datetime import date
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook
from typer.testing import CliRunner

from stepsign import Refused
from stepsign.cli import app
from stepsign.processes.procurement.importers.sheets.layouts import Options
from stepsign.processes.procurement.importers.sheets.line_names import Catalogue
from stepsign.processes.procurement.importers.sheets.reader import read_lines, read_quotes
from stepsign.processes.procurement.models.forms import Line
from stepsign.values import Conventions
from tests.processes.procurement.purchase import line

HEAD = ["Vendor", "Item", "Price", "Currency", "Unit"]
ROW = ["Alpha", "Bolt", 1.234, "EUR", "kg"]


def xlsx(*rows, merge=None, **formats):
    book, saved = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell, shown in formats.items():
        book.active[cell].number_format = shown
    if merge:
        book.active.merge_cells(merge)
    book.save(saved)
    return saved.getvalue()


def repacked(content, change):
    saved = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as old, ZipFile(saved, "w", ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return saved.getvalue()


def read(content, encoding=None, **conventions):
    content = content.encode() if isinstance(content, str) else content
    sheet = read_quotes("q", content, Conventions(**conventions), Options(encoding))
    return sheet.model_dump(mode="json")


def prices(content, **options):
    return [(quote["vendor"], quote["price"]) for quote in read(content, **options)["quotes"]]


@pytest.mark.parametrize(
    "content",
    [
        "vendor,item,price\nAlpha,Bolt,1234.5 CNY/kg",
        '\ufeffVENDOR,Item,Unit Price,CURRENCY,UoM\r\n\r\nAlpha,Bolt,"1,234.50",cny,KG\r\n,,,,\r\n',
        "sep=;\nQuotes, May\n\nSupplier;Item;Price (CNY/kg)\nAlpha;Bolt;1.234,50\nTotal;;1.234,50",
        "Vendor\tItem\tPrice per kg (RMB)\rAlpha\tBolt\t1 234,5\r",
        "報價單\n廠商：Alpha\n序號,品 名,單位,單價（元）\n1,Bolt,公斤,１２３４.５\n,合計,,1234.5",
        "供应商,品名/Item,含税单价,不含税单价(元/千克)\nAlpha,Bolt,1394.99,¥1234.50",
        xlsx(["Quotes"], [], HEAD, ["Alpha", "Bolt", 1234.5, "CNY", "kg"], ["Total", "", "=C4"]),
        xlsx(["Vendor", "Price/kg"], ["Alpha", 1234.5], B2='"¥"#,##0'),
    ],
    ids=range(8),
)
def test_a_sheet_reads_alike_however_it_is_saved(content):
    assert prices(content, currency="CNY") == [("Alpha", "1234.50 CNY/kg")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Vendor;Price (EUR/kg)\nAlpha;1.234", r"cell B2\): '1.234' may mean 1234 or 1.2340"),
        ("廠商;單價(EUR/t)\nA;2.500\nB;12,5\nC;9.5", "'2.500' may mean"),
        ("Vendor,Price (EUR/kg)\nAlpha,5,32", "Row 2 has more cells"),
        ("Vendor,Price/kg\nAlpha,5.32", "Give the currency"),
        ("Vendor,Price (EUR/kg)\nAlpha,5 USD", "USD and EUR differ"),
        ("Vendor,Price (EUR)\nAlpha,5.32", "Give the unit"),
        ("Vendor,Price,Unit price\nAlpha,1,2", "'Price' and 'Unit price' mean the same"),
        ("Vendor,Price,Tax rate\nAlpha,1 EUR/kg,0.13", "0.13% or 13%"),
        ('Vendor,Price\n"Alpha,1 EUR/kg\nBeta,2 EUR/kg', "quote marks"),
        ("Vendor: A\nItem,Price\nBolt,1 EUR/kg\nVendor: B\nBolt,2 EUR/kg", "another table"),
        ("Vendor,Price (EUR/kg)\nAlpha,=1+1", "cell B2.*Cannot read"),
        ("廠商,單價\n中鋼,5 TWD/kg".encode("big5"), "encoding: .*big5"),
        ("", "No quotes"),
        (b"PK\x03\x04 and no more", "damaged"),
        (xlsx(HEAD, ["Alpha", "Bolt", "=1+1", "EUR", "kg"]), "cell C2.*no saved value"),
        (xlsx([*HEAD, "Freight"], [*ROW, 9], ROW, merge="F2:F3"), "cell F3.*merged"),
    ],
    ids=range(16),
)
def test_what_is_unclear_is_refused_with_its_cause(content, message):
    with pytest.raises(Refused, match=message):
        read(content)


def test_a_table_or_a_setting_shows_the_decimal_mark():
    table = "Vendor;Price (EUR/t)\nAlpha;1.234"
    assert prices(table + "\nBeta;987,50")[0] == ("Alpha", "1234.00 EUR/t")
    assert prices(table, decimal_mark=".") == [("Alpha", "1.234 EUR/t")]


def test_a_named_encoding_is_used():
    content = "廠商,單價\n中鋼,5 TWD/kg".encode("big5")
    assert prices(content, encoding="big5") == [("中鋼", "5.00 TWD/kg")]


def test_typed_cells_are_exact_and_a_merged_vendor_holds_for_its_rows():
    rows = [*ROW, 0.13, date(2031, 4, 3)], [None, "Nut", 0.1 + 0.2, "EUR", "kg"]
    content = xlsx([*HEAD, "Tax rate", "Valid until"], *rows, merge="A2:A3", F2="0%")
    assert prices(content, decimal_mark=",") == [
        ("Alpha", "1.234 EUR/kg"),
        ("Alpha", "0.30 EUR/kg"),
    ]
    first = read(content)["quotes"][0]
    assert (first["tax_rate"], first["valid_until"]) == ("13", "2031-04-03")


def test_a_wrong_amount_is_kept_and_what_is_left_out_is_told():
    sheet = read(
        "Vendor,Item,Qty,Unit,Price (EUR),Per,Amount,Discount\n"
        "Total,=cmd|x,200,pcs,2.00,100,4.00\nBeta,Bolt,200,pcs,2.00,100,5.00\nGamma,Bolt,200,pcs,-"
    )
    assert [(q["item"], q["amount"]) for q in sheet["quotes"]] == [
        ("=cmd|x", "4.00 EUR"),
        ("Bolt", "5.00 EUR"),
    ]
    assert sheet["warnings"] == [
        "These columns are not read: Discount.",
        "Row 3 states 5.00 EUR, but quantity times price is 4.00 EUR.",
        "Row 4 has no price and is left out.",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: xml + b" " * 50_000_000, "50 MB"),
        (lambda xml: xml.replace(b'<row r="2"', b'<row r="999999999"'), "cells"),
        (lambda xml: b'<!DOCTYPE x [<!ENTITY a "b">]>' + xml.replace(b"Bolt", b"&a;"), "damaged"),
    ],
)
def test_oversized_workbooks_and_entities_are_refused(change, message, monkeypatch):
    monkeypatch.setattr("stepsign.processes.procurement.importers.sheets.tables.MAX_CELLS", 10_000)
    with pytest.raises(Refused, match=message):
        read(repacked(xlsx(HEAD, ROW), change))


def test_without_the_extra_csv_is_read_and_xlsx_names_the_install(monkeypatch):
    content = xlsx(HEAD, ROW)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert prices("Vendor,Price\nAlpha,5 EUR/kg") == [("Alpha", "5.00 EUR/kg")]
    with pytest.raises(Refused, match=r"pip install 'stepsign\[documents\]'"):
        read(content)


def test_a_line_with_no_quantity_is_not_dropped():
    with pytest.raises(Refused, match="cell B3"):
        read_lines(b"Item,Qty\nBolt,5 pcs\nNut,\n", Conventions())


def test_a_sheet_gives_a_requisition_its_lines(office):
    head = {key: value for key, value in office.buy().requisition.items() if key != "lines"}
    sheet = "請購單\n品名,規格,數量,單位,單重(kg)\n鋼板,SS400,50,張,140.02\n以下空白\n合計,,50\n"
    asked = office.agent.open(head, files={"lines.csv": sheet.encode()}).results["s01_requisition"]
    assert [(x["item"], x["spec"], x["quantity"], x["each"]) for x in asked["lines"]] == [
        ("鋼板", "SS400", "50 sheet", "140.02 kg")
    ]
    assert [(p.field, p.code) for p in office.agent.open(head).errors] == [("lines", "missing")]


def test_a_sheet_gives_quotes_and_is_their_source(office):
    purchase = office.buy(line("10 kg"), line("5 kg", item="Nut")).shortlisted()
    for rows in ([HEAD, ["Alpha", "Washer", *ROW[2:]]], [[*HEAD, "Line"], [*ROW, 2]]):
        assert purchase.refused({}, files={"q.xlsx": xlsx(*rows)}) == {("file", "ambiguous")}
    sheet = xlsx(HEAD, ["Beta", "NUT", 3, "EUR", "kg"], ROW)
    reply = office.agent.send(purchase.id, "Here they are", files={"q.xlsx": sheet})
    assert not reply.errors
    quotes = reply.results["s04_quotes"]["quotes"]
    assert [(q["line"], q["price"], q["source"], q["excerpt"]) for q in quotes] == [
        (2, "3.00 EUR/kg", "q.xlsx", "Beta | NUT | 3 | EUR | kg"),
        (1, "1.234 EUR/kg", "q.xlsx", "Alpha | Bolt | 1.234 | EUR | kg"),
    ]


def test_the_command_prints_chinese_into_any_pipe(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    (tmp_path / "q.xlsx").write_bytes(xlsx(HEAD, ["範例鋼鐵", *ROW[1:]]))
    command = [sys.executable, "-m", "stepsign", "procurement", "read-quotes", tmp_path / "q.xlsx"]
    assert json.loads(subprocess.check_output(command))["quotes"][0]["vendor"] == "範例鋼鐵"


def test_the_command_prints_json(tmp_path):
    (tmp_path / "q.xlsx").write_bytes(xlsx(HEAD, ROW))
    done = CliRunner().invoke(app, ["procurement", "read-quotes", str(tmp_path / "q.xlsx")])
    assert json.loads(done.stdout)["quotes"][0]["price"] == "1.234 EUR/kg"


def test_a_big5_sheet_is_evidence_for_its_quotes(office):
    purchase = office.buy(line("10 t")).shortlisted()
    files = {"q.csv": "廠商;單價(EUR/噸)\nAlpha;5.700\nBeta;5.812,50".encode("big5")}
    assert purchase.refused({}, files=files) == {("encoding", "invalid")}
    reply = office.agent.send(purchase.id, {"encoding": "big5"}, files=files)
    assert not reply.errors
    assert [(q["price"], q["evidence"]) for q in reply.results["s04_quotes"]["quotes"]] == [
        ("5700.00 EUR/t", "document"),
        ("5812.50 EUR/t", "document"),
    ]


def test_a_remark_that_prices_include_tax_is_not_passed_over():
    table = "以上價格含稅\n廠商,{}\nAlpha,5 TWD/kg"
    [warning] = read(table.format("單價"))["warnings"]
    assert "'以上價格含稅', but its prices are read as net" in warning
    assert not read(table.format("含稅單價"))["warnings"]


def test_a_numbered_row_for_other_goods_is_flagged():
    sheet = "Line,Vendor,Item,Spec,Price\n1,Alpha,Plate,4 mm,5 EUR/kg\n1,Beta,plate,6mm,6 EUR/kg"
    rows = read_quotes("q", sheet.encode(), Conventions()).quotes
    catalogue, notes = Catalogue({1: Line(item="Plate", spec="6 mm", quantity="9 kg")}), []
    assert [catalogue.quoted(row, notes) for row in rows] == [1, 1]
    assert notes == ["Row 2 names Plate 4 mm, but is taken as line 1, Plate 6 mm."]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_reading_stops_at_the_row_that_passes_the_limit(kind, monkeypatch):
    monkeypatch.setattr("stepsign.processes.procurement.importers.sheets.reader.MAX_LINE_ROWS", 4)

    def sheet(count):
        rows = [["Item", "Quantity"], *[["Bolt", "5 kg"]] * count]
        return xlsx(*rows) if kind == "xlsx" else "\n".join(map(",".join, rows)).encode()

    assert len(read_lines(sheet(3), Conventions()).lines) == 3
    with pytest.raises(Refused, match="more than 4 filled rows"):
        read_lines(sheet(4), Conventions())
