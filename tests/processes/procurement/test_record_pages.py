"""Vendors and budgets as people meet them: imported, signed, and read on their pages."""

import re
from datetime import UTC, datetime, timedelta
from io import BytesIO

import pytest
from openpyxl import Workbook
from typer.testing import CliRunner

from stepsign import create_app
from stepsign.cli import app
from stepsign.processes.budgets import budgets
from stepsign.processes.invoice import invoice
from stepsign.processes.payment_run import payment_run
from stepsign.processes.procurement import procurement
from stepsign.processes.vendors import vendors
from tests.processes.procurement.payment.test_invoice_process import Desk
from tests.processes.procurement.purchase import GO
from tests.processes.procurement.test_budgets import SETTINGS, budgeted, proposed
from tests.servers import Server
from tests.web.office import decide, office_of, words

HEADERS = "廠商代號 廠商名稱 簡稱 統一編號 地址 E-mail 稅率 付款條件 銀行代碼 戶名 銀行帳號 電話"


def sheet(account):
    book = Workbook()
    rows = book.active
    rows.append(["合格廠商名冊"])
    rows.append(HEADERS.split())
    steel = ["A001", "範例鋼鐵股份有限公司", "範鋼", 4595257, "高雄市", "a@example.com", 0.05]
    rows.append([*steel, "月結60天", "004", "範例鋼鐵股份有限公司", account, "07-000-0000"])
    rows.append(["0002", "範例五金行"])
    for cell, shown in {"D3": "00000000", "G3": "0%", "K3": "000000000000"}.items():
        rows[cell].number_format = shown
    book.save(content := BytesIO())
    return content.getvalue()


@pytest.mark.more
def test_sheets_of_vendors_and_budgets_are_imported_and_signed(tmp_path):
    with Server(tmp_path, "procurement", "vendors", "budgets") as server:
        token = server.add_user("bea", "buyer")

        def load(register, content, *flags):
            (file := tmp_path / "sheet").write_bytes(content)
            args = ["register", "import", register, str(file), *flags]
            done = CliRunner().invoke(app, [*args, "--url", server.url, "--token", token])
            return done.output + str(done.exception or "")

        with office_of(create_app(procurement, vendors, budgets, db=server.db)) as office:
            finance = office.person("fred", "finance")

            def sign_all():
                pages = set(re.findall(r"/inbox/[\w-]+/record", finance.get("/inbox").text))
                read = " ".join(words(finance.get(page)) for page in pages)
                for page in pages:
                    decide(finance, page)
                return read

            assert "add --ignore L" in load("vendors", sheet(12345678))
            assert "1 saved, 1 waiting" in load("vendors", sheet(12345678), "--ignore", "電話")
            assert "04595257" in sign_all()
            changed = load("vendors", sheet("0099-1234-5678"), "--ignore", "電話")
            assert "1 unchanged, 1 waiting" in changed
            assert "Before: 000012345678 After: 0099-1234-5678" in sign_all()

            years = "成本中心,年度,預算金額,負責人\nWorks,2027,5 EUR,olga\nWorks,2028,6 EUR,olga\n"
            assert "2 waiting" in load("budgets", years.encode())
            sign_all()
            assert "2 unchanged" in load("budgets", years.replace("Works", "works").encode())
            assert "Row 2 has this key" in load("budgets", years.replace("2028", "2027").encode())
            assert "Works / 2028" in words(finance.get("/ui/registers/budgets"))
            assert 'value="2028"' in finance.get("/inbox/new/budgets?key=works / 2028").text
        server.run("audit", "verify")


def test_the_pages_of_a_vendor_a_budget_and_an_award(open_office, db):
    start = datetime(datetime.now(UTC).year, 1, 1, 9, tzinfo=UTC)
    office = open_office(vendors, budgets, start=start, db=db, procurement=SETTINGS)
    budgeted(office, year=start.year)
    office.agent.open({"code": "V1", "name": "Alpha GmbH"}, process=vendors).accepted()
    late = proposed(office, 50, need_by=str(start.date() + timedelta(1))).sign().send(GO)
    booked_late = proposed(office, 10, need_by=str(start.date())).sign().send(GO)
    office.harness.advance(timedelta(days=4))
    booked_late.send(booked_late.receipt("10 piece") | {"date": str(start.date())})
    late.delivered("20 piece", close=True)
    with office_of(create_app(procurement, vendors, budgets, db=db, procurement=SETTINGS)) as site:
        owner, finance = site.person("olga"), site.person("fred", "finance")
        over = proposed(office, 80)
        proposed(office, 5).sign()
        vendor = words(finance.get("/ui/registers/vendors/record?key=v1"))
        for said in ("Ordered, net 600.00 EUR", "on time 1 of 2", "closed short 3 days late"):
            assert said in vendor
        budget = words(finance.get(f"/ui/registers/budgets/record?key=Works / {start.year}"))
        assert "Committed 350.00 EUR Left 650.00 EUR" in budget
        address = f"/inbox/{over.id}/s09_award"
        assert address in owner.get("/inbox").text
        assert site.person("otto").get(address).status_code == 404
        award = words(owner.get(address))
        assert "by 100.00 EUR" in award and "Left after this award -150.00 EUR" in award
        assert "金額 1,000.00 EUR" in words(
            owner.get(address, headers={"accept-language": "zh-TW"})
        )
        assert decide(owner, address, "reject", comment="No money") == over.id
        assert "No money" in words(owner.get(f"/ui/cases/{over.id}"))


@pytest.mark.parametrize(("owner", "known"), [("ｏｌｇａ", True), ("Olga", True), ("olaf", False)])
def test_a_budgets_page_finds_its_owner_as_an_award_does(open_office, db, owner, known):
    office = open_office(budgets, db=db, procurement=SETTINGS)
    budgeted(office, owner=owner, year=2030)
    with office_of(create_app(procurement, budgets, db=db, procurement=SETTINGS)) as site:
        site.person("olga")
        page = site.person("fred", "finance").get("/ui/registers/budgets/record?key=Works / 2030")
        assert "Committed" in words(page)
        assert ("No account is named" not in words(page)) == known


def test_what_the_inbox_offers_and_how_cases_and_records_are_named(open_office, db):
    served = vendors, invoice, payment_run
    office = open_office(*served, db=db, procurement=SETTINGS)
    desk = Desk(office)
    desk.register()
    purchase, early = desk.order(), desk.match("110 EUR", "PO-000001")
    purchase.delivered("10 piece")
    assert office.buy(currency="none").reply.errors
    with office_of(create_app(procurement, *served, db=db, procurement=SETTINGS)) as site:
        buyer, clerk = site.person("bea", "buyer"), site.person("carl", "warehouse")
        run = "/inbox/new/payment_run"
        assert run in buyer.get("/inbox").text and run not in clerk.get("/inbox").text
        assert (buyer.get(run).status_code, clerk.get(run).status_code) == (200, 403)
        assert f"/inbox/{early.case_id}/match" in buyer.get("/inbox").text
        assert "Not filled in" in words(buyer.get("/ui"))
        assert "Alpha · A" in words(buyer.get("/ui/registers/vendors/record?key=a"))
