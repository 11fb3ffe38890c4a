"""The controls of a form, from its JSON Schema, its values and the step's `prefill`."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from enum import Enum
from typing import Any

from pydantic import BaseModel

from stepsign.core.definition.prefill import Input, Option
from stepsign.core.errors import DefinitionError
from stepsign.core.hashing import Json
from stepsign.web.forms import tree
from stepsign.web.forms.widgets import NEW_ROW, Control, choices, kind_of, written

MOST_IN_FULL = 200  # offered rows; past that, a row leaves out its blank optional fields
MOST_SHARES = 6_000  # likewise, of the inputs that split rows

_ISO_DAY = re.compile(r"(\d{4}-\d\d-\d\d)?")
_Rows = list[tuple[int, Json]]  # of an answer, each with its number there


class Builder:
    """A `fresh` control starts from the prefill's value. Any other shows only what was answered."""

    def __init__(self, prefill: Mapping[str, Any], posted: Mapping[str, Any]) -> None:
        self._prefill, self._posted = prefill, posted
        self._conditions: dict[str, tuple[str, bool]] = {}  # by row: its mark, and if it holds
        self.moved: dict[str, str] = {}  # from a path in the answer to that on the page

    def form(self, schema: Json, values: Json, fresh: bool) -> Control:
        for name, given in self._prefill.items():
            for option in given.options if isinstance(given, Input) else ():
                value = _sent(option.value)
                chosen = value == _sent(values.get(name, given.value if fresh else None))
                self._conditions |= dict.fromkeys(option.asks, (f"{name}={value}", chosen))
        return self._control(schema, values, self._prefill, "", True, fresh)

    def _control(
        self, schema: Json, value: Any, given: Any, path: str, required: bool, fresh: bool
    ) -> Control:
        if isinstance(given, Option):
            return Control(path, "fixed", schema, True, _sent(given.value), fixed=given)
        given = given if isinstance(given, Input) else Input(given)
        made = Control(path, kind_of(schema), schema, required or given.required, given=given)
        if made.kind == "group":
            self._group(made, value if isinstance(value, dict) else {}, fresh)
        elif made.kind == "list":
            self._list(made, value if isinstance(value, list) else None, fresh)
        elif made.kind in ("file", "files"):
            made.files = [written(v) for v in (value if isinstance(value, list) else [value]) if v]
        else:
            _fill(made, _sent(given.value) if fresh and value is None else written(value))
        return made

    def _group(self, made: Control, values: Json, fresh: bool, brief: bool = False) -> None:
        fields, needed = made.schema["properties"], made.schema.get("required", ())
        named = _named(made.given.value)
        if unknown := named.keys() - fields.keys():
            fix = f"Choose from: {', '.join(fields)}."
            raise DefinitionError(f"prefill= names {min(unknown)}, which is no field. {fix}")
        for name in made.schema.get("propertyOrder") or fields:
            given, value = named.get(name), values.get(name)
            folded = bool(made.path and named) and (
                _is_shared(given) or not (name in named or name in needed)
            )
            if brief and folded and value in (None, False, []):
                continue
            if isinstance(given, Input) and given.shared:  # here it is the row's exception
                given = replace(given, value=None)
            path = f"{made.path}.{name}".lstrip(".")
            child = self._control(fields[name], value, given, path, name in needed, fresh)
            child.folded = folded or child.given.folded
            made.children.append(child)

    def _list(self, made: Control, rows: list[Any] | None, fresh: bool) -> None:
        items, start = made.schema["items"], made.given.value
        listed = list(start) if isinstance(start, list | tuple) else []
        if listed and all(map(_fixed, listed)):
            self._offered(made, listed, rows, fresh)
            return
        each = replace(made.given, value=start if isinstance(start, Mapping) else None, note="")
        if rows is None and fresh and listed:
            shown = [(None, row) for row in listed]
        else:
            rows = made.schema.get("default") if rows is None else rows
            blank = [None] if made.required or listed == [None] else []
            shown = [(row, each) for row in rows or blank]
        made.children = [
            self._control(items, row, given, f"{made.path}.{n}", True, row is None)
            for n, (row, given) in enumerate(shown)
        ]
        made.new_row = self._control(items, None, each, f"{made.path}.{NEW_ROW}", True, True)
        if made.schema.get("default"):
            made.marks[tree.DEFAULT] = "shown"

    def _offered(
        self, made: Control, offered: list[Any], rows: list[Any] | None, fresh: bool
    ) -> None:
        """Each keeps its place on the page, though the answer holds only those that are filled."""
        items, brief = made.schema["items"], len(offered) > MOST_IN_FULL
        names = list(_fixed(offered[0]))
        answered: dict[tuple[str, ...], _Rows] = defaultdict(list)
        for number, row in enumerate(rows or ()):
            answered[_key(row, names)].append((number, dict(row)))
        if made.schema["items"]["properties"].keys() - names:
            made.marks[tree.FIXED] = " ".join(names)
        if len(names) == 2:
            self._columns(made, offered, answered, names)
        options = sum(len(g.options) for row in offered for g in _inputs(row).values() if g.split)
        for n, given in enumerate(offered):
            row = Control(f"{made.path}.{n}", "group", items, True, given=Input(given))
            mark, asked = self._conditions.get(row.path, ("", True))
            found = answered[_key(given, names)] if asked else []
            if mark:
                row.marks[tree.IF] = mark
            split = next((name for name, g in _inputs(given).items() if g.split), None)
            if split:
                self._shares(made, row, split, found, options <= MOST_SHARES)
            values: Json = {}
            if found:
                number, values = found.pop(0)
                self.moved[f"{made.path}.{number}"] = row.path
            starts = not values and ((fresh and rows is None) or not asked or bool(split))
            self._group(row, values, starts, brief)
            row.children.sort(key=lambda c: names.index(c.name) if c.name in names else len(names))
            if split:
                row.children = [c for c in row.children if c.name != given[split].split]
            made.offered.append(row)
        others = sorted(each for found in answered.values() for each in found)
        free = {name: Input(options=_distinct(offered, name)) for name in names}
        for n, (number, values) in enumerate(others, len(offered)):
            self.moved[f"{made.path}.{number}"] = path = f"{made.path}.{n}"
            made.children.append(self._control(items, values, free, path, True, False))
        if brief:
            made.new_row = self._control(items, None, free, f"{made.path}.{NEW_ROW}", True, True)

    def _columns(
        self,
        made: Control,
        offered: list[Any],
        answered: dict[tuple[str, ...], _Rows],
        names: list[str],
    ) -> None:
        """What a column's rows have in common moves from them to the column."""
        fields, needed = (
            made.schema["items"]["properties"],
            made.schema["items"].get("required", ()),
        )
        firsts: dict[str, Any] = {}
        members: dict[str, _Rows] = defaultdict(list)
        for given in offered:
            key = _key(given, names)
            firsts.setdefault(key[1], given)
            members[key[1]] += answered.get(key, ())
        for n, (heading, first) in enumerate(firsts.items()):
            column = Control(f"{made.path}.{tree.SHARED}.{n}", "group", made.schema["items"], True)
            shared = {name: given for name, given in _inputs(first).items() if given.shared}
            rows = members[heading]
            for name, given in ({names[1]: first[names[1]]} | shared).items():
                path, held = f"{column.path}.{name}", {written(row.get(name)) for _, row in rows}
                typed = self._posted.get(path)
                common = typed.replace("\r\n", "\n") if isinstance(typed, str) else None
                if not common and len(held) == 1:
                    common = min(held)
                child = self._control(fields[name], common, given, path, name in needed, not rows)
                column.children.append(child)
                for number, row in rows if name in shared else ():
                    if written(row.get(name)) == (common or ""):
                        row.pop(name, None)
                        self.moved[f"{made.path}.{number}.{name}"] = path
            if shared:
                made.columns.append(column)

    def _shares(self, made: Control, row: Control, name: str, found: _Rows, always: bool) -> None:
        """An input for each option's share. They take the answer's rows that state one."""
        named = _named(row.given.value)
        field, fields = named[name].split, row.schema["properties"]
        stated = {written(v.get(name)).casefold(): (n, v) for n, v in found if v.get(field)}
        for n, option in enumerate(named[name].options if stated or always else ()):
            share = Control(f"{row.path}.{tree.SHARES}.{n}", "group", row.schema, True)
            number, values = stated.get(_sent(option.value).casefold(), (-1, {}))
            if values:
                found.remove((number, values))
                self.moved[f"{made.path}.{number}"] = share.path
            share.children = [
                self._control(fields[f], values.get(f), given, f"{share.path}.{f}", True, False)
                for f, given in ((name, option), (field, named.get(field)))
            ]
            row.shares[_sent(option.value)] = share


