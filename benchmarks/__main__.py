"""Compares stepsign with its alternatives. docs/reference/performance.md has the method."""

import argparse
import asyncio
import math
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import uvloop

from benchmarks import report
from benchmarks.engines import ENGINES
from benchmarks.load import STEPS, Lane
from tests import postgres

AT_ONCE = (1, 32)
WARM_UP_SECONDS = 0.5
STALL_SECONDS = 120


class Trial:
    """One engine, with so many cases at once."""

    def __init__(self, name, running, at_once):
        self.name, self.at_once, self.rounds = name, at_once, []
        self.label = ENGINES[name][0]
        self._running = running
        self._lanes = [Lane(running.workload, running.ports) for _ in range(at_once)]

    async def warm_up(self):
        async def warm(lane):
            # Later steps cost more, so the cases are spread evenly over the steps.
            for _ in range(self._lanes.index(lane) % len(STEPS)):
                await lane.step()
            await lane.run(WARM_UP_SECONDS)

        await self._each(warm)

    async def measure(self, seconds):
        before = self._running.cpu()
        lanes, elapsed = await self._each(lambda lane: lane.run(seconds), seconds)
        used = [now - then for now, then in zip(self._running.cpu(), before, strict=True)]
        times = sorted(taken for lane in lanes for taken in lane)
        p50, p99 = (times[math.ceil(share * len(times)) - 1] for share in (0.5, 0.99))
        cpu = (total / len(times) for total in used)
        self.rounds.append(report.Round(len(times) / elapsed, p50, p99, *cpu))

    async def finish(self):
        await self._each(Lane.finish)

    async def _each(self, work, seconds=0):
        # Connections are made anew, because uvicorn closes those that idle between rounds.
        async with asyncio.timeout(seconds + STALL_SECONDS):
            await asyncio.gather(*(lane.connect() for lane in self._lanes))
            start = time.perf_counter()
            results = await asyncio.gather(*map(work, self._lanes))
            elapsed = time.perf_counter() - start
        for lane in self._lanes:
            lane.close()
        return results, elapsed


async def compare(trials, rounds, seconds):
    progress("Warming up")
    for trial in trials:
        await trial.warm_up()
    for number in range(rounds):
        progress(f"Round {number + 1} of {rounds}")
        for trial in reversed(trials) if number % 2 else trials:
            await trial.measure(seconds)
    progress("Completing the open cases")
    await asyncio.gather(*(trial.finish() for trial in trials))


def progress(text):
    print(text, file=sys.stderr, flush=True)


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--rounds", type=int, default=4, help="default: 4")
    parser.add_argument("--seconds", type=float, default=2, help="of each turn; default: 2")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", nargs="+", choices=ENGINES, default=ENGINES)
    choice.add_argument("--write", action="store_true", help="update the page and its chart")
    given = parser.parse_args()
    if given.rounds < 1 or not 0 < given.seconds < math.inf:
        parser.error("--rounds and --seconds must be above 0")
    return given


def main():
    given = arguments()
    trials = []
    with ExitStack() as stack:
        for name in (name for name in ENGINES if name in given.only):
            if name.startswith("postgres") and not postgres.binaries():
                progress(f"Skipping {name}: PostgreSQL is not installed.")
                continue
            progress(f"Starting {name}")
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
            running = stack.enter_context(ENGINES[name][1](folder))
            trials += [Trial(name, running, at_once) for at_once in AT_ONCE]
        trials.sort(key=lambda trial: -trial.at_once)
        uvloop.run(compare(trials, given.rounds, given.seconds))
    table, machine = report.table(trials), report.machine(given.rounds, given.seconds)
    targets = report.targets(trials)
    print(f"\n{table}\n\n{targets}\n\n{machine}")
    if given.write:
        report.write(trials, table=table, targets=targets, machine=machine)


if __name__ == "__main__":
    main()
