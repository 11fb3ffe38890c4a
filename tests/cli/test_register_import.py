"""`stepsign register import`, against a running server."""

import io
from datetime import date
from itertools import count
from types import SimpleNamespace

import httpx
import pytest
from openpyxl import Workbook
from typer.testing import CliRunner

from stepsign.cli import app
from tests.servers import Server

pytestmark = pytest.mark.more

CODE = """
from pydantic import BaseModel, Field
from stepsign import File, Problem, Register, Signer
from stepsign.values import Day, Money

class Bank(BaseModel):
    holder: str
    account: str

class Vendor(BaseModel):
    code: str
    name: str = Field(title="Company")
    bank: Bank | None = None
    aliases: list[str] = []
    since: Day | None = None
    limit: Money | None = None
    days: int | None = None
    scan: File | None = None

def check(case, vendor):
    if vendor.name == "Nobody":
        yield Problem("name", "invalid", "Give a real name.")

def new_bank(case, vendor):
    before = case.record(vendors, vendor.code)
    return vendor.bank != (before and before.bank)

signers = [Signer("finance", when=new_bank)]
vendors = Register("vendors", Vendor, key="code", role="buyer", check=check, signers=signers)
"""


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("import"), count()
    (folder / "vendors.py").write_text(CODE)
    with Server(folder, "vendors.py") as server:
        roles = {"buyer": ["buyer"], "finance": ["finance"], "stranger": []}
        tokens = {name: server.add_user(f"a {name}", *held) for name, held in roles.items()}

        def stepsign(*args, by):
            done = CliRunner().invoke(app, [*args, "--url", server.url, "--token", tokens[by]])
            return done.output + str(done.exception or "")

        def load(content, *flags, by="buyer"):
            file = folder / f"{next(numbers)}.csv"
            file.write_bytes(content.encode() if isinstance(content, str) else content)
            return stepsign("register", "import", "vendors", str(file), *flags, by=by)

        def http(method, path, by="buyer", **options):
            headers = {"Authorization": f"Bearer {tokens[by]}"}
            return httpx.request(method, server.url + path, headers=headers, timeout=60, **options)

        def record(key):
            found = http("GET", "/api/registers/vendors", params={"key": key}).json()["records"]
            return found[0]["record"] if found else None

        yield SimpleNamespace(**locals())
        server.run("audit", "verify")


def test_a_sheet_as_excel_saves_it_imports_once(office):
    sheet = (
        '\ufeffVendors;;\r\n\r\nCODE;Company ;Aliases\r\nA1;"Acme; Inc";"a;b"\r\n;;\r\nA2;鋼;\r\n'
    )
    assert office.load(sheet, "--check") == "vendors: 2 to change.\n"
    assert office.record("A1") is None
    assert office.load(sheet) == "vendors: 2 saved.\n"
    assert office.load(sheet) == "vendors: 2 unchanged.\n"
    assert office.load("code,name\nａ2,鋼".encode("big5"), "--encoding", "big5").endswith(
        "unchanged.\n"
    )
    kept = office.record("a1")
    assert (kept["name"], kept["aliases"], kept["version"]) == ("Acme; Inc", ["a", "b"], 1)


def test_a_signature_is_asked_for_once_and_a_missing_column_keeps_its_value(office):
    sheet = "code,name,bank.holder,Account\nB1,Beta,Beta Ltd,0042\n"
    told = office.load(sheet)
    assert "1 waiting for a signature" in told and office.record("B1") is None
    assert office.load(sheet) == told
    office.stepsign("sign", told.split()[-1], "--yes", by="finance")
    assert office.load("code,name\nb1,Beta AG") == "vendors: 1 saved.\n"
    assert office.record("B1")["bank"] == {"holder": "Beta Ltd", "account": "0042"}
    cleared = "code,holder,account\nB1,,\n"
    office.stepsign("sign", office.load(cleared).split()[-1], "--yes", "--reject", by="finance")
    assert "1 rejected earlier" in office.load(cleared)