def _fill(made: Control, value: str) -> None:
    given, made.value = made.given, value
    if given.options or given.split:
        made.options = {_sent(option.value): option for option in given.options}
        cards = given.split or any(option.note or option.amount for option in given.options)
        made.kind = "cards" if cards else "choice"
        if value and value not in made.options:  # the step says what is wrong with it
            made.options[value] = Option(value)
    elif made.kind == "choice":
        made.options = {sent: Option(each) for sent, each in choices(made.schema).items()}
    elif given.unit:
        made.kind, made.marks[tree.UNIT] = "number", given.unit
        bare = value.removesuffix(f" {given.unit}")
        made.value = bare if tree.with_unit(bare, given.unit) == value else value
    # A browser would empty such a date, and join such lines.
    elif made.kind == "date" and not _ISO_DAY.fullmatch(value):
        made.kind = "text"
    elif made.kind == "text" and (given.long or "\n" in value):
        made.kind = "paragraph"


def _sent(value: object) -> str:
    """As a browser sends it."""
    if isinstance(value, Option | Enum):
        return _sent(value.value)
    if isinstance(value, date):
        return value.isoformat()
    return written(value) if isinstance(value, int | dict | list | None) else str(value)


def _named(given: object) -> Mapping[str, Any]:
    if isinstance(given, BaseModel):
        return given.model_dump(mode="json")
    return given if isinstance(given, Mapping) else {}


def _fixed(row: object) -> dict[str, Option]:
    return {name: given for name, given in _named(row).items() if isinstance(given, Option)}


def _inputs(row: object) -> dict[str, Input]:
    return {name: given for name, given in _named(row).items() if isinstance(given, Input)}


def _is_shared(given: Any) -> bool:
    return isinstance(given, Input) and given.shared


def _key(row: Mapping[str, Any], names: list[str]) -> tuple[str, ...]:
    return tuple(_sent(row.get(name)).casefold() for name in names)


def _distinct(offered: list[Any], name: str) -> list[Option]:
    """None where a menu in each row would be too long."""
    found = {_sent(row[name]): Option(row[name].value, row[name].label) for row in offered}
    return list(found.values()) if len(found) <= MOST_IN_FULL else []
