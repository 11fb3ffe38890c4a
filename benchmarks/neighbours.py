"""How long a small step takes beside each heavy neighbour, on a real server with SQLite.

Run: python -m benchmarks.neighbours [--write]
"""

import argparse
import asyncio
import itertools
import multiprocessing
import resource
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.heavy import NEIGHBOURS, Round
from benchmarks.load import Lane, a2a_forms
from benchmarks.scale import PAGE, write_table
from benchmarks.scaling.calling import Client
from tests.servers import Server

PROCESS = Path(__file__).parent / "process.py"
LANES = 4
STEPS_A_SECOND = 20
PAUSE_SECONDS = 0.05  # between a neighbour's rounds


def probe(port: int, token: str, started, stop) -> list[float]:
    """Each step's milliseconds from when it was due, so a stall counts for all that it delays."""

    async def steps(first_due: float) -> list[float]:
        lane, times = Lane(partial(a2a_forms, token=token), [port]), []
        await lane.connect()
        for due in itertools.count(first_due, LANES / STEPS_A_SECOND):
            if stop.is_set():
                break
            await asyncio.sleep(due - time.perf_counter())
            await lane.step()
            times.append((time.perf_counter() - due) * 1000)
        lane.close()
        return times

    async def lanes() -> list[list[float]]:
        started.set()
        now = time.perf_counter()
        return await asyncio.gather(*(steps(now + n / STEPS_A_SECOND) for n in range(LANES)))

    return sorted(itertools.chain(*asyncio.run(lanes())))


def beside(work: Round, port: int, token: str, seconds: float) -> tuple[list[float], Counter[str]]:
    """The probe has a process of its own, so that the neighbour's client cannot hold it up."""
    context, ends = multiprocessing.get_context("spawn"), Counter[str]()
    with context.Manager() as shared, ProcessPoolExecutor(1, context) as pool:
        started, stop = shared.Event(), shared.Event()
        times = pool.submit(probe, port, token, started, stop)
        try:
            assert started.wait(60), "The probe did not start."
            until = time.monotonic() + seconds
            while time.monotonic() < until:
                ends[work()] += 1
                time.sleep(PAUSE_SECONDS)
        finally:
            stop.set()
        return times.result(), ends


def percentile(times: list[float], share: float) -> float:
    return times[ceil(share * len(times)) - 1]


def figures(times: list[float]) -> str:
    spread = " | ".join(f"{percentile(times, share):,.1f}" for share in (0.5, 0.99, 1))
    return f"{len(times)} | {spread}"


def measure(folder: str, names: list[str], seconds: float) -> Iterator[str]:
    settings = {"STEPSIGN_ALLOW_HOSTS": "127.0.0.1"}
    with Server(folder, "procurement", PROCESS, env=settings) as server:
        port, token = server.port, server.add_agent("small")
        tokens = [server.add_user(f"signer-{n}", "manager", "director") for n in (1, 2)]
        signers = [Client(port, each) for each in tokens]
        idle, _ = beside(lambda: "", port, token, seconds)
        target = max(3 * percentile(idle, 0.99), 100)
        columns = "Neighbour | Its rounds | Steps | p50, ms | p99, ms | Slowest, ms"
        yield f"| {columns} | p99 ≤ {target:.0f} ms |"
        yield "|---|---|--:|--:|--:|--:|---|"
        yield f"| None | | {figures(idle)} | |"
        for name in names:
            label, neighbour = NEIGHBOURS[name]
            with neighbour(Client(port, server.add_agent(name, "buyer")), signers) as work:
                times, ends = beside(work, port, token, seconds)
            rounds = ", ".join(f"{count} × {end}" for end, count in ends.items())
            met = "yes" if percentile(times, 0.99) <= target else "**no**"
            yield f"| {label} | {rounds} | {figures(times)} | {met} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=NEIGHBOURS, default=list(NEIGHBOURS))
    parser.add_argument("--seconds", type=float, default=15, help="beside each neighbour")
    parser.add_argument("--write", action="store_true", help=f"put the table in {PAGE.name}")
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    lines = []
    with TemporaryDirectory() as folder:
        for line in measure(folder, options.only, options.seconds):
            print(line, flush=True)
            lines.append(line)
    if options.write:
        write_table("neighbours", lines)
    if any("**no**" in line for line in lines):
        sys.exit("A neighbour holds up small steps for longer than the target.")


if __name__ == "__main__":
    main()
