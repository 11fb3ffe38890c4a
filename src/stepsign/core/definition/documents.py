"""What a process makes of its results for people to take away or look at."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from decimal import Decimal
from typing import Generic, Literal, get_args, get_origin, get_type_hints

from pydantic import BaseModel

from stepsign.core.definition.dependencies import Database, Row
from stepsign.core.errors import DefinitionError
from stepsign.core.schema.fields import layout_of
from stepsign.values import Money


@dataclass(frozen=True)
class Document:
    """A file that is made on download, or kept as issued. `render` may raise `Failed`."""

    name: str
    media_type: str
    render: Callable[[], bytes]

    def __post_init__(self) -> None:
        if not callable(self.render):
            raise DefinitionError(f"Give the document {self.name} a function that makes its bytes.")


@dataclass(frozen=True)
class Chart:
    """A bar for each (label, value). Each currency is drawn to a scale of its own."""

    title: str
    bars: Sequence[tuple[str, Money | Decimal | float]]


# From the database, `text` as in `Case.text`, and the server's time zone (None is the machine's).
Charts = Callable[[Database, Callable[..., str], tzinfo | None], Sequence[Chart]]

_GIVEN = ("db", "as_of", "since", "text", "settings")


class Report(Generic[Row]):
    """Rows as of a day. `process.report` makes it a page, a download, a command and a tool."""

    def __init__(
        self,
        rows: Callable[..., Iterable[Row]],
        title: str,
        *,
        description: str = "",
        totals: Sequence[str] = (),
        visible_to: Sequence[str] | None = None,
        formats: Mapping[str, Callable[[Iterable[Row]], Iterable[str]]] | None = None,
    ) -> None:
        """`rows` takes any of db, as_of, since, text and settings, and gives the report its name.

        `totals` are fields of money. Each of `formats` turns the rows into the lines of a file.
        """
        if not inspect.isfunction(rows) or not rows.__name__.isidentifier():
            raise DefinitionError("Give a Report a plain `def`: it takes that function's name.")
        self.name = name = rows.__name__
        self._takes = list(inspect.signature(rows).parameters)
        if not name.isascii() or set(self._takes) - set(_GIVEN):
            raise DefinitionError(f"{name} needs an ASCII name, and takes: {', '.join(_GIVEN)}.")
        row = next(iter(get_args(get_type_hints(rows).get("return"))), None)
        plain = not (inspect.iscoroutinefunction(rows) or inspect.isasyncgenfunction(rows))
        if not (plain and isinstance(row, type) and issubclass(row, BaseModel)):
            raise DefinitionError(f"Write `def {name}(db, as_of) -> Iterator[SomeModel]`.")
        self._layout = layout_of(row)
        if any(field.kind in ("group", "list", "file", "json") for field in self._layout):
            raise DefinitionError(f"A row of {name} holds plain values: no list, file or model.")
        amounts = [field.name for field in self._layout if field.kind == "money"]
        if not set(totals) <= set(amounts):
            raise DefinitionError(f"Give {name} a list of its Money fields in totals=.")
        if isinstance(visible_to, str):
            raise DefinitionError(f'Write visible_to= of {name} as a list: ["{visible_to}"].')
        self._rows, self._row = rows, row
        self._title, self._description = title, description
        self._totals, self._visible_to, self._formats = totals, visible_to, formats or {}
        self._spans = "since" in self._takes
        self._first_amount = next(iter(amounts), None)
        self._choices = {
            field
            for field, info in row.model_fields.items()
            for hint in (info.annotation, *get_args(info.annotation))
            if get_origin(hint) is Literal and isinstance(get_args(hint)[0], str)
        }
