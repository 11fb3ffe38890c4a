"""The benchmark's process, run by the benchmark's load generator."""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from benchmarks import report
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


def test_the_page_gets_each_ratio_beside_its_target(tmp_path, monkeypatch):
    def trial(name, *rates):
        rounds = [report.Round(rate, 0, 0, 0, 0) for rate in rates]
        return SimpleNamespace(name=name, label=name, at_once=32, rounds=rounds)

    monkeypatch.setattr(report, "PAGE", Path(shutil.copy(report.PAGE, tmp_path)))
    trials = [trial("stepsign", 60, 30, 10), trial("floor", 100, 50, 90), trial("order", 6, 3, 1)]
    report.write(trials, report.table(trials), report.targets(trials), "A machine")
    page = report.PAGE.read_text("utf-8")
    assert "only writes rows | 0.5 | 0.60 | yes |" in page
    assert "against a bare form | 0.35 | 0.10 | **no** |" in page
    assert "against LangGraph |" not in page
