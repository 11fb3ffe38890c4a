"""The CPU time and the memory of each report of month end, as its command writes it to a file."""

import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scaling.databases import Databases
from benchmarks.scaling.filling import REAL
from benchmarks.scaling.office import SETTINGS, today
from benchmarks.scaling.watching import peak_megabytes
from tests.servers import STEPSIGN, clean_environment

ORDERS = 18  # among the real cases
_MONTH = ("--since", str(today().replace(day=1)))
REPORTS = {
    "Open orders": ("open-orders",),
    "Received and not invoiced": ("received-not-invoiced",),
    "Payables by age": ("payables-by-age",),
    "Spend by vendor": ("spend-by-vendor",),
    "Order book": ("order-book",),
    "Journal": ("journal",),
    "Journal of this month": ("journal", *_MONTH),
}


@dataclass(frozen=True)
class Run:
    rows: int
    seconds: float
    megabytes: float


def run(db: str, *arguments: str) -> Run:
    with TemporaryDirectory() as folder:
        file = Path(folder, "report.csv")
        command = [*STEPSIGN, "procurement", *arguments, "--db", db, "--output", str(file)]
        with subprocess.Popen(command, cwd=folder, env=clean_environment() | SETTINGS) as child:
            megabytes = 0.0  # that of `wait4` would count this process's memory too
            while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
                megabytes = max(megabytes, peak_megabytes(child.pid))
                time.sleep(0.05)
        _, status, used = ended
        assert status == 0, command
        with file.open("rb") as lines:
            rows = sum(1 for _ in lines) - 1
    return Run(rows, used.ru_utime + used.ru_stime, megabytes)


def table(kept: Databases, orders: list[int]) -> Iterator[str]:
    few, many = (f"{each:,} orders" for each in orders)
    yield f"| Report | Rows, {few} | Rows, {many} | CPU, s | CPU for a row, µs | Peak memory, MB |"
    yield "|---|--:|--:|--:|--:|--:|"
    with kept.filled("sqlite", [each * REAL // ORDERS for each in orders]) as addresses:
        starts = [run(addresses[0], "journal", "--as-of", "2000-01-01") for _ in range(3)]
        start = min(each.seconds for each in starts)
        for name, arguments in REPORTS.items():
            runs = [run(db, *arguments) for db in addresses]
            cells = [
                *(f"{each.rows:,}" for each in runs),
                " → ".join(f"{each.seconds - start:.1f}" for each in runs),
                " → ".join(f"{(each.seconds - start) * 1e6 / each.rows:,.0f}" for each in runs),
                " → ".join(f"{each.megabytes:.0f}" for each in runs),
            ]
            yield f"| {name} | {' | '.join(cells)} |"
