import hashlib
import json
from pathlib import Path
from urllib.parse import unquote

import pytest
from rich.cells import cell_len
from rich.console import Console
from starlette.testclient import TestClient

from stepsign import create_app
from stepsign.cli.display import rendered
from stepsign.processes.expense import expense
from stepsign.testing import Harness


@pytest.fixture
def api(office, stepsign, db):
    token = stepsign("user", "add", "reader", "--role", "auditor", "--db", db)[1].strip()
    with TestClient(create_app(office.process, db=db)) as client:
        client.headers["Authorization"] = f"Bearer {token}"
        yield client


def test_the_commands_give_the_apis_record(office, api, stepsign, db, monkeypatch):
    assert json.loads(stepsign("cases", "--json", "--db", db)[1]) == api.get("/api/cases").json()
    served = api.get(f"/api/cases/{office.waiting}").json()
    assert served["open"][0]["type"] == "signoff"
    show = ("show", office.waiting[:8], "--json", "--db", db)
    assert json.loads(stepsign(*show)[1]) == served | {"open": None, "documents": None}
    monkeypatch.setenv("STEPSIGN_PUBLIC_URL", str(api.base_url))
    code = Path(__file__).with_name("conftest.py")
    assert json.loads(stepsign(*show, "--code", code)[1]) == served
    assert "is not the fund" in stepsign(*show, "--code", "expense")[1]


def test_show_gives_a_built_in_process_whole_and_a_draft(stepsign, db, monkeypatch):
    monkeypatch.setenv("STEPSIGN_PEOPLE_ONLY", "procurement:s13_receipt")
    with Harness(expense, db=db) as harness:
        reply = harness.agent("bot").open("$18 for dinner")
        shown = json.loads(stepsign("show", reply.case_id, "--json", "--db", db)[1])
        assert (shown["open"], shown["documents"]) == (reply.open, [])
        assert "18.00 USD" in stepsign("show", reply.case_id, "--db", db)[1]


def test_filters_and_pages(office, api):
    def ids(**query):
        return [case["id"] for case in api.get("/api/cases", params=query).json()["cases"]]

    assert ids(state="completed") == ids(q="鋼板") == [office.done]
    assert ids(step="grant", process="fund") == ids(limit=1) == [office.waiting]
    assert ids(page=api.get("/api/cases?limit=1").json()["next_page"]) == [office.done]
    for query in ("state=done", "limit=0", "page=x", "stat=completed", "q=%00"):
        assert api.get(f"/api/cases?{query}").status_code == 400


def test_a_file_is_a_download_for_those_who_see_its_case(office, api, stepsign, db):
    page = b"<script>alert(1)</script>"
    address = f"/api/cases/{office.done}/files/{hashlib.sha256(page).hexdigest()}"
    got = api.get(address)
    assert got.content == page
    assert got.headers["content-type"] == "application/octet-stream"
    assert got.headers["x-content-type-options"] == "nosniff"
    assert got.headers["content-security-policy"].startswith("sandbox")
    kind, name = got.headers["content-disposition"].split("; filename*=UTF-8''")
    assert (kind, unquote(name)) == ("attachment", '報價 "a";__.html')
    assert api.get(address[:-1]).status_code == 404
    stranger = stepsign("user", "add", "stranger", "--db", db)[1].strip()
    api.headers["Authorization"] = f"Bearer {stranger}"
    assert api.get(address).status_code == 404
    assert api.get("/api/cases").json()["cases"] == []
    del api.headers["Authorization"]
    assert api.get(address).status_code == 401


def test_tables_fit_80_columns(office, stepsign, db):
    said = stepsign("cases", "--db", db)[1] + stepsign("show", office.done, "--db", db)[1]
    for part in ("鋼板 [bold]", "auth-required", "grant (superseded)", "Too little", "refused"):
        assert part in said
    assert max(map(cell_len, said.splitlines())) <= 80


def test_wide_rows_become_blocks():
    def lines(width):
        console = Console(width=width)
        with console.capture() as capture:
            console.print(rendered([{"vendor": "v" * 50, "source": "s" * 50}]))
        return [line.split() for line in capture.get().splitlines()]

    assert lines(120)[0] == ["vendor", "source"]
    assert lines(80) == [["1.", "vendor", "v" * 50], ["source", "s" * 50]]


@pytest.mark.parametrize(
    "command", ["cases", "show a", "audit verify", "audit key", "user list", "agent revoke a"]
)
def test_reading_makes_no_database(stepsign, tmp_path, command):
    path = tmp_path / "typo.db"
    assert "no database" in stepsign(*command.split(), "--db", path)[1]
    assert not path.exists()
    path.write_text("a shopping list " * 20)
    assert "not a database" in stepsign(*command.split(), "--db", path)[1]