def test_every_fault_is_told_and_nothing_is_imported(office):
    rows = ["C1,Good,", "C2,,", "C3,Nobody,", "C4,Late,soon", " ｃ1,Twin,", "1.23457E+15,Long,"]
    told = office.load("\n".join(["code,Company,since", *rows])).splitlines()
    assert [line.partition(":")[0] for line in told] == [
        "Nothing was imported. Mend the sheet.",
        "Row 3, Company (cell B3)",
        "Row 4, Company (cell B4)",
        "Row 5, since (cell C5)",
        "Row 6, code (cell A6)",
        "Row 7, code (cell A7)",
    ]
    assert "Row 2 has this key too" in told[4] and office.record("C1") is None


def test_a_repeated_key_is_found_across_requests(office, monkeypatch):
    monkeypatch.setattr("stepsign.cli.registers.register.BATCH", 1)
    assert "Row 2 has this key too" in office.load("code,name\nD1,a\nd1,b")


def test_an_unknown_column_is_refused_unless_it_is_ignored(office):
    sheet = "code,name,Acount\nE1,Echo,7\n"
    assert "column C, 'Acount', names no field" in office.load(sheet)
    assert office.load(sheet, "--ignore", "acount") == "vendors: 1 saved.\n"


def test_a_workbook_gives_what_its_cells_show(office):
    book, content = Workbook(), io.BytesIO()
    book.active.append(["code", "name", "since", "limit"])
    book.active.append([42, "Zeta", date(2024, 2, 1), 1.234])
    book.active["A2"].number_format, book.active["D2"].number_format = "0000", '0.000 "TND"'
    book.save(content)
    assert office.load(content.getvalue()) == "vendors: 1 saved.\n"
    kept = office.record("0042")
    assert (kept["since"], kept["limit"]) == ("2024-02-01", "1.234 TND")


def test_a_whole_number_is_read_at_any_width_and_never_guessed(office):
    assert "no mark between the thousands" in office.load("code;name;days\nH1;a;1.000")
    office.load("code;name;days\nH1;a;３０")
    assert office.record("H1")["days"] == 30


def test_a_record_keeps_its_file(office):
    files = [{"name": "deed.txt", "base64": "aGk="}]
    params = {"answer": {"code": "I1", "name": "a", "scan": "deed.txt"}, "files": files}
    call = {"jsonrpc": "2.0", "id": 1, "method": "start_case", "params": params}
    office.http("POST", "/agents/vendors/anp", json=call)
    assert office.load("code,name\nI1,b") == "vendors: 1 saved.\n"
    assert office.record("I1")["scan"]["name"] == "deed.txt"


def test_only_the_role_imports_and_a_stranger_reads_nothing(office):
    assert "answered by the role buyer" in office.load("code,name\nF1,a", by="finance")
    assert "no such register" in office.load("code,name\nF1,a", by="stranger")
    sent = {"records": [{"code": "F1", "name": "a"}]}
    refused = office.http("POST", "/api/registers/vendors/import", "stranger", json=sent)
    assert refused.status_code == 404 and office.record("F1") is None


@pytest.mark.parametrize("protocol", ["mcp", "anp"])
def test_an_agent_pages_through_the_records(office, protocol):
    def listed(by="buyer", **given):
        call, path = {"method": "list_records", "params": given}, "/agents/vendors/anp"
        if protocol == "mcp":
            params = {"name": "list_records", "arguments": given | {"process": "vendors"}}
            call, path = {"method": "tools/call", "params": params}, "/mcp"
        reply = office.http("POST", path, by, json=call | {"jsonrpc": "2.0", "id": 1}).json()
        result = reply.get("result", {})
        return result.get("structuredContent", result)

    office.load("code,name\nG2,Paged\nG1,Paged\n")
    first = listed(search="paged", limit=1)
    second = listed(search="paged", limit=1, page=first["next_page"])
    assert [page["records"][0]["record"]["code"] for page in (first, second)] == ["G1", "G2"]
    assert second["next_page"] is None and "records" not in listed("stranger")
