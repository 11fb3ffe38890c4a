"""Making the tables of books, and entering what stored cases would have posted."""

import json
from typing import Any

from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy import Column, Connection, inspect, select

from stepsign.core.case import postings
from stepsign.core.definition.book import Book
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import StepsignError
from stepsign.store import books
from stepsign.store.tables import system
from stepsign.store.upgrade.plan import cases_of


def make_books(db: Connection, process: ConfiguredProcess) -> None:
    for book in process.books.values():
        own = system.books.c.name == book.name
        present = json.loads(db.scalar(select(system.books.c["columns"]).where(own)) or "{}")
        columns = _with_columns(db, book, present)
        row = {"name": book.name, "columns": json.dumps(columns)}
        if not present:
            db.execute(system.books.insert(), row | {"sources": "{}"})
        elif columns != present:
            db.execute(system.books.update().where(own).values(row))


def enter_stored_cases(db: Connection, process: ConfiguredProcess) -> None:
    new: set[tuple[str, str]] = set()  # (book, step)
    for name, stored in db.execute(select(system.books.c.name, system.books.c.sources)).all():
        sources = json.loads(stored)
        steps = sorted({p.step for p in process.definition._postings if p.book.name == name})
        if steps != (known := sources.get(process.name, [])):
            new |= {(name, step) for step in steps if step not in known}
            kept = json.dumps(sources | {process.name: steps})
            db.execute(system.books.update().filter_by(name=name).values(sources=kept))
    if new:
        _enter_cases(db, process, new)


def _with_columns(db: Connection, book: Book[Any], present: dict[str, str]) -> dict[str, str]:
    """A column is added, and never changed or dropped."""
    table = books.table_of(book.name, book._columns)
    if not present:
        if inspect(db).has_table(book.name):
            raise StepsignError(f"The table {book.name} exists. Rename the book.")
        table.create(db)
        return book._columns
    for name, kind in book._columns.items():
        if name not in present:
            column = Column(name, table.c[name].type)
            Operations(MigrationContext.configure(db)).add_column(book.name, column)
        elif present[name] != kind:
            raise StepsignError(
                f"{book.name}.{name} is a {present[name]} in the database, which is unchanged. "
                f"Give the {kind} another name."
            )
    return present | book._columns


def _enter_cases(db: Connection, process: ConfiguredProcess, new: set[tuple[str, str]]) -> None:
    steps = {step for _, step in new}
    tables = [books.table_of(book.name, book._columns) for book in process.books.values()]
    for case in cases_of(db, process.name, "Posting"):
        # A step that was renamed has posted under its old name.
        done = {
            table.name: set(db.scalars(select(table.c.seq).filter_by(case_id=case.id)))
            for table in tables
        }
        for entry in (entry for entry in case.entries if entry.step in steps):
            posted = postings.rows_of(process, case, entry)
            due = (b for b in posted if (b, entry.step) in new and entry.seq not in done[b])
            books.post(db, process, {book: posted[book] for book in due})
        books.void(db, process, case.id, postings.voided(process, case))
