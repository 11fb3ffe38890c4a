"""The controls that a page draws, and which one a field of a JSON Schema gets."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from stepsign.core.definition.prefill import Input, Option
from stepsign.core.hashing import Json

NEW_ROW = "#"  # stands for the row's number until the browser adds it
ONE_LINE = 200  # characters; text that may be longer gets a box that grows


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
    given: Input = field(default_factory=Input)  # by the step's prefill
    fixed: Option | None = None
    options: dict[str, Option] = field(default_factory=dict)  # by how a browser sends them
    marks: dict[str, str] = field(default_factory=dict)  # hidden inputs: see tree.py
    folded: bool = False
    offered: list["Control"] = field(default_factory=list)  # a list's rows that have fixed fields
    columns: list["Control"] = field(default_factory=list)  # the fields that those rows share
    shares: dict[str, "Control"] = field(default_factory=dict)  # of a row, by option

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def label(self) -> object:
        return (self.fixed and self.fixed.label) or self.value

    @property
    def heads(self) -> list["Control"]:
        return [child for child in self.children if child.fixed]

    @property
    def pick(self) -> "Control | None":
        return next((child for child in self.children if child.kind == "cards"), None)

    @property
    def parts(self) -> list["Control"]:
        return [*self.offered, *self.columns, *self.children, *self.shares.values()]

    @property
    def is_filled(self) -> bool:
        own = self.files or (self.value and (self.kind, self.value) != ("checkbox", "false"))
        return not self.fixed and bool(own or any(part.is_filled for part in self.parts))

    def walk(self) -> Iterator["Control"]:
        yield self
        for part in self.parts:
            yield from part.walk()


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
