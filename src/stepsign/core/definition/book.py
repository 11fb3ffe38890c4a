"""A table to which steps of many cases post entries, such as an order book."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Generic, TypeAlias, TypeVar

from pydantic import BaseModel

from stepsign.core.definition import validation
from stepsign.core.errors import DefinitionError
from stepsign.core.schema.fields import layout_of
from stepsign.core.schema.indexes import plan_index
from stepsign.core.schema.tables import flat_columns


class Entry(BaseModel):
    """Subclass it for a book. The server sets these fields."""

    case_id: str = ""
    seq: int = 0  # the entry of the case's ledger that finished the step
    no: int = 0  # among those that it posted, from 1
    posted_on: date = date.min
    voided_on: date | None = None

    @property
    def id(self) -> str:
        """It never changes."""
        return f"{self.case_id}-{self.seq}-{self.no}"


E = TypeVar("E", bound=Entry)


class Book(Generic[E]):
    """Steps add entries with `@process.posts`, and queries read them with `db.entries`."""

    Entry: TypeAlias = Entry

    def __init__(self, name: str, entry: type[E], *, indexes: Sequence[Sequence[str]] = ()) -> None:
        """`name` is that of its table. Each of `indexes` lists the fields of one."""
        validation.check_name("book", name)
        if not (isinstance(entry, type) and issubclass(entry, Entry)):
            raise DefinitionError(f"Give the book {name} a subclass of Book.Entry.")
        if any(isinstance(fields, str) for fields in indexes):
            raise DefinitionError(f'Write the indexes of {name} as lists: [["vendor"]].')
        self.name = name
        self._entry = entry
        self._layout = layout_of(entry)
        self._columns = flat_columns(name, self._layout)
        self._indexes = [plan_index(name, entry, tuple(fields)) for fields in indexes]


@dataclass(frozen=True)
class Posting:
    step: str
    book: Book[Any]
    entries: Callable[[Any, Any], Iterable[Entry]]  # of the case, and the step's result
