"""How the fields of any recorded value are laid out, for templates/record.html."""

import re

from stepsign.core.files import is_file
from stepsign.core.hashing import Json

EMPTY: tuple[object, ...] = (None, [], "", {})

_MACHINE_ID = re.compile(
    r"(?=.*[a-f])(?:(?:sha256:)?[0-9a-f]{32,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
)


class Figure(str):
    """A number or a date as its reader writes it. It is never cut or broken across lines."""


class Amount(Figure):
    """Of money."""


def is_figure(value: object) -> bool:
    return isinstance(value, Figure) or type(value) is int


def is_machine_id(value: object) -> bool:
    return isinstance(value, str) and len(value) >= 32 and bool(_MACHINE_ID.fullmatch(value))


def is_rows(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(v, dict) and not is_file(v) for v in value)


def parts(values: Json) -> dict[str, list[tuple[str, object]]]:
    """Single values come before tables, so that no total stands below a thousand rows."""
    found: dict[str, list[tuple[str, object]]] = {"single": [], "whole": [], "ids": []}
    for name, value in values.items():
        if value not in EMPTY:
            whole = is_rows(value) or (isinstance(value, dict) and not is_file(value))
            part = "whole" if whole else "ids" if is_machine_id(value) else "single"
            found[part].append((name, value))
    return found


def is_nested(rows: list[Json]) -> bool:
    """Rows that hold tables of their own read better one below the other."""
    return any(value and is_rows(value) for row in rows for value in row.values())


def columns(rows: list[Json]) -> list[tuple[str, str]]:
    """The fields in which any row has a value, with their classes. The total is last, in view."""
    filled = {name: value for row in rows for name, value in row.items() if value not in EMPTY}
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if name in filled]
    amounts = [name for name in names if isinstance(filled[name], Amount)]
    total = ([name for name in amounts if "total" in name or "amount" in name] or amounts)[-1:]
    others = [(n, "figure" if is_figure(filled[n]) else "") for n in names if n not in total]
    return others + [(name, "figure total") for name in total]


def first_names(rows: list[Json]) -> list[str]:
    """The first text of each, which hints at what a folded table holds."""
    texts = ((v for v in row.values() if type(v) is str and not is_machine_id(v)) for row in rows)
    return list(dict.fromkeys(filter(None, (next(each, "") for each in texts))))[:4]
