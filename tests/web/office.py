"""A running server, and the browsers of the people who work on it."""

import re
import time
from contextlib import contextmanager
from html import unescape

from starlette.testclient import TestClient

from stepsign.auth import sessions
from stepsign.auth.accounts import add_caller
from stepsign.store.identity import accounts
from tests.web.site import submit


class Office:
    def __init__(self, app, run):
        self.app, self.run = app, run
        self.engine = app.open()[0]

    def person(self, name, *roles):
        browser, now = TestClient(self.app, "http://127.0.0.1"), self.engine.clock()
        browser.portal = self.run.portal  # the loop that the server's worker runs on
        with self.engine.store.writing() as connection:
            add_caller(connection, name, "person", roles, now)
            token = accounts.issue(connection, name, "session", now)
        browser.cookies[sessions._cookie_name(browser.build_request("GET", "/"))] = token
        return browser


@contextmanager
def office_of(app):
    with TestClient(app, "http://127.0.0.1") as run:
        yield Office(app, run)


def words(page):
    """What a person reads."""
    assert page.status_code == 200, page.text
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", page.text)).split())


def answer(browser, address, values):
    """Fills in a step's form, and gives the case's id."""
    return case_of(submit(browser, browser.get(address), "_message", **values))


def decide(browser, address, decision="approve", **values):
    return case_of(submit(browser, browser.get(address), "digest", decision=decision, **values))


def case_of(receipt):
    assert receipt.url.path == "/inbox", receipt.text
    return receipt.url.params["case"]


def once(browser, address, text):
    """The page, as soon as the server's own work has put this on it."""
    for _ in range(300):
        if text in words(page := browser.get(address)):
            return page
        time.sleep(0.1)
    raise AssertionError(words(page))
