"""The list of cases as a person sees it: in views, counted and sorted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

from sqlalchemy import Connection

from stepsign.core import visibility
from stepsign.core.actors import Caller
from stepsign.core.case.listing import Listing
from stepsign.core.case.state import CaseState
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.engine.search import inbox, paging
from stepsign.store import case_search
from stepsign.store.case_search import MAX_COUNTED, SORTS, Filter, Scope
from stepsign.store.count_cache import CountCache
from stepsign.store.search import listings

__all__ = ["SORTS", "Asked", "CaseList", "Lists"]


@dataclass(frozen=True)
class Asked:
    wanted: Filter
    view: str  # empty, open, mine, sign, overdue or done
    sort: str
    today: date


@dataclass(frozen=True)
class CaseList:
    rows: list[tuple[CaseState, Listing]]
    next_token: str


@dataclass(frozen=True)
class Lists:
    db: Connection
    processes: Mapping[str, ConfiguredProcess]
    me: Caller
    scope: Scope

    def page(self, asked: Asked, size: int, token: str) -> CaseList:
        wanted = case_search.narrowed(self.db, asked.wanted)
        to_sign = self._to_sign(inbox.MAX_READ) if asked.view == "sign" else []
        wanted = _views(wanted, asked.today, to_sign)[asked.view]
        sort = asked.sort or ("due" if asked.view == "overdue" else "")
        found = paging.page(self.db, self.scope, wanted, size, token, sort)
        shown = listings.read(self.db, [case.id for case in found.cases])
        rows = [
            (visibility.seen_by(self.processes[case.process], self.me, case), shown[case.id])
            for case in found.cases
        ]
        return CaseList(rows, found.next_token)

    def counts(self, asked: Asked, cache: CountCache) -> dict[str, inbox.Count]:
        """By view. There are none for a search of common words, whose count is slow."""
        wanted = case_search.narrowed(self.db, asked.wanted)
        if wanted.search and wanted.ids is None:
            return {}
        to_sign = self._to_sign(inbox.MAX_COUNTED + 1)
        views = _views(Filter(), asked.today, to_sign[: inbox.MAX_COUNTED])
        more = {"sign": len(to_sign) > inbox.MAX_COUNTED}
        found = case_search.count_views(self.db, self.scope, wanted, views, cache)
        return {
            view: inbox.Count(min(number, MAX_COUNTED), more.get(view, number > MAX_COUNTED))
            for view, number in found.items()
        }

    def _to_sign(self, limit: int) -> list[str]:
        return inbox.to_sign(self.db, self.processes, self.me, limit)


def _views(wanted: Filter, today: date, to_sign: list[str]) -> dict[str, Filter]:
    signed = [id for id in to_sign if wanted.ids is None or id in wanted.ids]
    return {
        "": wanted,
        "open": replace(wanted, is_open=True),
        "mine": replace(wanted, own=True),
        "sign": replace(wanted, ids=signed),
        "overdue": replace(wanted, is_open=True, due_before=today),
        "done": replace(wanted, is_open=False),
    }
