"""A form's JSON Schema and values, as the controls that a page draws."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from stepsign.core.hashing import Json

NEW_ROW = "#"  # stands for the row's number until the browser adds it
ONE_LINE = 200  # characters; text that may be longer gets a box that grows

_ISO_DAY = re.compile(r"(\d{4}-\d\d-\d\d)?")


@dataclass
class Control:
    path: str
    kind: str
    schema: Json
    required: bool
    value: str = ""
    children: list["Control"] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # the names that a file field holds
    new_row: "Control | None" = None

    def walk(self) -> Iterator["Control"]:
        yield self
        for child in self.children:
            yield from child.walk()


def kind_of(schema: Json) -> str:
    type_ = schema.get("type")
    if "properties" in schema:
        return "group"
    if type_ == "array":
        return "files" if schema.get("items", {}).get("format") == "file" else "list"
    if type_ == "boolean" and schema.get("default") is False:
        return "checkbox"
    if choices(schema):
        return "choice"
    if type_ in (None, "object"):
        return "json"
    if schema.get("format") in ("file", "date"):
        return str(schema["format"])
    if type_ == "integer":
        return "integer"
    return "paragraph" if schema.get("maxLength", 0) > ONE_LINE else "text"


def choices(schema: Json) -> dict[str, Any]:
    """The values that a field allows, by how a browser sends them."""
    allowed = [schema["const"]] if "const" in schema else schema.get("enum", [])
    if not allowed and schema.get("type") == "boolean":
        allowed = [True, False]
    return {written(value): value for value in allowed}


def written(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def control(schema: Json, value: Any, path: str = "", required: bool = True) -> Control:
    kind = kind_of(schema)
    made = Control(path, kind, schema, required)
    if kind == "group":
        fields, needed = schema["properties"], schema.get("required", ())
        made.children = [
            control(fields[n], (value or {}).get(n), f"{path}.{n}".lstrip("."), n in needed)
            for n in schema.get("propertyOrder") or fields
        ]
    elif kind == "list":
        rows: list[Any] = value or ([None] if required else [])
        made.children = [control(schema["items"], v, f"{path}.{n}") for n, v in enumerate(rows)]
        made.new_row = control(schema["items"], None, f"{path}.{NEW_ROW}")
    elif kind in ("file", "files"):
        made.files = [written(v) for v in (value if isinstance(value, list) else [value]) if v]
    else:
        made.value = written(value)
        # A browser would empty such a date, and join such lines.
        if kind == "date" and not _ISO_DAY.fullmatch(made.value):
            made.kind = "text"
        elif kind == "text" and "\n" in made.value:
            made.kind = "paragraph"
    return made
