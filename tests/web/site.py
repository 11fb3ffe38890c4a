"""The real app in process, and what a browser does with its forms."""

import re
from contextlib import contextmanager
from datetime import timedelta
from html import unescape

import httpx
from starlette.testclient import TestClient

from stepsign.app import App, system_clock
from stepsign.auth import accounts
from stepsign.settings.model import load_settings

URL = "http://localhost"


class Site:
    def __init__(self, process, authenticate=None, **settings):
        self.ahead = timedelta()
        loaded = load_settings([process], settings, ambient=False)
        self.app = App([process], loaded, lambda: system_clock() + self.ahead, authenticate)
        self.engine, self.router = self.app.open()

    def admin(self, command, *args, **more):
        with self.engine.store.writing() as connection:
            return command(connection, *args, **more)

    def add(self, name, kind, *roles, acts_for=None):
        return self.admin(accounts.add_caller, name, kind, roles, self.engine.clock(), acts_for)

    def link(self, name):
        return self.admin(accounts.login_link, name, URL, self.engine.clock())

    def client(self, token=None, address="127.0.0.1"):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        transport = httpx.ASGITransport(self.app, client=(address, 1))
        return httpx.AsyncClient(transport=transport, base_url=URL, headers=headers)


@contextmanager
def running(process, **settings):
    site = Site(process, **settings)
    try:
        yield site
    finally:
        site.engine.store.close()


def submit(browser, page, having, **values):
    """Posts the first form on the page that has this field, with its hidden fields."""
    forms = re.findall(r"<form.*?</form>", page.text, re.DOTALL)
    form = next(form for form in forms if f'name="{having}"' in form)
    hidden = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', form)
    action = re.match(r'<form[^>]* action="([^"]*)"', form)
    address = page.url.join(unescape(action[1])) if action else page.url
    return browser.post(address, data={name: unescape(value) for name, value in hidden} | values)


def log_in(app, name, *roles):
    """A new person's browser."""
    engine, browser = app.open()[0], TestClient(app, "http://127.0.0.1")
    with engine.store.writing() as connection:
        token = accounts.add_caller(connection, name, "person", roles, engine.clock())
    browser.post("/login", data={"token": token})
    return browser
