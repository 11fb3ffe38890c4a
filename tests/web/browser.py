"""People at a real Chromium.

Every test may ask for `log_in`. It needs a fixture `server`: a `tests.servers.Server`, or what
`serving` gives.

    page = log_in("ann", "manager", **PHONE)
    page.goto("/inbox")
    check_page(page)
    press(page, "Approve")
"""

import shutil
import socket
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import uvicorn
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from stepsign.auth import accounts
from stepsign.store.database import Store

PHONE = {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

expect.set_options(timeout=30_000)


@contextmanager
def serving(app, listening=None):
    """Runs an `App`, whose database is a file, in a thread. Gives its `url`, `db` and `engine`."""
    engine = app.open()[0]
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with listening or socket.create_server(("127.0.0.1", 0)) as listening:
        url = f"http://127.0.0.1:{listening.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        try:
            yield SimpleNamespace(url=url, db=engine.settings.db, engine=engine)
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def log_in(browser, server):
    """Gives a page on which a person followed their login link. With roles, adds the person.

    A script error or a breach of the content policy fails the test.
    """
    contexts, faults = [], []

    def page_of(name, *roles, **device):
        with closing(Store(server.db)) as store, store.writing() as connection:
            if roles:
                accounts.add_caller(connection, name, "person", roles, datetime.now(UTC))
            link = accounts.login_link(connection, name, server.url, datetime.now(UTC))
        contexts.append(browser.new_context(**{"locale": "en-US", "base_url": server.url} | device))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(link)
        return page

    yield page_of
    for context in contexts:
        context.close()
    assert faults == []


def check_page(page):
    """Axe finds nothing serious, and the page does not scroll sideways."""
    found = Axe().run(page).response["violations"]
    serious = [v for v in found if v["impact"] in ("serious", "critical")]
    assert [(v["id"], [node["html"] for node in v["nodes"]]) for v in serious] == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()
