"""CPU time and peak memory of one whole purchase, at 50 and at 500 lines with 10 vendors.

Every vendor quotes every line on a simulated price list on loopback, and wins a tenth of them.
Run: python benchmarks/large_order.py
"""

import os
import resource
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from stepsign.engine.isolation import pool as isolation
from stepsign.processes.procurement import procurement
from stepsign.testing import Harness, Reply

VENDORS = [f"Vendor {letter}" for letter in "ABCDEFGHIJ"]
GO = {"proceed": True}


def price(vendor: int, line: int) -> str:
    return f"{5 + line}.{(line - vendor) % len(VENDORS)}0 EUR/piece"


def row(vendor: int, line: int) -> str:
    return f"Part {line} costs {price(vendor, line)}"


@contextmanager
def price_lists(lines: range, ending: str = "") -> Iterator[str]:
    class Site(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            vendor = int(self.path[1:])
            rows = "".join(f"<p>{row(vendor, line)}</p>" for line in lines)
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"<h1>{VENDORS[vendor]}</h1>{rows}{ending}".encode())

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def answers(lines: range, site: str, due: str) -> Iterator[dict[str, Any]]:
    items = [{"item": f"Part {line}", "quantity": "10 piece"} for line in lines]
    yield {
        "title": "Parts",
        "department": "Works",
        "currency": "EUR",
        "need_by": due,
        "lines": items,
    }
    yield GO
    yield {"vendors": [{"name": name, "source": f"{site}/{v}"} for v, name in enumerate(VENDORS)]}
    yield {
        "quotes": [
            {
                "vendor": name,
                "line": line,
                "price": price(v, line),
                "source": f"{site}/{v}",
                "excerpt": row(v, line),
            }
            for v, name in enumerate(VENDORS)
            for line in lines
        ]
    }
    yield from (GO, GO, {"attendees": ["Works"], "conclusion": "As requested"}, {"offers": []})
    yield {"awards": [{"line": line, "vendor": VENDORS[line % len(VENDORS)]} for line in lines]}
    yield from (GO, {"needed": False}, GO)
    for v in range(len(VENDORS)):
        won = [line for line in lines if line % len(VENDORS) == v]
        yield {
            "delivery_note": f"DN-{v}",
            "lines": [{"line": n, "quantity": "10 piece"} for n in won],
        }
        yield {"lines": [{"line": n, "accepted": "10 piece"} for n in won]}
        yield GO
    yield GO


def buy(size: int) -> str:
    """Run the purchase on the real engine, and give what was spent."""
    lines = range(1, size + 1)
    with price_lists(lines) as site, Harness(procurement, allow_hosts="127.0.0.1") as harness:
        agent = harness.agent("bot", "buyer", "warehouse")
        signer = harness.person("boss", "manager", "finance")
        reply: Reply | None = None
        for answer in answers(lines, site, str(harness.now.date() + timedelta(days=45))):
            reply = agent.send(reply.case_id, answer) if reply else agent.open(answer)
            if reply.state == "auth-required":
                reply = signer.sign(reply.case_id)
            assert not reply.errors, reply.errors[:3]
        assert reply and reply.state == "completed"
        return str(reply.results["s16_report"]["spent"])


def measure(size: int) -> tuple[float, float]:
    """Seconds of CPU, and the megabytes by which the peak rises above a fresh server's."""
    with Harness(procurement):  # imports and tables are not the order's cost
        idle = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = sum(os.times()[:4])
    buy(size)
    isolation._pool.close()  # the child that read the pages counts once it has ended
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - idle
    return sum(os.times()[:4]) - start, grown / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    with ProcessPoolExecutor(2, max_tasks_per_child=1) as pool:
        small, large = pool.map(measure, (50, 500))
    for size, (seconds, megabytes) in ((50, small), (500, large)):
        print(f"{size:>3} lines: {seconds:.1f} s CPU, {megabytes:.1f} MB peak")
    print(f"ratio: {large[0] / small[0]:.1f} in time, {large[1] / small[1]:.1f} in memory")
