"""The table, the chart and the description of the machine."""

import os
import platform
import re
import sqlite3
import subprocess
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from tests import postgres

PAGE = Path(__file__).parent.parent / "docs/reference/performance.md"
PACKAGES = (
    "a2a-sdk",
    "langgraph",
    "langgraph-checkpoint-sqlite",
    "langgraph-checkpoint-postgres",
    "uvicorn",
)
IMAGE = "![Bar chart of the table's steps a second, at 32 cases at once](performance.svg)"
# What is compared, the two engines, and the least that the ratio of their rates should be.
TARGETS = (
    ("On SQLite, against the floor, which only writes rows", "stepsign", "floor", 0.5),
    ("On SQLite, against LangGraph", "stepsign", "langgraph", 7),
    ("On PostgreSQL, against stepsign on SQLite", "postgres-1", "stepsign", 0.5),
    ("On PostgreSQL, against LangGraph on PostgreSQL", "postgres-1", "postgres-langgraph", 3),
    ("A real order's step, against a bare form", "order", "stepsign", 0.35),
)


class Round(NamedTuple):
    """Steps a second, then seconds for each step."""

    rate: float
    p50: float
    p99: float
    cpu: float
    database_cpu: float


def medians(trial):
    return Round(*map(median, zip(*trial.rounds, strict=True)))


def ratio(trial, other):
    """The median of the ratios within a round."""
    return median(a.rate / b.rate for a, b in zip(trial.rounds, other.rounds, strict=True))


def table(trials):
    ours = {trial.at_once: trial for trial in trials if trial.name == "stepsign"}
    lines = [
        "| Cases at once | Engine | Steps a second (range) | stepsign ÷ this "
        "| p50, ms | p99, ms | Server CPU per step, ms |",
        "|--:|---|--:|--:|--:|--:|--:|",
    ]
    for trial in trials:
        middle, rates = medians(trial), [each.rate for each in trial.rounds]
        against = f"{ratio(ours[trial.at_once], trial):.2f}" if ours else ""
        cpu = f"{middle.cpu * 1000:.2f}"
        if middle.database_cpu:
            cpu += f" + {middle.database_cpu * 1000:.2f} in PostgreSQL"
        lines.append(
            f"| {trial.at_once} | {trial.label} "
            f"| {middle.rate:,.0f} ({min(rates):,.0f}–{max(rates):,.0f}) | {against} "
            f"| {middle.p50 * 1000:,.1f} | {middle.p99 * 1000:,.1f} | {cpu} |"
        )
    return "\n".join(lines)


def targets(trials):
    """Those for which both engines ran, at the most cases at once."""
    most = max(trial.at_once for trial in trials)
    ran = {trial.name: trial for trial in trials if trial.at_once == most}
    lines = [
        f"| stepsign's rate, at {most} cases at once | Target ratio | Measured | Met |",
        "|---|--:|--:|---|",
    ]
    for words, one, other, target in TARGETS:
        if one in ran and other in ran:
            measured = round(ratio(ran[one], ran[other]), 2)
            met = "yes" if measured >= target else "**no**"
            lines.append(f"| {words} | {target:g} | {measured:.2f} | {met} |")
    return "\n".join(lines)


def chart(trials):
    """Bars for the most cases at once. It has its own background, so it reads on any page."""
    most = max(trial.at_once for trial in trials)
    bars = sorted(((medians(t).rate, t.label) for t in trials if t.at_once == most), reverse=True)
    title, height = f"Steps a second, {most} cases at once", 52 + 26 * len(bars)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="680" height="{height}" role="img" '
        f'viewBox="0 0 680 {height}" font-family="system-ui, sans-serif" font-size="13">',
        f"<title>{title}</title>",
        "<style>svg{fill:#1f2328}.page{fill:#fff}.ours{fill:#2f81f7}.peer{fill:#8c959f}"
        "@media(prefers-color-scheme:dark){svg{fill:#e6edf3}.page{fill:#0d1117}}</style>",
        '<rect class="page" width="100%" height="100%" rx="6"/>',
        f'<text x="16" y="26" font-weight="600">{title}</text>',
    ]
    for number, (rate, label) in enumerate(bars):
        top, width = 42 + 26 * number, 370 * rate / bars[0][0]
        kind = "ours" if label.startswith("stepsign") else "peer"
        lines += [
            f'<text x="240" y="{top + 14}" text-anchor="end">{label}</text>',
            f'<rect class="{kind}" x="250" y="{top}" width="{width:.1f}" height="18"/>',
            f'<text x="{256 + width:.1f}" y="{top + 14}">{rate:,.0f}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])


def machine(rounds, seconds):
    software = [f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    if folder := postgres.binaries():
        banner = subprocess.check_output([folder / "postgres", "--version"], text=True)
        software.append(f"PostgreSQL {banner.split()[2]}")
    software += [f"{name} {version(name)}" for name in PACKAGES]
    return (
        f"- {_processor()}, {psutil.cpu_count()} logical cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}\n"
        f"- Appending 4 KiB and calling fsync takes {_fsync_seconds() * 1000:.2f} ms (median)\n"
        f"- {', '.join(software)}\n"
        f"- Rounds: {rounds}, of {seconds:g} s for each row"
    )


def _processor():
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return named[1] if named else platform.machine()


def _fsync_seconds():
    times = []
    with tempfile.TemporaryFile(buffering=0) as file:
        for _ in range(100):
            start = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            times.append(time.perf_counter() - start)
    return median(times)


def write(trials, table, targets, machine):
    page = PAGE.read_text("utf-8")
    parts = {"table": f"{table}\n\n{IMAGE}", "targets": targets, "machine": machine}
    for name, text in parts.items():
        start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
        page = f"{page[: page.index(start)]}{start}\n\n{text}\n\n{page[page.index(end) :]}"
    PAGE.write_text(page, "utf-8")
    PAGE.with_suffix(".svg").write_text(chart(trials), "utf-8")
