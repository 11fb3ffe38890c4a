"""Finding cases: newest change first or sorted, a page at a time.

No index serves every mix of filters. So the filters are tested on a bounded set of candidates:
the first cases in the list's order, or all that one filter's index gives, if those are few.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from operator import itemgetter
from typing import Any

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    FromClause,
    Select,
    Subquery,
    and_,
    false,
    func,
    literal,
    or_,
    select,
    true,
    tuple_,
    union_all,
)

from stepsign.core.case.state import CaseState
from stepsign.core.errors import BadRequest
from stepsign.i18n.text import Text
from stepsign.store.cases import from_row
from stepsign.store.count_cache import CountCache
from stepsign.store.search import words
from stepsign.store.tables.system import cases, definitions, listed, listings, waiting

RECENT = 200  # cases, among which a page is looked for first
GROWTH = 5  # of that number, from one try to the next
MAX_FILTER = 1_000  # characters
MAX_COUNTED = 1_000
MAX_TESTED = 10_000  # cases, for a count that stops early
SORTS = ("amount", "-amount", "party", "-party", "due", "-due")

Cursor = tuple[datetime, str]
Place = tuple[str, str]  # in a sorted list: the key, which may be empty, and the case

_ALL = 2**62  # a LIMIT keeps the database from merging a subquery, and so from another index
_TESTED = [column for column in cases.c if column.name not in ("headline", "head", "position")]


@dataclass(frozen=True)
class Scope:
    """What a caller sees: its own cases of `processes`, and every case of those in `whole`."""

    name: str
    processes: Collection[str]
    whole: Collection[str]
    steps: Collection[
        tuple[str, str]
    ] = ()  # the hidden ones that its roles show, with their process
    ids: Collection[str] = ()  # other people's cases that wait for it by name

    @property
    def sees_all(self) -> bool:
        return set(self.processes) <= set(self.whole)

    def own(self, rows: FromClause) -> list[ColumnElement[bool]]:
        """Any one of these is enough, as with `reaches`."""
        return [rows.c[name] == self.name for name in ("opener", "opener_acts_for", "successor")]

    def reaches(self, rows: FromClause) -> list[ColumnElement[bool]]:
        whole = [rows.c.process.in_(self.whole)] if self.whole else []
        return [*whole, *self.own(rows), *([rows.c.id.in_(self.ids)] if self.ids else [])]

    def clause(self, rows: FromClause = cases) -> ColumnElement[bool]:
        served = rows.c.process.in_(self.processes)
        return served if self.sees_all else served & or_(*self.reaches(rows))


@dataclass(frozen=True)
class Filter:
    process: str | None = None
    state: str | None = None
    step: str | None = None
    context_id: str | None = None
    opener: str | None = None
    ids: Collection[str] | None = None
    search: str | None = None
    since: datetime | None = None
    own: bool = False  # the caller's
    is_open: bool | None = None
    due_before: date | None = None

    @property
    def given(self) -> dict[str, Any]:
        values = vars(self) | {"own": self.own or None}
        return {name: value for name, value in values.items() if value not in (None, "")}

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, str) and len(value) > MAX_FILTER:
                message = Text(
                    "The filter '{field}' has at most {limit} characters. Shorten it.",
                    field=name,
                    limit=MAX_FILTER,
                )
                raise BadRequest(message, "q" if name == "search" else name)  # as in a URL


@dataclass(frozen=True)
class _Lead:
    """The cases that one index gives. Every match is among them."""

    ids: Select[Any] | CompoundSelect[Any]
    where: ColumnElement[bool] | None = None  # if the index is one of `cases`

    @classmethod
    def of_cases(cls, *either: ColumnElement[bool]) -> "_Lead":
        """Its length is told from each index alone."""
        each = (select(literal(1)).select_from(cases).where(where) for where in either)
        return cls(union_all(*each), or_(*either))

    def is_within(self, connection: Connection, most: int) -> bool:
        return connection.scalar(self.ids.offset(most).limit(1)) is None

    def rows(self, most: int = _ALL) -> Subquery:
        where = cases.c.id.in_(self.ids.limit(most)) if self.where is None else self.where
        return select(*_TESTED).where(where).limit(most).subquery()


@dataclass(frozen=True)
class _Order:
    """A stretch of a list, by `key` and then by id. With no key, by the last change."""

    key: str | None
    down: bool
    blank: bool = False  # those with no such value
    after: Cursor | Place | None = None

    def among(self, rows: FromClause, *values: Any) -> Select[*tuple[Any, ...]]:
        key, id = rows.c.updated_at, rows.c.id
        query = select(*values).select_from(rows)
        if self.key:
            key, id = listings.c[self.key], listings.c.case_id
            query = query.join(listings, id == rows.c.id)
            query = query.where(key.is_(None) if self.blank else key.is_not(None))
        if self.after and self.blank:
            query = query.where(id > self.after[1])
        elif self.after:
            place = tuple_(key, id)
            cursor = tuple_(literal(self.after[0], key.type), literal(self.after[1]))
            query = query.where(place < cursor if self.down else place > cursor)
        return query.add_columns(key.label("sort_key")).order_by(*self.by(key, id))

    def by(self, *columns: ColumnElement[Any]) -> list[ColumnElement[Any]]:
        return [column.desc() if self.down else column for column in columns]


def find(
    connection: Connection,
    scope: Scope | None,
    wanted: Filter,
    limit: int,
    after: Cursor | None = None,
) -> list[CaseState]:
    """Cases without their entries. With no scope, all cases are searched."""
    order = _Order(None, down=True, after=after)
    return [
        case for _, case in _first(connection, scope, narrowed(connection, wanted), order, limit)
    ]


def find_sorted(
    connection: Connection,
    scope: Scope | None,
    wanted: Filter,
    sort: str,
    limit: int,
    after: Place | None = None,
) -> list[tuple[Place, CaseState]]:
    """By one of `SORTS`. Cases that have no such value come last."""
    key, wanted = sort.lstrip("-"), narrowed(connection, wanted)
    found, in_blanks = [], after is not None and not after[0]
    if not in_blanks:
        valued = _Order(key, sort.startswith("-"), after=after)
        found = _first(connection, scope, wanted, valued, limit)
    if len(found) < limit and not (key == "due" and wanted.due_before):
        blank = _Order(key, down=False, blank=True, after=after if in_blanks else None)
        found += _first(connection, scope, wanted, blank, limit - len(found))
    return [((value or "", case.id), case) for value, case in found]


def count(connection: Connection, scope: Scope | None, wanted: Filter, cache: CountCache) -> int:
    """A large count may be a few seconds old."""

    def anew() -> int:
        found = narrowed(connection, wanted)
        whole = scope is None or found.process in scope.whole
        if whole and found.given.keys() <= {"process", "state"}:  # the index alone tells
            return connection.scalar(_count(cases).where(*_clauses(cases, None, found))) or 0
        leads = list(_leads(scope, found))
        rows = (_short(connection, leads, MAX_TESTED) or leads[0]).rows() if leads else cases
        return connection.scalar(_count(rows).where(*_clauses(rows, scope, found))) or 0

    return cache.get((scope, wanted), anew, int)


def count_views(
    connection: Connection,
    scope: Scope,
    wanted: Filter,
    views: Mapping[str, Filter],
    cache: CountCache,
) -> dict[str, int]:
    """How many match `wanted`, which is `narrowed`, and each view's own filters too.

    A count stops once it is past `MAX_COUNTED`. It is left out if `MAX_TESTED` cases do not tell.
    """
    if lead := _short(connection, list(_leads(scope, wanted)), MAX_COUNTED):
        rows = lead.rows()
        counts = (func.count().filter(and_(*_clauses(rows, scope, v))) for v in views.values())
        where = _clauses(rows, scope, replace(wanted, ids=None))  # the lead has them
        query = select(*counts).select_from(rows).where(*where)
        return dict(zip(views, connection.execute(query).one(), strict=True))

    def some(view: Filter) -> tuple[int | None, int]:
        """With how many it may have taken."""
        leads = list(_leads(scope, replace(wanted, **view.given)))
        few = _short(connection, leads, MAX_COUNTED)
        short = few or _short(connection, leads, MAX_TESTED)
        rows = (short or leads[0]).rows(MAX_TESTED)
        both = [*_clauses(rows, scope, wanted), *_clauses(rows, scope, view)]
        matches = select(rows.c.id).where(*both)
        number = connection.scalar(_count(matches.limit(MAX_COUNTED + 1).subquery())) or 0
        return number if short or number > MAX_COUNTED else None, 0 if few else MAX_TESTED

    found = {
        name: cache.get((scope, wanted, view), partial(some, view), itemgetter(1))[0]
        for name, view in views.items()
    }
    return {name: number for name, number in found.items() if number is not None}


def narrowed(connection: Connection, wanted: Filter) -> Filter:
    """With the ids of the few cases that may match its search, unless its words are common."""
    asked = words.asked(wanted.search)
    if wanted.ids is not None or not asked:
        return wanted
    return replace(wanted, ids=words.few_holders(connection, asked))


def _holds(rows: FromClause, scope: Scope | None, word: str) -> Iterator[ColumnElement[bool]]:
    """Whether a plain word stands in a part of the case that the caller's roles show."""
    yield listed.c.words.contains(word, autoescape=True)
    if scope:
        shown = ((rows.c.process == name) & (listed.c.step == step) for name, step in scope.steps)
        yield or_(~listed.c.hidden, *shown)


