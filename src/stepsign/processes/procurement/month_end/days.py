"""A book read a day at a time, as a journal has it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from stepsign import Book, Database

E = TypeVar("E", bound=Book.Entry)


class Change(NamedTuple, Generic[E]):
    day: date
    sign: int  # -1 on the day when it became void
    entry: E


class _Day(BaseModel):
    posted_on: date


def changes(
    db: Database, book: Book[E], where: str, since: date | None, as_of: date
) -> Iterator[Change[E]]:
    """Each entry on its day, and again when it is voided. So no day changes once it is over."""
    first, span = since or date.min, "BETWEEN :first AND :last"
    voided: dict[date, list[E]] = defaultdict(list)
    for entry in db.entries(
        book, f"{where} AND voided_on {span}", voided=True, first=first, last=as_of
    ):
        voided[entry.voided_on or as_of].append(entry)
    sql = f"SELECT DISTINCT posted_on FROM {book.name} WHERE posted_on {span}"
    days = {row.posted_on for row in db.select(_Day, sql, first=first, last=as_of)}
    for day in sorted(days | voided.keys()):
        posted = db.entries(book, f"posted_on = :day AND {where}", voided=True, day=day)
        yield from (Change(day, 1, entry) for entry in posted)
        yield from (Change(day, -1, entry) for entry in voided[day])
