"""How a step's layout becomes tables and columns, and its result becomes rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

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


@dataclass(frozen=True)
class TablePlan:
    name: str
    key: tuple[str, ...]
    columns: dict[str, str]  # name: kind


def plan_tables(name: str, fields: tuple[Field, ...]) -> list[TablePlan]:
    """The step's own table, then one child table for each list."""
    return list(_plans(name, fields, ()))


def rows_of(name: str, fields: tuple[Field, ...], result: Json) -> dict[str, list[Json]]:
    """A result as rows by table, without the columns that say whose and which round it is."""
    rows: dict[str, list[Json]] = defaultdict(list)

    def add(table: str, fields: tuple[Field, ...], values: Json, numbers: Json) -> None:
        row = dict(numbers)
        rows[table].append(row)
        for column, field, value in _flat(fields, values):
            if field.kind != "list":
                row.update(zip(_columns(column, field), _cells(field.kind, value), strict=True))
                continue
            grouped = field.fields[0].kind == "group"
            for number, item in enumerate(value or (), 1):
                item_values = item if grouped else {"value": item}
                at = {**numbers, f"{column}_no": number}
                add(f"{table}_{column}", _item_fields(field), item_values, at)

    add(name, fields, result, {})
    return rows


def _plans(name: str, fields: tuple[Field, ...], numbers: tuple[str, ...]) -> Iterator[TablePlan]:
    own = dict.fromkeys(numbers, "integer") or ENTRY_COLUMNS
    columns = [*KEY_COLUMNS.items(), *own.items()]
    children: list[TablePlan] = []
    for column, field, _ in _flat(fields, None):
        if field.kind == "list":
            children += _plans(f"{name}_{column}", _item_fields(field), (*numbers, f"{column}_no"))
        else:
            columns += _columns(column, field).items()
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
    yield TablePlan(name, ("case_id", "round", *numbers), dict(columns))
    yield from children


def _flat(
    fields: tuple[Field, ...], values: Json | None, prefix: str = ""
) -> Iterator[tuple[str, Field, Any]]:
    for field in fields:
        value = values.get(field.name) if values else None
        if field.kind == "group":
            yield from _flat(field.fields, value, f"{prefix}{field.name}_")
        else:
            yield prefix + field.name, field, value


def _item_fields(field: Field) -> tuple[Field, ...]:
    item = field.fields[0]
    return item.fields if item.kind == "group" else (item,)


def _columns(name: str, field: Field) -> dict[str, str]:
    return {name + suffix: kind for suffix, kind in _PARTS.get(field.kind, (("", field.kind),))}


def _cells(kind: str, value: Any) -> tuple[Any, ...]:
    if value is None:
        return (None,) * len(_PARTS.get(kind, (kind,)))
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
        case "json":
            return (canonical(value),)
    return (value,)
