"""The cases that this server wrote last, so that a step need not read the earlier ones again.

One is used only while the database has the same head of its chain, so replicas stay stateless.
"""

from collections import OrderedDict
from dataclasses import dataclass

from pydantic_core import to_json
from sqlalchemy import Connection

from stepsign.core.case.state import CaseState
from stepsign.store import cases

MAX_BYTES = 4_000_000  # of their answers and results as JSON
CASE_BYTES = 1_000  # counted for each, however little it holds


@dataclass(frozen=True)
class _Kept:
    case: CaseState
    head: str
    size: int


class CaseCache:
    def __init__(self) -> None:
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._size = 0

    def load(self, connection: Connection, case_id: str) -> CaseState | None:
        kept = self._kept.get(case_id)
        if kept and cases.head(connection, case_id) == kept.head:
            return kept.case
        return cases.load(connection, case_id)

    def __contains__(self, case_id: str) -> bool:
        return case_id in self._kept

    def forget(self, case_id: str) -> None:
        if kept := self._kept.pop(case_id, None):
            self._size -= kept.size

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
