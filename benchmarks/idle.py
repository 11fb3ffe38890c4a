"""What 100,000 waiting timers and events cost an idle server. Needs Linux.

Run: python -m benchmarks.idle sqlite|postgres
"""

import argparse
import re
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scaling.calling import Client
from stepsign.store.database import Store
from stepsign.store.tables import system
from tests import postgres
from tests.servers import Server

CASES = 100_000
IDLE_SECONDS = 10
CALLS = 5
PROCESSES = Path(__file__).parent / "scaling/waits.py"
NOTE = {"text": "Waiting"}

Figures = dict[str, float]


def cpu_ms(pids: Iterable[int]) -> dict[Path, float]:
    """By thread."""
    files = (file for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return {file: int(file.read_text().split()[0]) / 1e6 for file in files}


def fill(db: str) -> None:
    """Copies the rows of the two real cases. Each copy waits for an event of its own."""
    numbers = f"n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {CASES // 2 - 1})"
    with closing(Store(db)) as store:
        for table in system.metadata.sorted_tables:
            if "case_id" not in table.c and table is not system.cases:
                continue
            names = [c.name for c in table.c if c is not table.autoincrement_column]
            own = ("id", "case_id", "context_id", "address")
            values = ", ".join(name + " || '-' || i" * (name in own) for name in names)
            with store.writing() as connection:
                if not store.path:
                    connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
                    connection.exec_driver_sql("SET LOCAL session_replication_role = replica")
                connection.exec_driver_sql(
                    f"WITH RECURSIVE {numbers} INSERT INTO {table.name} ({', '.join(names)}) "
                    f"SELECT {values} FROM {table.name}, n"
                )
                if not store.path:  # as autovacuum soon would
                    connection.exec_driver_sql(f"ANALYZE {table.name}")
        with store.reading() as connection:
            assert connection.exec_driver_sql("SELECT count(*) FROM outbox").scalar() == CASES


def watch(server: Server, token: str, log: Path, database: Callable[[], list[int]]) -> Figures:
    def statements() -> int:
        return len(re.findall(r"statement: |execute \S+: ", log.read_text()))

    def spent() -> float:
        return sum(cpu_ms([server.process.pid]).values())

    figures = {"CPU of the start (s)": spent() / 1000}
    time.sleep(2)
    other, own, count = cpu_ms(database()), cpu_ms([server.process.pid]), statements()
    time.sleep(IDLE_SECONDS)
    figures["Statements a second, idle"] = (statements() - count) / IDLE_SECONDS
    for name, before, after in (
        ("Server's", own, cpu_ms([server.process.pid])),
        ("Database's", other, cpu_ms(database())),
    ):
        used = sum(ms - before.get(thread, 0) for thread, ms in after.items())
        figures[f"{name} CPU, idle (ms a second)"] = used / IDLE_SECONDS
    client = Client(server.port, token)
    paths = ("/metrics", "/ui", "/ui?step=hooks:paid", "/inbox")
    calls = {f"`{path}`": partial(client.call, path) for path in paths}
    calls["An early event"] = partial(client.call, "/events/hooks/paid/k", '{"text": "x"}', 202)
    for name, call in calls.items():
        call()  # the first compiles templates and statements
        start = spent()
        for _ in range(CALLS):
            call()
        figures[f"{name}, server's CPU (ms)"] = (spent() - start) / CALLS
    return figures


def measure(folder: Path, db: str, log: Path, database: Callable[[], list[int]]) -> list[Figures]:
    """With no case, and then with all."""
    server = Server(folder, PROCESSES, db=db, env={"STATEMENT_LOG": str(log)})
    with server:
        token = server.add_user("reader", "admin", "bank")
        empty = watch(server, token, log, database)
        for process in ("timers", "hooks"):
            Client(server.port, token).send(process, NOTE)
        time.sleep(2)  # for the jobs that follow
        server.stop()
    fill(db)
    with server:
        return [empty, watch(server, token, log, database)]


def on_sqlite(folder: Path) -> list[Figures]:
    return measure(folder, str(folder / "idle.db"), folder / "statements", list)


def on_postgres(folder: Path) -> list[Figures]:
    with postgres.Cluster() as cluster:
        url = cluster.create_database()
        cluster.execute("ALTER SYSTEM SET log_statement = 'all'")
        cluster.execute("SELECT pg_reload_conf()")

        def backends() -> list[int]:
            query = f"SELECT pid FROM pg_stat_activity WHERE datname = '{url.rpartition('/')[2]}'"
            return [pid for (pid,) in cluster.execute(f"{query} AND usename IS NOT NULL")]

        return measure(folder, url, cluster.log, backends)


def main() -> None:
    databases = {"sqlite": on_sqlite, "postgres": on_postgres}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=databases)
    run = databases[parser.parse_args().database]
    with TemporaryDirectory() as folder:
        empty, full = run(Path(folder))
        print(f"| Waiting | None | {CASES:,} |\n|---|--:|--:|")
        for row in empty:
            print(f"| {row} | {empty[row]:.1f} | {full[row]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
