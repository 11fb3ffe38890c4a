"""The tables of books: posting to them, voiding, and reading."""

import json
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import BindParameter, Column, Connection, MetaData, Table, bindparam, select, text

from stepsign.core.case import postings
from stepsign.core.case.change import Change
from stepsign.core.definition.book import Book, E
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.schema.tables import flat_values
from stepsign.store.backends.dialect import lock
from stepsign.store.backends.prepared import Statement
from stepsign.store.tables.steps import COLUMN_TYPES
from stepsign.store.tables.system import books, case_key

_named = Statement(select(books.c.name).filter_by(name=bindparam("name")))


def table_of(name: str, columns: Mapping[str, str]) -> Table:
    return _table(name, tuple(columns.items()))


def installed(db: Connection) -> list[Table]:
    """With the columns that they have in this database."""
    return [
        table_of(row.name, json.loads(row["columns"]))
        for row in db.execute(select(books)).mappings()
    ]


def hold(db: Connection, to_read: bool) -> None:
    """A step that reads a book decides on all that is posted, and nothing is posted meanwhile.

    One lock serves all books, so that no two steps can wait for each other.
    """
    lock(db, "books", shared=not to_read)


def save(db: Connection, change: Change) -> None:
    process, case = change.process, change.case
    if not (process.postings and (change.added or change.superseded or case.position.ending)):
        return
    for posted in change.posted:
        post(db, process, posted)
    before = postings.voided(process, change.before)
    if ended := postings.voided(process, case).keys() - before.keys():
        void(db, process, case.id, dict.fromkeys(ended, change.now))


def post(db: Connection, process: ConfiguredProcess, posted: postings.Posted) -> None:
    for name, rows in posted.items():
        _insert(table_of(name, process.books[name]._columns)).write(db, *rows)


def void(
    db: Connection, process: ConfiguredProcess, case_id: str, since: Mapping[int, datetime]
) -> None:
    hold(db, to_read=False)
    for book in process.books.values():
        table = table_of(book.name, book._columns)
        for seq, at in since.items():
            rows = table.update().filter_by(case_id=case_id, seq=seq, voided_on=None)
            db.execute(rows.values(voided_on=at.astimezone(process.timezone).date()))


def read(
    db: Connection,
    book: Book[E],
    where: str,
    bound: list[BindParameter[Any]],
    as_of: date | None,
    voided: bool,
) -> Iterator[E]:
    if not _named.read(db, {"name": book.name}):
        return  # no process that posts to it has been served
    table = table_of(book.name, book._columns)
    query = select(table).order_by(table.c.posted_on, *table.primary_key)
    if where:
        query = query.where(text(f"({where})").bindparams(*bound))
    if as_of:
        query = query.where(table.c.posted_on <= as_of)
    if not voided:
        standing = table.c.voided_on.is_(None)
        query = query.where(standing | (table.c.voided_on > as_of) if as_of else standing)
    for row in db.execute(query).mappings():
        values = flat_values(book._layout, dict(row))
        if as_of and values.get("voided_on", as_of) > as_of:
            del values["voided_on"]
        yield book._entry.model_validate(values)


@lru_cache(maxsize=64)
def _insert(table: Table) -> Statement:
    return Statement(table.insert())


@lru_cache(maxsize=64)
def _table(name: str, columns: tuple[tuple[str, str], ...]) -> Table:
    own = (
        Column(column, COLUMN_TYPES[kind], primary_key=column in ("seq", "no"), autoincrement=False)
        for column, kind in columns
        if column != "case_id"
    )
    return Table(name, MetaData(), case_key(), *own)
