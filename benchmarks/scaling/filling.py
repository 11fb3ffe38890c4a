"""Databases of many waiting cases: a few real ones, and SQL copies of all their rows.

A copy's ledger holds the hashes of its original, so it would not pass an audit.
"""

import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.scaling.calling import Client
from stepsign.auth.accounts import add_caller
from stepsign.processes import BUILT_IN
from stepsign.store.database import Store
from tests.servers import Server

PROCESSES = (*BUILT_IN, Path(__file__).with_name("rounds.py"))
GO = {"proceed": True}
REQUISITION = {
    "title": "Steel plate",
    "department": "Works",
    "currency": "EUR",
    "need_by": str(datetime.now(UTC).date() + timedelta(days=45)),
    "lines": [{"item": "Steel plate", "quantity": "50 sheet"}],
}
_TIMES = {"opened_at", "updated_at", "finished_at", "since"}


@dataclass(frozen=True)
class Seed:
    path: Path
    buyer: str  # the token of a role holder, in whose inbox all the cases wait
    opener: str  # of a person with no role, who opened them all
    case_id: str


def seed(folder: Path) -> Seed:
    """Two orders: one waits for assignment, and the other for vendors."""
    with Server(folder, *PROCESSES) as server:
        with closing(Store(server.db)) as database, database.writing() as connection:
            buyer = add_caller(connection, "buyer", "person", ["buyer"], datetime.now(UTC))
            opener = add_caller(connection, "opener", "person", [], datetime.now(UTC))
        ids = [Client(server.port, opener).send("procurement", REQUISITION) for _ in range(2)]
        Client(server.port, buyer).send("procurement", GO, ids[0])
        server.stop()
    return Seed(Path(server.db), buyer, opener, ids[0])


def fill(seed: Seed, size: int) -> Path:
    path = Path(shutil.copy(seed.path, seed.path.with_name(f"{size}.db")))
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"""
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;
            CREATE TEMP TABLE copies AS
            WITH RECURSIVE numbers(n) AS (
                SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {size // 2 - 1}
            )
            SELECT lower(hex(randomblob(18))) AS new, id AS old,
                strftime('%Y-%m-%d %H:%M:%f000', updated_at, -n || ' seconds') AS moment
            FROM numbers, cases ORDER BY new;
        """)
        for (table,) in db.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall():
            columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            key = "id" if table == "cases" else "case_id"
            if key in columns and db.execute(f"SELECT 1 FROM {table}").fetchone():
                changed = dict.fromkeys(_TIMES, "moment") | {key: "new", "context_id": "new"}
                values = ", ".join(changed.get(name, f't."{name}"') for name in columns)
                copied = f"SELECT {values} FROM copies CROSS JOIN {table} t ON t.{key} = old"
                db.execute(f"INSERT INTO {table} {copied}")
        db.commit()
        assert db.execute("SELECT count(*) FROM waiting").fetchone() == (size,)
        db.execute("PRAGMA journal_mode = WAL")
    os.sync()  # or the first steps would wait for all this to reach the disk
    return path
