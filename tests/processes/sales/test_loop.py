"""The sample ERP, sales and quote as three programs, with faults between the last two."""

import json
import sqlite3
import sys
import threading
import time
import uuid
from contextlib import closing

import httpx
import pytest

from stepsign.demo.subprocesses import AGENT, add_callers
from tests.processes.sales.proxy import Proxy
from tests.servers import Server

PATIENCE = 90
TIMEOUT = 2
ERP = {"command": sys.executable, "args": ["-m", "stepsign", "sales", "erp"]}
PRICES = {"steel plate": {"price": "96.40 USD/sheet"}}


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class Loop:
    def __init__(self, sales, quote, proxy, token):
        self.sales, self.quote, self.proxy = sales, quote, proxy
        self._headers = {"Authorization": f"Bearer {token}", "A2A-Version": "1.0"}

    def send(self, case, answer):
        message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"data": answer}]}
        params = {
            "message": message | ({"taskId": case} if case else {}),
            "configuration": {"returnImmediately": True},
        }
        call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}
        return self._ask("POST", "/agents/sales/a2a", json=call)["result"]["task"]["id"]

    def settled(self, case):
        def at_rest():
            record = self._ask("GET", f"/api/cases/{case}")
            return record["state"] != "working" and record

        return until(at_rest)

    def proceed(self, case):
        return self.settled(self.send(case, {"proceed": True}))

    def stocked(self, product="steel plate", quantity="80 sheet"):
        """A case at the gate of its quotation."""
        case = self.send(None, {"product": product, "quantity": quantity})
        assert "stock" in (record := self.proceed(case))["results"], record["open"]
        self._before, self.proxy.messages = self._at_quote(), 0
        return case

    def made(self):
        """The tasks at quote since then, each with its state and its quotation's number."""
        return self._at_quote()[len(self._before) :]

    def assert_one_quotation(self, case):
        record = self.settled(case)
        if record["state"] == "input-required":  # the attempts ran out while a server was down
            record = self.proceed(case)
        assert record["state"] == "completed", record["open"]
        quoted = record["results"]["quotation"]
        assert self.made() == [(quoted["task_id"], "completed", quoted["number"])]
        assert quoted["total"] == "7712.00 USD"

    def _at_quote(self):
        sql = """SELECT c.id, c.state, q.number FROM cases c
                 LEFT JOIN quote_quotation q ON q.case_id = c.id ORDER BY c.opened_at"""
        with closing(sqlite3.connect(self.quote.db)) as database:
            return database.execute(sql).fetchall()

    def _ask(self, method, path, **more):
        options = {"headers": self._headers, "timeout": PATIENCE, "trust_env": False} | more
        return httpx.request(method, self.sales.url + path, **options).json()


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    quick = ("--lease-seconds", 1)
    quote = Server(
        tmp_path_factory.mktemp("quote"), "quote", *quick, "--quote.products", json.dumps(PRICES)
    )
    token = add_callers(quote.db, [], {}, agent="sales")["sales"]
    with quote, Proxy(quote.url) as proxy:
        agents = {"quote": {"url": f"{proxy.url}/agents/quote", "token": token, "timeout": TIMEOUT}}
        flags = ("--agents", json.dumps(agents), "--mcp-servers", json.dumps({"erp": ERP}))
        sales = Server(tmp_path_factory.mktemp("sales"), "sales", *quick, *flags)
        token = add_callers(sales.db, [], {})[AGENT]
        with sales:
            yield Loop(sales, quote, proxy, token)


def test_the_card_of_quote_names_its_skill(loop):
    card = httpx.get(f"{loop.quote.url}/.well-known/agent-card.json", trust_env=False).json()
    assert [skill["id"] for skill in card["skills"]] == ["generate-quote"]


def test_short_stock_comes_from_the_erp_and_is_stated(loop):
    results = loop.proceed(loop.stocked("Steel  Plate", "121 sheet"))["results"]
    assert results["stock"] == {"stock": "120 sheet", "source": "Sample ERP, with invented data"}
    assert results["quotation"]["short_stock"]
    assert "120 sheet on hand" in results["quotation"]["note"]


def test_a_product_that_the_erp_lacks_is_mended_by_sending_back(loop):
    case = loop.send(None, {"product": "steel plait", "quantity": "80 sheet"})
    assert loop.proceed(case)["open"][0]["errors"][0]["code"] == "unknown_product"
    loop.send(case, {"send_back": "enquiry", "comment": "Misspelt"})
    loop.send(case, {"product": "steel plate", "quantity": "80 sheet"})
    loop.proceed(case)
    assert loop.proceed(case)["state"] == "completed"


def test_a_product_with_no_price_leaves_no_quotation_and_no_open_task(loop):
    case = loop.stocked("bolt M8", "100 piece")
    (error,) = loop.proceed(case)["open"][0]["errors"]
    assert error["code"] == "not_quoted" and "no price for bolt M8" in error["message"]
    assert [task[1:] for task in loop.made()] == [("canceled", None)]
    loop.send(case, {"send_back": "enquiry", "comment": "Not sold"})
    assert loop.settled(case)["steps"] == ["enquiry"]


def test_a_quotation_for_another_quantity_fails_the_case(loop, monkeypatch):
    monkeypatch.setattr(loop.proxy, "rewrite", lambda body: body.replace(b"80 sheet", b"90 sheet"))
    record = loop.proceed(loop.stocked())
    assert record["state"] == "failed" and "90 sheet" in record["reason"]


def test_a_dropped_reply(loop):
    case = loop.stocked()
    loop.proxy.after = lambda: False
    loop.send(case, {"proceed": True})
    loop.assert_one_quotation(case)
    assert loop.proxy.messages > 1


@pytest.mark.parametrize("held", ["after", "before"], ids=["reply", "request"])
def test_a_message_delayed_until_after_its_retry(loop, held):
    case, let_go, passed = loop.stocked(), threading.Event(), threading.Event()
    loop.proxy.after = lambda: passed.set() or True
    setattr(loop.proxy, held, lambda: let_go.wait(PATIENCE))
    loop.send(case, {"proceed": True})
    loop.assert_one_quotation(case)
    let_go.set()
    assert held == "after" or passed.wait(PATIENCE)
    loop.assert_one_quotation(case)
    assert loop.proxy.messages > 1


@pytest.mark.parametrize(
    ("side", "moment", "quotations"),
    [("quote", "before", 0), ("quote", "after", 1), ("sales", "after", 1)],
)
def test_a_side_is_killed(loop, side, moment, quotations):
    case, victim = loop.stocked(), getattr(loop, side)
    released, killed = threading.Event(), threading.Event()

    def kill():
        released.wait(PATIENCE)
        victim.kill()
        killed.set()

    setattr(loop.proxy, moment, kill)
    loop.send(case, {"proceed": True})
    released.set()
    assert killed.wait(PATIENCE)
    assert len(loop.made()) == quotations
    victim.start()
    loop.assert_one_quotation(case)
    assert loop.proxy.messages > 1
