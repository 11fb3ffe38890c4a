"""Heavy neighbours. Each gets ready, and gives one round of its work, which says how it ended."""

import base64
import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from benchmarks.large_order import answers, price_lists
from benchmarks.scaling.calling import Client, Json

Round = Callable[[], str]

PROCESS = "procurement"
HOLD_SECONDS = 5


def _due() -> str:
    return str(datetime.now(UTC).date() + timedelta(days=45))


def _order(buyer: Client, lines: int, site: str, step: int) -> tuple[str, Json]:
    """A case that waits at this step, and the answer to it."""
    *before, last = islice(answers(range(1, lines + 1), site, _due()), step)
    case_id = ""
    for answer in before:
        case_id = buyer.send(PROCESS, answer, case_id)
    return case_id, last


def _part(task: Any) -> Any:
    return task["status"]["message"]["parts"][1]["data"]


def _verdict(task: Any) -> str:
    return "refused" if _part(task).get("errors") else "taken"


@contextmanager
def unclosed_tags(buyer: Client, signers: list[Client]) -> Iterator[Round]:
    with price_lists(range(1, 2), ending="<a " * 50_000) as site:

        def cite() -> str:
            case_id, quotes = _order(buyer, 1, site, 4)
            return _verdict(buyer.task(PROCESS, [{"data": quotes}], case_id))

        yield cite


@contextmanager
def unfinished_uploads(buyer: Client, signers: list[Client]) -> Iterator[Round]:
    def hold() -> str:
        with ExitStack() as uploads:
            for _ in range(1_050):
                with suppress(ConnectionError):  # the server may turn one away
                    uploads.enter_context(buyer.begin_upload(PROCESS))
            time.sleep(HOLD_SECONDS)
        return "dropped"

    yield hold


@contextmanager
def large_award(buyer: Client, signers: list[Client]) -> Iterator[Round]:
    with price_lists(range(1, 1_001)) as site:
        case_id, award = _order(buyer, 1_000, site, 9)

    def propose_and_sign() -> str:
        proposal = _part(buyer.task(PROCESS, [{"data": award}], case_id))
        step = proposal["step"]["name"]
        approval = {"step": step, "digest": proposal["digest"], "decision": "approve"}
        for signer in signers[: len(proposal["roles"])]:
            signer.call(f"/api/cases/{case_id}/signatures", json.dumps(approval))
        buyer.send(PROCESS, {"send_back": step, "comment": "Once more"}, case_id)
        return "signed"

    yield propose_and_sign


@contextmanager
def long_csv(buyer: Client, signers: list[Client]) -> Iterator[Round]:
    rows = "".join(f"Part {number},10,piece\n" for number in range(100_000))
    content = base64.b64encode(f"Item,Quantity,Unit\n{rows}".encode()).decode()
    parts: list[Json] = [
        {"data": {"title": "Parts", "department": "Works", "currency": "EUR", "need_by": _due()}},
        {"raw": content, "filename": "lines.csv", "mediaType": "text/csv"},
    ]
    yield lambda: _verdict(buyer.task(PROCESS, parts))


@contextmanager
def long_search(buyer: Client, signers: list[Client]) -> Iterator[Round]:
    yield lambda: f"status {buyer.request('/api/cases?q=' + 'x' * 60_000)[0]}"


NEIGHBOURS = {
    "tags": ("Ten pages that end in 50,000 unclosed tags", unclosed_tags),
    "uploads": ("1,050 uploads that never finish", unfinished_uploads),
    "award": ("Proposing and signing an award of 1,000 lines", large_award),
    "csv": ("A CSV of 100,000 lines", long_csv),
    "search": ("A search of 60,000 characters", long_search),
}
