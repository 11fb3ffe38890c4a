"""The cases that this server wrote last, so that a step need not read the earlier ones again.

One is used only while the database has the same head of its chain, so replicas stay stateless.
"""

from collections import OrderedDict
from dataclasses import dataclass, replace

from pydantic_core import to_json
from sqlalchemy import Connection

from stepsign.core.case.state import CaseState
from stepsign.store import cases

MAX_BYTES = 4_000_000  # of their answers and results as JSON
CASE_BYTES = 1_000  # counted for each, however little it holds
MAX_LARGE = 2  # large cases, which are kept apart so that they push out no small ones


@dataclass(frozen=True)
class _Kept:
    case: CaseState
    head: str
    size: int


class CaseCache:
    def __init__(self) -> None:
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._size = 0
        self._large: dict[str, tuple[str, cases.Entries]] = {}  # with the head, by case

    def load(self, connection: Connection, case_id: str) -> CaseState | None:
        return self.load_for(connection, case_id, "")[0]

    def load_for(
        self, connection: Connection, case_id: str, key: str
    ) -> tuple[CaseState | None, bool]:
        """The case, and whether it has accepted the message with this key."""
        if (row := cases.row_of(connection, case_id, key)) is None:
            return None, False
        if (kept := self._kept.get(case_id)) and kept.head == row.head:
            return kept.case, row.answered
        case, (head, entries) = cases.from_row(row), self._large.get(case_id, ("", ()))
        if head == row.head:
            return replace(case, entries=entries), row.answered
        return cases.with_entries(connection, case), row.answered

    def __contains__(self, case_id: str) -> bool:
        return case_id in self._kept

    def keep_large(self, case: CaseState, head: str) -> None:
        """Only its entries: they are most of it. It is not `in` the cache, as the rest is read."""
        if kept := self._kept.pop(case.id, None):
            self._size -= kept.size
        self._large.pop(case.id, None)
        if not case.position.ending:
            self._large[case.id] = head, case.entries
        if len(self._large) > MAX_LARGE:
            del self._large[next(iter(self._large))]

    def keep(self, case: CaseState, head: str) -> None:
        earlier = self._kept.pop(case.id, None)
        self._size -= earlier.size if earlier else 0
        steps = case.position.open.values()
        if case.position.ending or any(step.proposal for step in steps):
            return  # no message is about to follow
        if any(step.draft or step.returned or step.preview or step.run for step in steps):
            return  # these can be large, and only entries are counted
        added = case.entries[len(earlier.case.entries) if earlier else 0 :]
        held = [(e.submission.answer, e.submission.result) for e in added if e.submission]
        size = (earlier.size if earlier else CASE_BYTES) + len(to_json(held))
        self._kept[case.id] = _Kept(case, head, size)
        self._size += size
        while self._size > MAX_BYTES:
            self._size -= self._kept.popitem(last=False)[1].size
