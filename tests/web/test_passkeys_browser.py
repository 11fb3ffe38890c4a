"""People enrol, confirm and sign with Chromium's virtual authenticator."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from playwright.sync_api import expect

from stepsign import create_app
from stepsign.app import system_clock
from stepsign.audit.verify import export_pin, verify_all
from stepsign.auth import passkeys
from stepsign.store.database import Store
from tests.web.browser import PHONE, check_page, press, serving
from tests.web.test_passkeys import fund, proposal

DEVICE = {
    "protocol": "ctap2",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
}


@pytest.fixture
def server(tmp_path):
    with serving(create_app(fund, db=tmp_path / "test.db", signing="passkey")) as server:
        server.address, server.url = server.url, server.url.replace("127.0.0.1", "localhost")
        yield server


def enrol(page):
    """Gives the passkey's code, and a switch for whether the device knows its owner."""
    session = page.context.new_cdp_session(page)
    session.send("WebAuthn.enable")
    device = session.send("WebAuthn.addVirtualAuthenticator", {"options": DEVICE})
    page.goto("/account")
    page.get_by_label("Name of this device").fill("<b>Phone</b>")
    press(page, "Add a passkey")
    check_page(page)

    def knows(owner):
        session.send("WebAuthn.setUserVerified", device | {"isUserVerified": owner})

    return page.locator("strong + code").inner_text(), knows


def test_two_people_enrol_and_approve(server, log_in):
    with ThreadPoolExecutor() as thread:  # Playwright has this thread's event loop
        case = thread.submit(proposal, server.db).result()
    boss, cashier = log_in("boss", "manager", **PHONE), log_in("cashier", "finance")
    boss.goto(f"/inbox/{case}/grant")
    expect(boss.locator("main")).to_contain_text("you have none that is confirmed")
    code, knows = enrol(boss)
    with closing(Store(server.db)) as store, store.writing() as db:
        passkeys.confirm_first(db, "boss", code, system_clock)
    code, _ = enrol(cashier)
    boss.reload()
    boss.get_by_label("The passkey's code").fill(code)
    check_page(boss)
    press(boss, "Confirm with my passkey")

    boss.goto(f"/inbox/{case}/grant")
    knows(False)
    boss.get_by_role("button", name="Approve").click()
    expect(boss.get_by_text("Your device gave no answer")).to_be_visible()
    check_page(boss)
    knows(True)
    for page in boss, cashier:
        page.goto(f"/inbox/{case}/grant")
        press(page, "Approve 900.00 EUR")
    cashier.goto(f"/ui/cases/{case}")
    expect(cashier.get_by_text("Signed with a passkey")).to_have_count(2)
    with closing(Store(server.db)) as store:
        assert list(verify_all(store, export_pin(store))) == [(case, [])]

    named, server.url = server.url, server.address
    by_address = log_in("boss")
    by_address.goto("/account")
    link = by_address.get_by_role("link", name="Open this page there")
    expect(link).to_have_attribute("href", f"{named}/account")
