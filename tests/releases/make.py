"""Keeps a database of this version, which each later one must open.

    python -m tests.releases.make

VERSION.sql is the database. VERSION.json says how each case read then, and what moves it on.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

from stepsign.processes import BUILT_IN
from stepsign.processes.expense import expense
from stepsign.processes.procurement import procurement
from stepsign.processes.quote import quote
from stepsign.processes.sales import sales
from stepsign.processes.travel import travel
from stepsign.testing import Harness
from tests.paths import ROOT
from tests.processes.procurement import purchase
from tests.processes.travel.trips import GO, TRIP, finish
from tests.servers import Server

HERE = Path(__file__).parent
SIGN = "sign"
ERP = {"command": sys.executable, "args": ["-m", "stepsign", "sales", "erp"]}
ENQUIRY = {"product": "steel plate", "quantity": "80 sheet"}


def purchases(harness, agent, signer):
    """Like the others, it yields each case's last reply, and its next move if it is open."""
    office = SimpleNamespace(harness=harness, agent=agent, boss=signer)
    quotes = [purchase.quote("20 EUR/piece"), purchase.quote("22 EUR/piece", "Beta")]
    done = purchase.Purchase(office, title="螺栓").quoted(quotes[0])
    done.send({"send_back": "s04_quotes", "comment": "A late quote"}).requoted(*quotes).awarded()
    done.delivered("4 piece").pay()
    done.delivered("6 piece").pay(done.invoice("120 EUR"))
    yield done.send(GO).reply, None
    awards = {"awards": [{"line": 1, "vendor": "Alpha"}]}
    yield purchase.Purchase(office).quoted(*quotes).send(awards).reply, SIGN
    half = purchase.Purchase(office).quoted(*quotes).awarded()
    half.delivered("3 piece").pay()
    yield half.reply, half.receipt("7 piece")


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


def record(db, process, play, **settings):
    with Harness(process, db=db, timezone="UTC", allow_hosts=["127.0.0.1"], **settings) as harness:
        names = {"agent": f"{process.name} agent", "signer": f"{process.name} signer"}
        agent = harness.agent(names["agent"], "buyer", "warehouse")
        signer = harness.person(names["signer"], "manager", "finance")
        cases = []
        for last, move in play(harness, agent, signer):
            reply = agent.get(last.case_id)
            assert bool(reply.open) == bool(move), reply
            read = {"state": reply.state, "step": reply.step, "results": reply.results}
            cases.append({"id": reply.case_id, "read": read, "next": move})
    return names | {"cases": cases}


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
                "procurement": record(db, procurement, purchases),
                "expense": record(db, expense, claims),
                "travel": record(db, travel, trips),
                "quote": record(db, quote, quotations),
                "sales": record(db, sales, enquiries, agents=agents, mcp_servers={"erp": ERP}),
            }
        sql = dump(db)
    assert processes.keys() == set(BUILT_IN)
    assert not any(path in sql for path in (folder, sys.prefix, str(ROOT)))
    notes = {"made_at": datetime.now(UTC).isoformat(), "processes": processes}
    for suffix, text in (("sql", sql), ("json", json.dumps(notes, ensure_ascii=False) + "\n")):
        (HERE / f"{version('stepsign')}.{suffix}").write_bytes(text.encode())


if __name__ == "__main__":
    main()
