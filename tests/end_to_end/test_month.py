"""The month of `stepsign demo month`, over A2A. Its right values were worked out by hand."""

import time
from datetime import date

import httpx
import pytest
from lxml import etree
from playwright.sync_api import expect

from stepsign.demo.month import last_year_played
from stepsign.demo.month.office import FINANCE, open_office
from stepsign.demo.month.script import ADDRESS, PAGES, REPLIES, SETTINGS, Month
from stepsign.demo.threads import vendor_site
from tests.processes.procurement.mailbox import link_in, receiving
from tests.processes.procurement.test_month_end import hledger, needs_hledger
from tests.processes.procurement.test_payment_run import XSD
from tests.servers import run_command
from tests.web.browser import PHONE

JANUARY = (
    "Ordered and not delivered: 424000.00 TWD. Received and not invoiced: 12000.00 TWD. "
    "Approved and unpaid: 366471.00 TWD. Left of the budget: 214980.00 TWD. "
    "Debits less credits: 0.00."
)
RIGHT = [
    ("01-04", "PO-000001: 304500.00 TWD. The order is confirmed."),
    ("01-05", "PO-000002: 420000.00 TWD"),
    ("01-06", "PO-000003: 37800.00 TWD"),
    ("01-08", "Still due: 2 sheet"),
    ("01-11", "1071.00 TWD, due 2027-02-10"),
    ("01-12", "Still due: nothing. The purchase is completed."),
    ("01-13", "Refused: route_not_allowed"),
    ("01-15", "126000.00 TWD, due 2027-01-15"),
    ("01-15", "126000.00 TWD to Sample Machine D, 7000004."),
    ("01-18", "PO-000005: 60900.00 TWD, by steps 1, 2, 9, 10, 11, 12"),
    ("01-20", "Still due: nothing"),
    ("01-29", "Still due: 2 month"),
    ("01-31", "365400.00 TWD, due 2027-04-01"),
    ("01-31", "Refused: duplicate"),
    ("01-31", "Refused: duplicate"),
    ("02-01", JANUARY),
    (
        "02-02",
        "This award is over the 2027 budget of Works by 35020.00 TWD. "
        "Before it, 214980.00 TWD is left. It is rejected.",
    ),
    ("02-05", "-6090.00 TWD, due 2027-02-05"),
    ("02-10", "294000.00 TWD, due 2027-03-12"),
    (
        "03-12",
        "1071.00 TWD to Sample Tools B, 7000002; 294000.00 TWD to Sample Machine D, 7000004.",
    ),
    ("03-12", "Nothing can be paid on 2027-03-12. See what is left out, and why."),
    ("03-20", "It waits for: finance"),
    (
        "04-01",
        "359310.00 TWD to Sample Steel A, 7000001. A change to the bank account of Sample Steel A "
        "is pending. This run pays the signed account, 7000001.",
    ),
    ("04-02", JANUARY),
]
PAYABLE, NOT_INVOICED = "liabilities:payables", "liabilities:received not invoiced"


def on_a_phone(page, link, form):
    page.goto(link)
    if form == "quotation":
        page.locator("[name='prices.0.price']").fill("5,800")
        page.locator("[name='tax_rate']").fill("5")
    else:
        expect(page.locator("main")).to_contain_text("304,500")
        page.locator("[name='confirmed']").check()
    with page.expect_navigation():
        page.locator(f"form:has([name='_form'][value='{form}'])").get_by_role("button").last.click()


@needs_hledger
@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_a_month_of_buying_and_paying(db, request):
    phone = db.endswith(".db") and request.getfixturevalue("browser").new_page(**PHONE)

    def reply(form):
        count, deadline = [*REPLIES].index(form) + 1, time.monotonic() + 60
        while len(box.mails) < count and time.monotonic() < deadline:
            time.sleep(0.05)
        link = office.url + link_in(box.mails[count - 1])
        if phone:
            on_a_phone(phone, link, form)
        else:
            httpx.post(link, data={"_form": form} | REPLIES[form], trust_env=False, timeout=60)

    def balances(as_of):
        path = f"/api/reports/procurement/journal?format=hledger&as_of={as_of}"
        return dict(hledger(office.request(FINANCE, path).content, "balance", "--no-total"))

    with (
        receiving() as box,
        vendor_site(PAGES) as site,
        open_office(db, date(2027, 1, 4), smtp=box.smtp, procurement=SETTINGS) as office,
    ):
        month, happened, closings = Month(office, 2027, site, reply), [], []
        for event in month.play():
            happened.append((f"{event.day:%m-%d}", event.outcome))
            if event.what.startswith("Month end"):
                closings.append(office.report("journal", date(2027, 1, 31))["rows"])
        assert happened == RIGHT
        assert closings[0] == closings[1]
        assert [mail["To"] for mail in box.mails] == [ADDRESS] * 2  # the request, and the order

        assert balances("2027-01-31") == {
            "assets:bank clearing": "-126000.00 TWD",
            "assets:deposits paid": "126000.00 TWD",
            "assets:input tax": "17451.00 TWD",
            "expenses:purchases": "361020.00 TWD",
            PAYABLE: "-366471.00 TWD",
            NOT_INVOICED: "-12000.00 TWD",
        }
        assert balances("2027-04-02") == {
            "assets:bank clearing": "-780381.00 TWD",
            "assets:input tax": "37161.00 TWD",
            "expenses:purchases": "755220.00 TWD",
            NOT_INVOICED: "-12000.00 TWD",
        }

        transfers = []
        for each in month.runs:
            path = f"/api/cases/{each.id}/documents/batch/{each.results['batch']['number']}.xml"
            file = etree.fromstring(office.request(FINANCE, path).content)
            etree.XMLSchema(file=str(XSD)).assertValid(file)
            transfers += [
                (paid.findtext("{*}CdtrAcct//{*}Othr/{*}Id"), paid.findtext(".//{*}InstdAmt"))
                for paid in file.iterfind(".//{*}CdtTrfTxInf")
            ]
        assert [(account, float(amount)) for account, amount in transfers] == [
            ("7000004", 126_000),
            ("7000002", 1_071),
            ("7000004", 294_000),
            ("7000001", 359_310),
        ]
    verified = run_command("audit", "verify", "--db", db)
    assert verified.returncode == 0, verified.stdout + verified.stderr


def test_the_demo_lies_in_the_past():
    days = date(2027, 1, 1), date(2027, 4, 2), date(2027, 4, 3)
    assert [last_year_played(day) for day in days] == [2026, 2026, 2027]
