"""The calls that are timed at each size."""

import re
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from statistics import median

from sqlalchemy import func, select

from benchmarks.scaling.calling import timed
from benchmarks.scaling.databases import Databases
from benchmarks.scaling.office import GO, Office, Purchase, requester, server_on
from benchmarks.scaling.watching import peak_megabytes
from stepsign.store.count_cache import KEEP_SECONDS
from stepsign.store.database import Store
from stepsign.store.tables.system import cases

REPEATS = 15
FIRST = 9_000_000  # above the numbers of the copies' invoices

Call = Callable[[], object]
Probe = Callable[[Office, int], Call]  # prepares, untimed, the call with this number


def requisition(office: Office, n: int) -> Call:
    return partial(Purchase(office, n).until, "s02_assignment")


def assignment(office: Office, n: int) -> Call:
    return partial(Purchase(office, n).until("s02_assignment").send, GO)


def award(office: Office, n: int) -> Call:
    case = Purchase(office, n, "direct").until("s09_award")

    def propose() -> None:
        assert any("left" in each["text"] for each in case.send(GO).part["warnings"])

    return propose


def match(office: Office, n: int) -> Call:
    return partial(office.invoice(n, office.delivered(n)).send, GO)


def repeated_invoice(office: Office, n: int) -> Call:
    def repeat() -> None:
        assert office.case("invoice").attempt(office.paper(5)) == ["duplicate"]

    return repeat


def repeated_receipt(office: Office, n: int) -> Call:
    def repeat() -> None:
        warnings = office.claim(n, 1 + n % 90, receipt=0).part["warnings"]
        assert any("same receipt" in each["text"] for each in warnings)

    return repeat


def page(path: str, shows: str, by: str = "buyer") -> Probe:
    def get(office: Office) -> None:
        assert shows.encode() in office.clients[by].call(path), f"{path} lacks {shows}"

    return lambda office, _: partial(get, office)


def list_tasks(office: Office, _: int) -> Call:
    return partial(office.clients["buyer"].rpc, "procurement", "ListTasks", {"pageSize": 10})


_CASE, _STEP, _NONE = "/ui/cases/", "/inbox/", '"cases":[]'
PROBES: dict[str, Probe] = {
    "A step: the requisition": requisition,
    "A step: the assignment": assignment,
    "An award, with its budget check": award,
    "An invoice's match": match,
    "A new invoice": lambda office, n: partial(office.invoice, n + 500_000),
    "An invoice that is booked already": repeated_invoice,
    "An expense claim whose receipt was used": repeated_receipt,
    "The list, `/ui`": page("/ui", _CASE),
    "The list of one step": page("/ui?step=procurement:s03_vendors", _CASE),
    "The list of overdue cases": page("/ui?view=overdue", _CASE),
    "The list by amount": page("/ui?sort=-amount", _CASE),
    "The list of a requester": page("/ui", _CASE, requester(0)),
    "`/api/cases`": page("/api/cases", '"id"'),
    "`/api/cases`, of a state that no case has": page("/api/cases?state=failed", _NONE),
    "`ListTasks`": list_tasks,
    "The inbox of a buyer": page("/inbox", _STEP),
    "The inbox of a signer": page("/inbox", _STEP, "manager"),
    "A search for an order's number": page("/ui?q=PO-000123", "PO-000123"),
    "A search for a vendor": page("/ui?q=Stahl+V1000", _CASE),
    "A search for a common word": page("/ui?q=steel", _CASE),
    "A search with no match": page("/ui?q=nothing", "nothing"),
    "The overview": page("/ui/overview", "s03_vendors"),
}
COUNTING = ("The list, `/ui`", "`ListTasks`", "The overview")


def by_size(kept: Databases, kind: str, sizes: list[int], only: str = "") -> dict[str, list[float]]:
    """Milliseconds at each size, of the probes whose names match the pattern `only`."""
    with kept.filled(kind, sizes) as addresses, ExitStack() as stack:
        # Each earlier run has left more cases than it used numbers.
        n = FIRST + max(_count(db) - size for db, size in zip(addresses, sizes, strict=True))
        servers = [stack.enter_context(server_on(kept.folder, db)) for db in addresses]
        offices = [Office(server.port, kept.tokens) for server in servers]
        rows = {}
        for name in (name for name in PROBES if re.search(only, name)):
            turns = []
            for turn in range(REPEATS):
                n += 1
                calls = [PROBES[name](office, n) for office in offices]
                # Sizes take turns, so that a busy moment of the machine falls on all alike.
                order = -1 if turn % 2 else 1
                turns.append([timed(call) for call in calls[::order]][::order])
            rows[name] = [median(times) for times in zip(*turns, strict=True)]
        if counting := [name for name in COUNTING if name in rows]:
            time.sleep(KEEP_SECONDS)
        for name in counting:
            rows[f"{name}, counted anew"] = [timed(PROBES[name](each, n)) for each in offices]
        return rows | {
            "Peak memory, MB": [peak_megabytes(server.process.pid) for server in servers]
        }


def _count(address: str) -> int:
    with closing(Store(address)) as store, store.reading() as db:
        return db.scalar(select(func.count()).select_from(cases)) or 0
