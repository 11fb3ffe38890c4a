"""A page of the cases that a caller may see."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection

from stepsign.core.case.state import CaseState
from stepsign.core.errors import BadRequest
from stepsign.i18n.text import Text
from stepsign.store import case_search


@dataclass(frozen=True)
class Page:
    cases: list[CaseState]  # without their entries
    next_token: str


def page(
    connection: Connection,
    scope: case_search.Scope | None,
    wanted: case_search.Filter,
    size: int,
    token: str = "",
    sort: str = "",
) -> Page:
    if sort:
        after = _place(token) if token else None
        rows = case_search.find_sorted(connection, scope, wanted, sort, size + 1, after)
        more = "~".join(rows[size - 1][0]) if len(rows) > size else ""
        return Page([case for _, case in rows[:size]], more)
    found = case_search.find(connection, scope, wanted, size + 1, _cursor(token) if token else None)
    if len(found) <= size:
        return Page(found, "")
    last = found[size - 1]
    return Page(found[:size], f"{last.updated_at:%Y%m%dT%H%M%S.%f}Z_{last.id}")


def unknown_token() -> BadRequest:
    return BadRequest(Text("The page token is not one that this server gave. Start anew."))


def _cursor(token: str) -> case_search.Cursor:
    moment, _, case_id = token.partition("_")
    try:
        return datetime.strptime(moment, "%Y%m%dT%H%M%S.%fZ").replace(tzinfo=UTC), case_id
    except ValueError:
        raise unknown_token() from None


def _place(token: str) -> case_search.Place:
    key, found, case_id = token.rpartition("~")
    if not found:
        raise unknown_token()
    return key, case_id
