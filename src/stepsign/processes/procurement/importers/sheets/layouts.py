"""Where a table's header is, and which column holds which field."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from unicodedata import normalize

from stepsign import Problem, Refused
from stepsign.values import Conventions

from ..errors import text, unreadable
from .headers import FIELDS, MAX_TITLE_ROWS, NUMERIC, Heading, heading, heading_as
from .tables import EMPTY, Cell, Table, cell_at

_COUNTER = re.compile(r"[#(]?\d{1,4}(?:[.-]\d{1,3})*[a-z]?[.)]?")
_PART_NUMBER = re.compile(r"(?=.*\d)[A-Z0-9._/#-]+")
_DECIMAL_MARK = re.compile(r"\d([.,])(?:\d{1,2}|\d{4,})(?![\d.,])|(?<![\d.,])0([.,])\d")
_MAX_COLUMNS = 200
_MAX_HEADING = 200  # characters, as the form takes them

Columns = dict[str, tuple[int, Heading]]


@dataclass(frozen=True)
class Options:
    """What the caller tells of a sheet. The last three serve where the sheet states none."""

    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # our field: their header
    unit: str | None = None
    vendor: str | None = None
    currency: str | None = None
    shared: bool = False  # by several files, so one of them may lack a named column

    def heading(self, label: str) -> Heading | None:
        named = (name for name, header in self.columns.items() if _key(header) == _key(label))
        return heading_as(name, label) if (name := next(named, None)) else heading(label)


@dataclass
class Layout:
    table: Table
    conventions: Conventions
    options: Options
    header: list[str]
    first: int  # the header's first row
    last: int
    columns: Columns
    titles: dict[str, Cell] = field(default_factory=dict)  # what holds for every row
    mark: str | None = None  # the decimal mark

    def unread(self, fields: tuple[str, ...]) -> list[str]:
        """The headers that mean none of these fields."""
        taken = {index for name, (index, _) in self.columns.items() if name in fields}
        rest = ((label, heading(label)) for i, label in enumerate(self.header) if i not in taken)
        loud = ("description", "discount", *self.options.columns)
        return [label for label, known in rest if label and (not known or known.field in loud)]


def find_layouts(
    tables: list[Table], key: str, conventions: Conventions, options: Options
) -> list[Layout]:
    """Of each table whose header has the column `key`."""
    if unknown := [name for name in options.columns if name not in FIELDS]:
        message = text(
            "'{name}' is no field of a sheet. The fields are: {fields}.",
            name=unknown[0],
            fields=list(FIELDS),
        )
        raise unreadable(message, field="columns")
    found = [x for table in tables if (x := _layout(table, key, conventions, options))]
    labels = {_key(label) for layout in found for label in layout.header}
    for header in options.columns.values() if found and not options.shared else ():
        if _key(header) not in labels:
            lack = text("No column is headed '{header}'.", header=header)
            raise with_headers(lack, tables, found, "columns")
    return found


def with_headers(
    lack: str, tables: list[Table], layouts: list[Layout], field: str = "file"
) -> Refused:
    """A refusal that lists the headers, so that the caller can name them."""
    if not (found := _likeliest(tables, layouts)):
        return unreadable(lack)
    table, number, labels = found
    message = text(
        "{lack} {place} has the headers {headers}. Say which is which in 'columns', such as "
        "{example}, or with --column item=Part.",
        lack=lack,
        place=table.place(number),
        headers=[f"'{label[:80]}'" for label in labels if label],
        example='{"item": "Part"}',
    )
    return unreadable(message, field=field)


def headings_of(tables: list[Table], layouts: list[Layout]) -> list[str]:
    found = _likeliest(tables, layouts)
    return [label for label in found[2] if 0 < len(label) <= _MAX_HEADING] if found else []


@contextmanager
def offering(headings: Callable[[], list[str]]) -> Iterator[None]:
    """A refusal keeps its words, and carries the sheet's headings for a page to offer."""
    try:
        yield
    except Refused as refused:
        first, *rest = refused.problems
        message = text("{note}", note=first.message, headings=headings())
        raise Refused(Problem(first.field, first.code, message), *rest) from None


def _likeliest(tables: list[Table], layouts: list[Layout]) -> tuple[Table, int, list[str]] | None:
    """The row that is most like a header, with its table and number."""
    rows = [(x.table, x.first, x.header) for x in layouts] or [
        (table, number, _labels(cells))
        for table in tables
        for number, cells in islice(table.rows.items(), MAX_TITLE_ROWS)
    ]
    return max(rows, key=lambda row: _likeness(row[2]), default=None)


def is_header(cells: list[Cell], key: str, options: Options) -> bool:
    return key in (fields := _fields(_labels(cells), options)) and len(fields) > 1


def _likeness(labels: list[str]) -> int:
    """How much a row looks like a header: many words and few figures."""
    words = [label for label in labels if label]
    return sum(3 if heading(word) else -1 if re.search(r"\d", word) else 1 for word in words)


