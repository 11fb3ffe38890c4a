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
) -> Page:
    found = case_search.find(connection, scope, wanted, size + 1, _cursor(token) if token else None)
    if len(found) <= size:
        return Page(found, "")
    last = found[size - 1]
    return Page(found[:size], f"{last.updated_at:%Y%m%dT%H%M%S.%f}Z_{last.id}")


def _cursor(token: str) -> case_search.Cursor:
    moment, _, case_id = token.partition("_")
    try:
        return datetime.strptime(moment, "%Y%m%dT%H%M%S.%fZ").replace(tzinfo=UTC), case_id
    except ValueError:
        raise BadRequest(
            Text("The page token is not one that this server gave. Start anew.")
        ) from None
