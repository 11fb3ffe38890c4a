"""Keeps a database of this version, which each later one must open.

    python -m tests.releases.make

VERSION.sql is the database. VERSION.json says how each case read then, and what moves it on.
"""

import json
import sqlite3
import sys
import tempfile
import tomllib
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from types import SimpleNamespace

from stepsign.cli.loader import load_processes
from stepsign.processes import BESIDE_PROCUREMENT, BUILT_IN
from stepsign.testing import Harness
from tests.paths import ROOT
from tests.processes.procurement import purchase
from tests.processes.travel.trips import GO, TRIP, finish
from tests.servers import Server

HERE = Path(__file__).parent
SIGN = "sign"
ERP = {"command": sys.executable, "args": ["-m", "stepsign", "sales", "erp"]}
ENQUIRY = {"product": "steel plate", "quantity": "80 sheet"}
BANK = {"holder": "Holder", "account": "DE89370400440532013000"}
BY_RUN = {"procurement": {"pay_by": "run", "bank": BANK, "direct_limit": "9000 EUR"}}


def purchases(harness, agent, signer):
    """Like the others, it yields each case's last reply, and its next move if it is open."""
    office = SimpleNamespace(harness=harness, agent=agent, boss=signer)
    quotes = [purchase.quote("20 EUR/piece"), purchase.quote("22 EUR/piece", "Beta")]
    buy = partial(purchase.Purchase, office, cost_centre="Works")
    done = buy(title="螺栓").quoted(quotes[0])
    done.send({"send_back": "s04_quotes", "comment": "A late quote"}).requoted(*quotes).awarded()
    done.delivered("4 piece").pay()
    done.delivered("6 piece").pay(done.invoice("120 EUR"))
    yield done.send(GO).reply, None
    awards = {"awards": [{"line": 1, "vendor": "Alpha"}]}
    yield buy().quoted(*quotes).send(awards).reply, SIGN
    half = buy().quoted(*quotes).awarded()
    half.delivered("3 piece").pay()
    yield half.reply, half.receipt("7 piece")


def months(harness, agent, signer):
    """Registers and the order book, with a paid invoice, one in a run and one that waits."""
    vendors, budgets, invoice, run = load_processes(
        ["vendors", "budgets", "invoice", "payment_run"]
    )
    office = SimpleNamespace(harness=harness, agent=agent, boss=signer)
    today = harness.now.date()

    def signed(reply):
        return signer.sign(reply.accepted().case_id).accepted()

    def proposed(answer, process):
        return agent.send(agent.open(answer, process=process).accepted().case_id, GO).accepted()

    def billed(number):
        paper = {"vendor": "Delta", "number": number, "date": str(today), "total": "22 EUR"}
        lines = [{"line": 1, "quantity": "2 piece"}]
        return proposed(paper | {"order_numbers": [order_number], "lines": lines}, invoice)

    record = {"code": "D", "name": "Delta", "bank": BANK, "invoicing": "separately"}
    yield signed(agent.open(record, process=vendors)), None
    yield agent.open(record | {"code": "E", "name": "Epsilon"}, process=vendors), SIGN
    budget = {"cost_centre": "Works", "year": today.year, "amount": "5000 EUR", "owner": "owner"}
    harness.person("owner")
    yield signed(agent.open(budget, process=budgets)), None
    bolts = purchase.line("10 piece", price="10 EUR/piece", tax_rate=10)
    order = purchase.Purchase(office, bolts, route="direct", vendor="Delta", cost_centre="Works")
    order.send(GO, GO).sign().send(GO).delivered("6 piece")
    order_number = order.orders[0]["number"]
    yield order.reply, order.receipt("4 piece")
    yield signed(billed("D-1")), None
    yield agent.send(signed(proposed({"pay_on": str(today)}, run)).case_id, GO), None
    yield signed(billed("D-2")), None
    yield proposed({"pay_on": str(today)}, run), SIGN
    yield billed("D-3"), SIGN


