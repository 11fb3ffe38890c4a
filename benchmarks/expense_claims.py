"""The CPU time of an expense claim among many: python -m benchmarks.expense_claims [CLAIMS]

One person has made all the earlier claims, each with its own receipt, on 2,000 days. One in a
hundred waits for a signature. They are SQL copies of two real claims, so they pass no audit.
"""

import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from stepsign.processes.expense import expense
from stepsign.testing import Harness

MEASURED = 30
TAXI = {"date": "2024-02-12", "purpose": "Taxi"}
# What differs in a copy, by column.
_OWN = {"id": "new", "case_id": "new", "context_id": "new", "date": "day", "receipt_sha256": "hash"}
_KEY = "replace(replace(replace(key, old, new), '2024-02-12', day), receipt, hash)"
_TABLES = {
    "cases": {},
    "waiting": {},
    "expense_claim": {},
    "case_files": {"sha256": "hash"},
    "claims": {"sha256": "lower(hex(randomblob(32)))", "key": _KEY},
}


def fill(path: Path, size: int) -> None:
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"""
            PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;
            CREATE TEMP TABLE copies AS
            WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {size})
            SELECT lower(hex(randomblob(18))) AS new, id AS old, sha256 AS receipt,
                lower(hex(randomblob(32))) AS hash, date(2458120 + n % 2000) AS day
            FROM numbers, cases JOIN case_files ON case_id = id
            WHERE (state = 'completed') = (n % 100 > 0) ORDER BY new;
        """)
        for table, changed in _TABLES.items():
            names = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            values = ", ".join((_OWN | changed).get(name, f't."{name}"') for name in names)
            same = "t.id = old" if table == "cases" else "t.case_id = old"
            db.execute(f"INSERT INTO {table} SELECT {values} FROM copies JOIN {table} t ON {same}")
        db.commit()


def main(size: int) -> None:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        path = Path(folder, "claims.db")
        with Harness(expense, db=str(path)) as harness:
            agent = harness.agent("claimant")

            def claim(amount: str) -> float:
                start, files = time.process_time(), {"receipt.txt": amount.encode()}
                agent.open(TAXI | {"amount": amount}, files=files).accepted()
                return time.process_time() - start

            claim("99 USD")
            claim("300 USD")
            fill(path, size)
            took = statistics.median(claim(f"{n + 1} USD") for n in range(MEASURED))
    print(f"{took * 1000:.1f} ms of CPU time for a claim among {size:,}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
