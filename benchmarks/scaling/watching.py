"""What a server pays for open streams, and for a case of many rounds."""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.scaling.calling import Client, hear, timed
from stepsign.processes import BUILT_IN
from tests.servers import Server

STREAMS = 1_000
REPEATS = 15
EARLY, LATE = 5, 500  # rounds


def peak_megabytes(pid: int) -> float:
    """Zero for a process that is ending."""
    peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2]
    return int(peak.split()[0]) * 1024 / 1e6 if peak else 0


def table() -> Iterator[str]:
    yield from ("| What | Measured |", "|---|--:|")
    served = (*BUILT_IN, Path(__file__).with_name("rounds.py"))
    with TemporaryDirectory() as folder, Server(folder, *served) as server:
        client = Client(server.port, server.add_user("opener"))
        server.restart()  # a first start also loads what makes the tables
        yield from with_streams(server, client)
        yield from by_round(server, client)


def by_round(server: Server, client: Client) -> Iterator[str]:
    """Young cases take turns with an old one, in the rounds around the one that is named."""

    def step(case_id: str, detail: str = "brief") -> str:
        return client.send("rounds", {"text": "The same again"}, case_id, {"detail": detail})

    def cpu(case_id: str, detail: str) -> float:
        """The server's milliseconds. Waiting for the disk would hide a difference."""
        clock = ~server.process.pid << 3 | 2  # as clock_getcpuclockid gives it
        start = time.clock_gettime(clock)
        step(case_id, detail)
        return (time.clock_gettime(clock) - start) * 1000

    def before(number: int) -> str:
        case_id = step("")
        for _ in range(number - 1):
            step(case_id)
        return case_id

    old, times = before(LATE - 2 * REPEATS), {}
    for detail in ("full", "brief"):
        young = [before(EARLY) for _ in range(2 * REPEATS)]
        times[detail] = [(cpu(each, detail), cpu(old, detail)) for each in young]
    for detail, turns in reversed(times.items()):
        early, late = (median(each) for each in zip(*turns, strict=True))
        name = f"Round {LATE} of a case ÷ round {EARLY}, with {detail} replies, in CPU time"
        yield f"| {name} | {late:.1f} ms ÷ {early:.1f} ms = {late / early:.2f} |"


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
    yield f"| Peak memory, with no stream open | {peak_megabytes(server.process.pid):.0f} MB |"
    with ExitStack() as stack:
        followed = {case_id: follow(case_id) for case_id in [step("") for _ in range(STREAMS // 2)]}
        yield f"| A step, with {STREAMS:,} streams open | {typical_step()} |"
        yield f"| Peak memory with these streams | {peak_megabytes(server.process.pid):.0f} MB |"
        some = list(followed.items())[:50]
        told = [timed(tell, *each, "First-news") for each in some]
        yield f"| From a message until both streams of its case show it | {median(told):.1f} ms |"
        # These two read no further, and their case sends more than the sockets can hold.
        large = step("")
        follow(large)
        for _ in range(6):
            step(large, "word " * 200_000)
        time.sleep(1)
        told = [timed(tell, *each, "Later-news") for each in some]
        yield f"| The same, beside two readers that have stalled | {median(told):.1f} ms |"
        tell(large, follow(large), "Not-held-up")
