"""What every page has around it, and the pages that stand beside the cases, in a real browser."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from pydantic import BaseModel

from stepsign import Register, Signer
from stepsign.app import App
from stepsign.settings.model import load_settings
from stepsign.testing import Harness
from stepsign.values import Money
from tests.web.browser import PHONE, check_page, serving


class Vendor(BaseModel):
    code: str
    name: str
    account: str | None = None
    limit: Money | None = None
    blocked: bool = False


signer = Signer("finance", when=lambda case, vendor: vendor.code == "V3")
vendors = Register("vendors", Vendor, key="code", role="buyer", signers=[signer])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    given = {"db": str(tmp_path_factory.mktemp("frame") / "test.db")}

    def fill():
        with Harness(vendors, **given) as harness:
            buyer = harness.person("buyer", "buyer", "admin")
            harness.person("finance", "finance")
            for code, name in ("V1", "範例鋼鐵股份有限公司"), ("V2", "Zinc " * 40), ("V3", "Tin"):
                account = "DE02120300000000202051"
                buyer.open({"code": code, "name": name, "account": account, "limit": "5000 EUR"})

    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop
        pool.submit(fill).result()
    with serving(App([vendors], load_settings([vendors], given, ambient=False))) as running:
        yield running


def test_the_bar_counts_what_waits_and_its_search_opens_on_a_phone(log_in):
    page = log_in("finance", **PHONE)
    expect(page.get_by_role("link", name="Inbox 1")).to_be_visible()
    box = page.get_by_role("banner").get_by_role("searchbox")
    box.click()
    assert box.bounding_box()["width"] > 300
    box.fill("Tin")
    box.press("Enter")
    expect(page).to_have_url("/ui?q=Tin")


def test_the_other_pages_fit_a_phone_in_german(log_in):
    page = log_in("buyer", **PHONE, locale="de")
    records = "/ui/registers/vendors"
    for path in "/deputy", "/hand-over", "/ui/cases/x", f"{records}/record?key=V1", records:
        page.goto(path)
        check_page(page)
    expect(page.locator("tbody tr").first).to_contain_text("5.000,00")


def test_an_unknown_address_gives_a_browser_a_page(log_in):
    page = log_in("finance", locale="de")
    assert page.goto("/ui/case/17").status == 404
    expect(page.locator("main")).to_contain_text("Diese Seite gibt es nicht.")
    assert page.request.get("/ui/case/17").text() == "Not Found"
    page.context.clear_cookies()
    page.goto("/reply/cut-off")  # a vendor has no inbox
    expect(page.locator("main a")).to_have_count(0)
    check_page(page)


@pytest.mark.parametrize(
    ("locale", "money"), [("de", "z. B. 36.056,04 CNY"), ("zh-TW", "例：36,056.04 CNY")]
)
def test_an_example_is_written_as_its_reader_would(log_in, locale, money):
    page = log_in("buyer", locale=locale)
    page.goto("/inbox/new/vendors")
    expect(page.locator("[name=limit]")).to_have_attribute("placeholder", money)
