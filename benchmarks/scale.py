"""What changes from 1,000 to 100,000 waiting cases, on real servers with SQLite. Needs Linux.

Run: python -m benchmarks.scale [--write]
"""

import argparse
import os
import re
import resource
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.scaling.calling import Client, hear, timed
from benchmarks.scaling.filling import GO, PROCESSES, REQUISITION, Seed, fill, seed
from stepsign.store.count_cache import KEEP_SECONDS
from tests.servers import STEPSIGN, Server

PAGE = Path(__file__).parents[1] / "docs/reference/performance.md"
SIZES = (1_000, 10_000, 100_000)
REPEATS = 15
ROUNDS = (5, 50, 500)
STREAMS = 1_000


def cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def probes(server: Server, given: Seed) -> dict[str, Callable[[], object]]:
    buyer, opener = Client(server.port, given.buyer), Client(server.port, given.opener)
    opened: list[str] = []
    found: dict[str, Callable[[], object]] = {
        "Step: requisition": lambda: opened.append(opener.send("procurement", REQUISITION)),
        "Step: assignment": lambda: buyer.send("procurement", GO, opened.pop()),
        "A case's board page": lambda: buyer.call(f"/ui/cases/{given.case_id}"),
    }
    for who, client in (("role holder", buyer), ("opener", opener)):
        for path in ("/api/cases", "/ui", "/inbox", "/ui/overview"):
            found[f"`{path}`, {who}"] = partial(client.call, path)
        found[f"`ListTasks`, {who}"] = partial(client.rpc, "procurement", "ListTasks", {})
    return found | {
        "`/ui`, one step": partial(buyer.call, "/ui?step=procurement:s03_vendors"),
        "`/metrics`": partial(buyer.call, "/metrics"),
        "Grows: a search with no match": partial(buyer.call, "/ui?q=nothing"),
    }


def by_size(given: Seed, paths: list[Path]) -> Iterator[str]:
    servers = [Server(path.parent, db=path) for path in paths]
    with ExitStack() as stack:
        rows = {"Ready (s)": [timed(stack.enter_context, server) / 1000 for server in servers]}
        calls = [probes(server, given) for server in servers]
        # Sizes take turns, so that a busy moment of the machine falls on all alike.
        for name in calls[0]:
            turns = [[timed(each[name]) for each in calls] for _ in range(REPEATS)]
            rows[f"{name} (ms)"] = [median(times) for times in zip(*turns, strict=True)]
        before = [cpu_seconds(server) for server in servers]
        idle = KEEP_SECONDS + 1
        time.sleep(idle)
        rows["Idle CPU (% of a core)"] = [
            (cpu_seconds(server) - start) * 100 / idle
            for server, start in zip(servers, before, strict=True)
        ]
        for name in ("`/ui/overview`, role holder", "`ListTasks`, role holder"):
            rows[f"Grows: {name}, counted anew (ms)"] = [timed(each[name]) for each in calls]
        rows["Peak memory (MB)"] = [peak_megabytes(server) for server in servers]
    yield f"| Waiting cases | {' | '.join(f'{size:,}' for size in SIZES)} | Last ÷ first |"
    yield "|---" + "|--:" * (len(SIZES) + 1) + "|"
    for name, values in sorted(rows.items(), key=lambda row: row[0].startswith("Grows")):
        ratio = "" if name.startswith("Idle") else f"{values[-1] / values[0]:.1f}"
        yield f"| {name} | {' | '.join(f'{value:.1f}' for value in values)} | {ratio} |"


def by_round(client: Client) -> Iterator[str]:
    """Each figure is the median of the five rounds that end with the one named."""
    note = {"text": "The same again"}
    case_id = client.send("rounds", note)
    times = [timed(client.send, "rounds", note, case_id) for _ in range(ROUNDS[-1])]
    for number in ROUNDS:
        yield f"| Round {number} of one case | {median(times[number - 5 : number]):.1f} ms |"


def with_streams(server: Server, client: Client) -> Iterator[str]:
    def step(case_id: str, text: str = "Noted") -> str:
        return client.send("rounds", {"text": text}, case_id)

    def typical_step() -> str:
        return f"{median(timed(step, step('')) for _ in range(REPEATS)):.1f} ms"

    def tell(case_id: str, readers: list[socket.socket], text: str) -> None:
        step(case_id, text)
        for reader in readers:
            hear(reader, text)

    def follow(case_id: str) -> list[socket.socket]:
        pair = [client.subscribe("rounds", case_id), client.watch(case_id)]
        for stream in pair:
            hear(stack.enter_context(stream), "data:")
        return pair

    yield f"| A step, with no stream open | {typical_step()} |"
    with ExitStack() as stack:
        followed = {case_id: follow(case_id) for case_id in [step("") for _ in range(STREAMS // 2)]}
        yield f"| A step, with {STREAMS:,} streams open | {typical_step()} |"
        yield f"| Peak memory with these streams | {peak_megabytes(server):.0f} MB |"
        told = [timed(tell, *each, "First-news") for each in followed.items()]
        yield f"| From a message until both streams of its case show it | {median(told):.1f} ms |"
        # These two read no further, and their case sends more than the sockets can hold.
        large = step("")
        follow(large)
        for _ in range(6):
            step(large, "word " * 200_000)
        time.sleep(1)
        told = [timed(tell, *each, "Later-news") for each in list(followed.items())[:50]]
        yield f"| The same, beside two readers that have stalled | {median(told):.1f} ms |"
        tell(large, follow(large), "Not-held-up")


def measure(folder: Path) -> Iterator[str]:
    given = seed(folder)
    paths = [fill(given, size) for size in SIZES]
    yield from by_size(given, paths)
    yield from ("", f"| With {SIZES[-1]:,} waiting | Measured |", "|---|--:|")
    with Server(folder, *PROCESSES, db=paths[-1]) as server:
        client = Client(server.port, given.opener)
        yield from with_streams(server, client)
        yield from by_round(client)
    helps = [timed(subprocess.check_output, [*STEPSIGN, "--help"]) for _ in range(5)]
    yield f"| `stepsign --help` | {median(helps):.0f} ms |"


def write_table(marker: str, lines: list[str]) -> None:
    between = re.compile(rf"(?<=<!-- {marker} -->\n).*?(?=<!-- /{marker} -->)", re.DOTALL)
    text, found = between.subn("\n".join(["", *lines, "", ""]), PAGE.read_text("utf-8"))
    assert found == 1, f"{PAGE} lacks its markers"
    PAGE.write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help=f"put the tables in {PAGE.name}")
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    lines = []
    with TemporaryDirectory() as folder:
        for line in measure(Path(folder)):
            print(line, flush=True)
            lines.append(line)
    if options.write:
        write_table("scale", lines)


if __name__ == "__main__":
    main()