def _layout(table: Table, key: str, conventions: Conventions, options: Options) -> Layout | None:
    for first, cells in islice(table.rows.items(), MAX_TITLE_ROWS):
        below = table.rows.get(first + 1, [])
        stacked = _stacked(cells, below, key, options)
        header, last = (stacked, first + 1) if stacked else (_labels(cells), first)
        if key in (fields := _fields(header, options)) and len(fields) > 1:
            layout = Layout(table, conventions, options, header, first, last, {})
            body = [row for number, row in table.rows.items() if number > last]
            layout.columns = _columns(layout, body, key)
            layout.mark = _decimal_mark(layout, body)
            return layout
    return None


def _labels(cells: list[Cell]) -> list[str]:
    return [" ".join(cell.text.split()) for cell in cells[:_MAX_COLUMNS]]


def _fields(labels: list[str], options: Options) -> list[str]:
    return [known.field for label in labels if label and (known := options.heading(label))]


def _stacked(top: list[Cell], below: list[Cell], key: str, options: Options) -> list[str]:
    """The labels of a header in two rows, such as Price over Net and Gross. Else none."""
    upper, lower = _labels(top), _labels([EMPTY if cell.merged else cell for cell in below])
    if not any(lower) or any(label[:1].isdigit() for label in lower):
        return []
    if not is_header(top, key, options) and is_header(below, key, options):
        above = (word for word, under in zip_longest(upper, lower) if word and not under)
        if not any(cell.merged for cell in below) and not any(map(heading, above)):
            return []  # a title
    labels, group = [], ""
    for word, under in zip_longest(upper, lower, fillvalue=""):
        group = word or group
        both = f"{group} {under}".strip() if under else word
        labels.append(under if not options.heading(both) and options.heading(under) else both)
    added = _fields([label for label, under in zip(labels, lower, strict=False) if under], options)
    gained = len(_fields(labels, options)) >= len(_fields(upper, options))
    return labels if added and gained else []


def _columns(layout: Layout, body: list[list[Cell]], key: str) -> Columns:
    options, header = layout.options, layout.header
    found = [(i, known) for i, label in enumerate(header) if (known := options.heading(label))]
    named = {i for i, x in found if _key(options.columns.get(x.field, "")) == _key(header[i])}
    settled = {known.field for index, known in found if index in named}
    found = [(i, known) for i, known in found if i in named or known.field not in settled]
    at = next(index for index, known in found if known.field == key)
    filled = [row for row in body if re.search(r"\d", cell_at(row, at).text)]
    names = sum(known.field in ("item", "description") for _, known in found)
    columns: Columns = {}
    # Of a net and a gross column, the net one is read.
    for index, known in sorted(found, key=lambda column: bool(column[1].gross)):
        if known.field == "item" and index not in named:
            known = Heading(_item_kind([cell_at(row, index).text for row in filled], names > 1))
            names -= known.field != "item"
        other, first = columns.setdefault(known.field, (index, known))
        harmless = known.field in ("counter", "position", "part", "remark", "source")
        if other != index and not harmless and bool(first.gross) == bool(known.gross):
            message = text(
                "{place}: the columns '{first}' and '{second}' mean the same. Name the one to "
                "read as '{name}' in 'columns'.",
                place=layout.table.place(layout.first),
                first=header[other],
                second=header[index],
                name=known.field,
            )
            raise unreadable(message, "ambiguous")
    if "description" in columns:
        columns.setdefault("spec" if "item" in columns else "item", columns.pop("description"))
    if "part" in columns and "item" not in columns:
        columns["item"] = columns.pop("part")
    return columns


def _item_kind(values: list[str], has_rival: bool) -> str:
    """A column headed Item may count the rows, or hold part numbers beside their names."""
    values = [value for value in values if value]
    counts = [value for value in values if _COUNTER.fullmatch(value)]
    if 2 * len(counts) > len(values) and (has_rival or counts[0].strip("#(.)0") == "1"):
        return "counter"
    codes = [value for value in values if _PART_NUMBER.fullmatch(value[:80])]
    return "part" if has_rival and 2 * len(codes) > len(values) else "item"


def _decimal_mark(layout: Layout, body: list[list[Cell]]) -> str | None:
    """The one that the table's typed numbers show, else the setting's."""
    places = [index for name, (index, _) in layout.columns.items() if name in NUMERIC]
    cells = (cell_at(row, index) for row in body for index in places)
    typed = " ".join(cell.text for cell in cells if cell.number is None)
    typed = re.sub(r"\d+\.\d+\.\d{2,4}\b(?![.,]\d)", "", typed)  # a date in a remark
    shown = {"".join(found) for found in _DECIMAL_MARK.findall(typed)}
    mark = min(shown) if len(shown) == 1 else layout.conventions.decimal_mark
    if not (mark or shown) and re.search("[\u4e00-\u9fff]", "".join(layout.header)):
        return "."
    return mark


def _key(label: str) -> str:
    return "".join(normalize("NFKC", label).casefold().split())