def waits_at(step: str) -> ColumnElement[bool]:
    """Also its items, whose keys are `step.1` and so on. The range is for the index."""
    key = waiting.c.step
    near = key.between(f"{step}.0", f"{step}.999999999")
    return (key == step) | (near & key.startswith(f"{step}.", autoescape=True))


def _first(
    connection: Connection, scope: Scope | None, wanted: Filter, order: _Order, limit: int
) -> list[tuple[Any, CaseState]]:
    """Each with its key. The work is about that of the shorter way: in order, or by a filter."""

    def among(rows: Subquery) -> list[tuple[Any, CaseState]]:
        matches = order.among(rows, rows.c.id).where(*_clauses(rows, scope, wanted))
        page = matches.limit(limit).subquery()
        query = select(cases, page.c.sort_key).join_from(page, cases, cases.c.id == page.c.id)
        found = connection.execute(query.order_by(*order.by(page.c.sort_key, page.c.id)))
        return [(row.sort_key, from_row(row)) for row in found]

    if wanted.ids is not None and not wanted.ids:
        return []
    leads = list(_leads(scope, wanted))
    if wanted.ids is not None or wanted.context_id:
        wanted = replace(wanted, ids=None)  # the lead has them
        return among(leads[0].rows())
    in_order = order.among(cases, *_TESTED)
    if order.key == "due":  # it has an index with these
        in_order = in_order.where(*_by_listing(wanted))
    tried = max(RECENT, 2 * limit)
    while len(found := among(in_order.limit(tried).subquery())) < limit:
        if _Lead(in_order).is_within(connection, tried):
            break
        tried *= GROWTH
        if lead := _short(connection, leads, 2 * tried):  # it is sure to end the search
            return among(lead.rows())
    return found


