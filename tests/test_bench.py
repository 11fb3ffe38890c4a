"""The benchmark's process, run by the benchmark's load generator."""

import asyncio
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.load import Lane, a2a_forms
from tests.servers import Server

PROCESS = Path(__file__).parent.parent / "benchmarks/process.py"


def test_a_case_of_the_benchmark_completes(tmp_path):
    async def one_case(lane):
        await lane.connect()
        await lane.step()
        await lane.finish()
        lane.close()

    with Server(tmp_path, PROCESS) as server:
        workload = partial(a2a_forms, token=server.add_agent("bot"))
        asyncio.run(one_case(Lane(workload, [server.port])))
    with closing(sqlite3.connect(server.db)) as db:
        rows = db.execute("SELECT vendor, quantity FROM bench_step_16").fetchall()
    assert rows == [("Sample Steel", 50)]