def claims(harness, agent, signer):
    taxi = {"date": "2024-02-12", "amount": "30 USD", "purpose": "Taxi", "receipt": "taxi.txt"}
    yield agent.open(taxi, files={"taxi.txt": b"Taxi 30 USD"}), None
    yield agent.open({"date": "2024-02-13", "amount": "300 USD", "purpose": "Hotel"}), SIGN
    yield agent.open("Ich möchte 18$ für das Abendessen zurückhaben"), {"date": "2024-02-14"}


def trips(harness, agent, signer):
    yield finish(agent, agent.open(TRIP)), None
    yield agent.send(agent.open(TRIP).case_id, GO), GO
    yield agent.cancel(agent.send(agent.open(TRIP).case_id, GO).case_id), None


def quotations(harness, agent, signer):
    yield agent.open(ENQUIRY | {"stock": "120 sheet"}), None
    yield agent.open(ENQUIRY), ENQUIRY | {"stock": "10 sheet"}


def enquiries(harness, agent, signer):
    yield finish(agent, agent.open(ENQUIRY)), None
    stocked = agent.send(agent.open(ENQUIRY).case_id, GO)
    yield stocked, {"send_back": "enquiry", "comment": "Fewer will do"}


def record(db, play, *served, **settings):
    settings |= {"db": db, "timezone": "UTC", "allow_hosts": ["127.0.0.1"]}
    with Harness(*load_processes(served), **settings) as harness:
        names = {"agent": f"{play.__name__} agent", "signer": f"{play.__name__} signer"}
        agent = harness.agent(names["agent"], "buyer", "warehouse")
        signer = harness.person(names["signer"], "manager", "finance")
        cases = []
        for last, move in play(harness, agent, signer):
            reply = agent.get(last.case_id)
            assert bool(reply.open) == bool(move), reply
            read = {"state": reply.state, "step": reply.step, "results": reply.results}
            cases.append({"id": reply.case_id, "read": read, "next": move})
    return names | {"served": served, "cases": cases}


def dump(db):
    """With each table after those that it refers to. Tokens are kept only as hashes."""
    with closing(sqlite3.connect(db)) as database:
        database.execute("DELETE FROM secrets")
        made = database.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL")
        made = [row for row in made if not row[1].startswith("sqlite_")]
        tables = {name: sql for kind, name, sql in made if kind == "table"}

        def pragma(column, of, table):
            return [row[0] for row in database.execute(f'SELECT "{column}" FROM {of}(?)', [table])]

        parents = {
            t: sorted({*pragma("table", "pragma_foreign_key_list", t)} - {t}) for t in tables
        }
        statements = ["BEGIN"]
        for table in TopologicalSorter(parents).static_order():
            cells = ", ".join(f'quote("{c}")' for c in pragma("name", "pragma_table_info", table))
            rows = database.execute(f'SELECT {cells} FROM "{table}"')
            statements += [tables[table]]
            statements += [f'INSERT INTO "{table}" VALUES ({",".join(row)})' for row in rows]
        statements += [sql for kind, _, sql in made if kind != "table"]
    return "".join(f"{statement};\n" for statement in [*statements, "COMMIT"])


def main():
    with tempfile.TemporaryDirectory() as folder:
        db = str(Path(folder) / "release.db")
        with Server(Path(folder), "quote", "--open") as supplier:
            agents = {"quote": {"url": f"{supplier.url}/agents/quote"}}
            processes = {
                "payment_run": record(db, months, "procurement", *BESIDE_PROCUREMENT, **BY_RUN)
                | {"settings": BY_RUN},
                "procurement": record(db, purchases, "procurement"),
                "expense": record(db, claims, "expense"),
                "travel": record(db, trips, "travel"),
                "quote": record(db, quotations, "quote"),
                "sales": record(db, enquiries, "sales", agents=agents, mcp_servers={"erp": ERP}),
            }
        sql = dump(db)
    assert {name for kept in processes.values() for name in kept["served"]} == {*BUILT_IN}
    assert not any(path in sql for path in (folder, sys.prefix, str(ROOT)))
    notes = {"made_at": datetime.now(UTC).isoformat(), "processes": processes}
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    for suffix, text in (("sql", sql), ("json", json.dumps(notes, ensure_ascii=False) + "\n")):
        (HERE / f"{version}.{suffix}").write_bytes(text.encode())


if __name__ == "__main__":
    main()