def _leads(scope: Scope | None, wanted: Filter) -> Iterator[_Lead]:
    """Those that tend to be short come first."""
    if wanted.ids is not None:
        yield _Lead.of_cases(cases.c.id.in_(wanted.ids) if wanted.ids else false())
        return
    opener = cases.c.opener == wanted.opener if wanted.opener else true()
    if wanted.context_id:
        yield _Lead.of_cases((cases.c.context_id == wanted.context_id) & opener)
    elif wanted.opener:
        yield _Lead.of_cases(opener)
    if scope and wanted.own:
        yield _Lead.of_cases(*scope.own(cases))
    elif scope and not scope.whole:
        yield _Lead.of_cases(*scope.reaches(cases))
    yield from (_Lead(words.holders(word)) for word in words.asked(wanted.search))
    if wanted.step:
        with_items = waiting.c.step.between(wanted.step, f"{wanted.step}.999999999")
        yield _Lead(select(waiting.c.case_id).where(with_items))
    if by_listing := _by_listing(wanted):
        yield _Lead(select(listings.c.case_id).where(*by_listing))
    if wanted.since:
        yield _Lead.of_cases(cases.c.updated_at >= wanted.since)
    if wanted.process or wanted.state:
        every = select(definitions.c.process)
        process = cases.c.process.in_([wanted.process] if wanted.process else every)
        yield _Lead.of_cases(process & (cases.c.state == wanted.state if wanted.state else true()))
    if scope and scope.whole:
        yield _Lead.of_cases(*scope.reaches(cases))


def _short(connection: Connection, leads: list[_Lead], most: int) -> _Lead | None:
    return next((lead for lead in leads if lead.is_within(connection, most)), None)


def _count(rows: FromClause) -> Select[int]:
    return select(func.count()).select_from(rows)


def _by_listing(wanted: Filter) -> list[ColumnElement[bool]]:
    clauses = [] if wanted.is_open is None else [listings.c.is_open == wanted.is_open]
    if wanted.due_before:
        clauses.append(listings.c.due < wanted.due_before.isoformat())
    return clauses


def _clauses(rows: FromClause, scope: Scope | None, wanted: Filter) -> list[ColumnElement[bool]]:
    clauses = [scope.clause(rows)] if scope else []

    def has(key: ColumnElement[str], *where: ColumnElement[bool]) -> ColumnElement[bool]:
        """With its OFFSET, PostgreSQL looks each case up, and does not read the whole table."""
        return select(key).where(key == rows.c.id, *where).correlate(rows).offset(0).exists()

    for name in ("process", "state", "context_id", "opener"):
        if value := getattr(wanted, name):
            clauses.append(rows.c[name] == value)
    if wanted.ids is not None:
        clauses.append(rows.c.id.in_(wanted.ids) if wanted.ids else false())
    if wanted.own and scope:
        clauses.append(or_(*scope.own(rows)))
    if wanted.step:
        clauses.append(has(waiting.c.case_id, waits_at(wanted.step)))
    if by_listing := _by_listing(wanted):
        clauses.append(has(listings.c.case_id, *by_listing))
    if wanted.since:
        clauses.append(rows.c.updated_at >= wanted.since)
    asked = words.asked(wanted.search)
    return clauses + [has(listed.c.case_id, *_holds(rows, scope, word)) for word in asked]
