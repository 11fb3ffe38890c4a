"""The signing path in a stock Firefox, which Selenium can drive and Playwright cannot."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import staleness_of
from selenium.webdriver.support.wait import WebDriverWait

from stepsign.auth.accounts import login_link
from tests.web.test_deciding import claim, office, replace_claim, server, state  # noqa: F401

pytestmark = pytest.mark.more

IN_SIGHT = """const box = arguments[0].getBoundingClientRect();
return box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth"""


@pytest.fixture
def firefox():
    binary, driver = shutil.which("firefox-esr"), shutil.which("geckodriver")
    if not (binary and driver):
        pytest.skip("firefox-esr or geckodriver is not installed")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("--headless")
    options.set_preference("intl.accept_languages", "en-US")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.set_window_size(500, 900)
        browser.implicitly_wait(30)
        yield browser


def test_a_replaced_claim_is_announced_and_then_signed_twice(office, server, firefox):  # noqa: F811
    case_id = claim(office, purpose="Party")

    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def open_as(name):
        with server.engine.store.writing() as connection:
            link = login_link(connection, name, server.url, office.harness.now)
        firefox.delete_all_cookies()
        firefox.get(link)
        firefox.get(f"{server.url}/inbox/{case_id}/claim")

    def press(name):
        button = firefox.find_element(By.XPATH, f'//button[normalize-space()="{name}"]')
        button.click()
        WebDriverWait(firefox, 30).until(staleness_of(button))

    def approve():
        find("[name=acknowledge]").click()
        press("Approve 1,500.00 EUR")

    open_as("ann")
    replace_claim(office, case_id, purpose="Party", total="1500 EUR")
    press("Send back")
    assert "This changed after you opened" in find("[role=alert]").text
    assert find(".amounts").text == "150.00 EUR → 1,500.00 EUR"
    for part in ("h1 .amount", ".amounts", "button[value=approve]"):
        assert firefox.execute_script(IN_SIGHT, find(part)), part
    press("Reject…")
    press("Back to the proposal")
    approve()
    assert state(office, case_id) == "auth-required"
    open_as("bob")
    approve()
    assert state(office, case_id) == "completed"
