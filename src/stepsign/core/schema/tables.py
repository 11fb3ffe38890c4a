"""How a step's layout becomes tables and columns, and its result becomes rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any

from stepsign.core import pieces
from stepsign.core.errors import DefinitionError
from stepsign.core.hashing import Json, canonical
from stepsign.core.schema.fields import Field

MAX_NAME_BYTES = 63  # PostgreSQL silently cuts longer names
_SYSTEM_COLUMNS = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}  # in its every table

KEY_COLUMNS = {"case_id": "text", "round": "integer", "superseded": "boolean"}
ENTRY_COLUMNS = {"entered_by": "text", "entered_by_kind": "text", "entered_at": "datetime"}

# The values that take several columns: (suffix, kind) for each.
_PARTS = {
    "money": (("", "decimal"), ("_currency", "text")),
    "quantity": (("", "decimal"), ("_unit", "text")),
    "unit_price": (("", "decimal"), ("_currency", "text"), ("_per", "decimal"), ("_unit", "text")),
    "file": (("", "text"), ("_sha256", "text")),
    "json": (("", "text"),),
}
_WRITTEN = {"money": "{:f} {}", "quantity": "{:f} {}", "unit_price": "{:f} {}/{:f} {}"}


@dataclass(frozen=True)
class TablePlan:
    name: str
    key: tuple[str, ...]
    columns: dict[str, str]  # name: kind


def plan_tables(name: str, fields: tuple[Field, ...]) -> list[TablePlan]:
    """The step's own table, then one child table for each list."""
    return list(_plans(name, fields, ()))


def rows_of(
    name: str, fields: tuple[Field, ...], result: Json, *, sparse: bool = False
) -> dict[str, list[Json]]:
    """A result as rows by table, without the columns that say whose and which round it is.

    With `sparse`, a long list also goes without those that are empty in every row.
    """
    rows: dict[str, list[Json]] = defaultdict(list)
    _add_rows(rows, name, fields, [({}, result)], sparse)
    return rows


def flat_columns(name: str, fields: tuple[Field, ...]) -> dict[str, str]:
    """Of a table that holds a whole model in one row."""
    if nested := [f.name for f in fields if f.kind in ("group", "list", "json", "file")]:
        raise DefinitionError(f"{name}.{nested[0]} fits no column. Use plain values there.")
    columns = [column for field in fields for column in _columns(field.name, field).items()]
    _check_names(name, columns)
    return dict(columns)


def flat_row(fields: tuple[Field, ...], values: Json) -> Json:
    row: Json = {}
    for f in fields:
        row.update(zip(_names(f.name, f.kind), _cells(f.kind, values[f.name]), strict=True))
    return row


def flat_values(fields: tuple[Field, ...], row: Json) -> Json:
    """The reverse of `flat_row`. An empty column is left out, so that its default holds."""
    return {
        field.name: _WRITTEN[field.kind].format(*cells) if field.kind in _WRITTEN else cells[0]
        for field in fields
        if (cells := [row[column] for column in _names(field.name, field.kind)])[0] is not None
    }


def _add_rows(
    rows: dict[str, list[Json]],
    table: str,
    fields: tuple[Field, ...],
    numbered: list[tuple[Json, Json]],
    sparse: bool,
) -> None:
    """A column at a time, so that a long list's layout is worked out once."""
    added = [dict(numbers) for numbers, _ in numbered]
    rows[table] += added
    for column, field, values in _flat(fields, [values for _, values in numbered]):
        if field.kind != "list":
            if sparse and len(values) > pieces.LONG and values.count(None) == len(values):
                continue
            found = [_cells(field.kind, value) for value in values]
            for place, name in enumerate(_names(column, field.kind)):
                for row, cells in zip(added, found, strict=True):
                    row[name] = cells[place]
            continue
        grouped = field.fields[0].kind == "group"
        items = [
            ({**numbers, f"{column}_no": number}, item if grouped else {"value": item})
            for (numbers, _), value in zip(numbered, values, strict=True)
            for number, item in enumerate(value or (), 1)
        ]
        if items:
            _add_rows(rows, f"{table}_{column}", _item_fields(field), items, sparse)


def _plans(name: str, fields: tuple[Field, ...], numbers: tuple[str, ...]) -> Iterator[TablePlan]:
    own = dict.fromkeys(numbers, "integer") or ENTRY_COLUMNS
    columns = [*KEY_COLUMNS.items(), *own.items()]
    children: list[TablePlan] = []
    for column, field, _ in _flat(fields, []):
        if field.kind == "list":
            children += _plans(f"{name}_{column}", _item_fields(field), (*numbers, f"{column}_no"))
        else:
            columns += _columns(column, field).items()
    _check_names(name, columns)
    yield TablePlan(name, ("case_id", "round", *numbers), dict(columns))
    yield from children


def _check_names(name: str, columns: list[tuple[str, str]]) -> None:
    # SQLite ignores letter case.
    for used, times in Counter(column.lower() for column, _ in columns).items():
        if used in _SYSTEM_COLUMNS:
            raise DefinitionError(f"PostgreSQL keeps the column name {used}. Rename that field.")
        if times > 1:
            raise DefinitionError(
                f"The table {name} would have two columns named {used}. Rename that field."
            )
    for used in (name, *(column for column, _ in columns)):
        if len(used.encode()) > MAX_NAME_BYTES:
            raise DefinitionError(
                f"The SQL name {used} is longer than {MAX_NAME_BYTES} bytes. Shorten the name of "
                "the process, step or field."
            )


def _flat(
    fields: tuple[Field, ...], holders: list[Any], prefix: str = ""
) -> Iterator[tuple[str, Field, list[Any]]]:
    """Each field's column, with its value in each of `holders`."""
    for field in fields:
        values = [holder.get(field.name) if holder else None for holder in holders]
        if field.kind == "group":
            yield from _flat(field.fields, values, f"{prefix}{field.name}_")
        else:
            yield prefix + field.name, field, values


def _item_fields(field: Field) -> tuple[Field, ...]:
    item = field.fields[0]
    return item.fields if item.kind == "group" else (item,)


def _columns(name: str, field: Field) -> dict[str, str]:
    return {name + suffix: kind for suffix, kind in _PARTS.get(field.kind, (("", field.kind),))}


@cache
def _names(name: str, kind: str) -> tuple[str, ...]:
    return tuple(_columns(name, Field(name, kind)))


def _cells(kind: str, value: Any) -> tuple[Any, ...]:
    if value is None:
        return (None,) * len(_PARTS.get(kind, (kind,)))
    if kind in ("text", "integer", "boolean"):
        return (value,)
    match kind:
        case "money" | "quantity":
            amount, unit = value.split(" ")
            return Decimal(amount), unit
        case "unit_price":
            money, base = value.split("/")
            amount, currency = money.split(" ")
            per, _, unit = base.rpartition(" ")
            return Decimal(amount), currency, Decimal(per or 1), unit
        case "file":
            return value["name"], value["sha256"]
        case "decimal":
            return (Decimal(value),)
        case "date":
            return (date.fromisoformat(value),)
        case "datetime":
            return (datetime.fromisoformat(value),)
    return (canonical(value),)
