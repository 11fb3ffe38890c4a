"""An index on a step's table, from the fields that its author names."""

import re
from dataclasses import dataclass

from pydantic import BaseModel

from stepsign.core.errors import DefinitionError
from stepsign.core.hashing import Json
from stepsign.core.schema.fields import Field, layout_of

# PostgreSQL refuses an index entry above 2,704 bytes, and a character can take four.
MAX_CHARACTERS = 600
# Not amounts: on SQLite they are text, in which 5 and 5.00 differ.
_KINDS = ("text", "integer", "boolean", "date", "datetime", "file")


@dataclass(frozen=True)
class IndexPlan:
    table: str
    columns: tuple[str, ...]
    lowered: tuple[str, ...] = ()  # those of them that are indexed in lower case


def plan_index(table: str, result: type[BaseModel], paths: tuple[str, ...]) -> IndexPlan:
    """`table` is the step's own. A path such as `lines.item` leads into that of a list."""
    schema = result.model_json_schema()
    bare = [re.sub(r"^lower\((.*)\)$", r"\1", str(path)) for path in paths]
    found = [_column(table, layout_of(result), schema, path) for path in bare]
    if len({inside for inside, _, _ in found}) != 1 or len(set(bare)) < len(paths):
        raise DefinitionError(
            f"Give an index on {table} one or more different fields, all of the result itself or "
            "all of one list."
        )
    if sum(length for _, _, length in found) > MAX_CHARACTERS:
        raise DefinitionError(
            f"An index holds {MAX_CHARACTERS} characters of text. Give each text among "
            f"{', '.join(paths)} a Field(max_length=...), so that together they fit."
        )
    lowered = [own for own, path, name in zip(found, paths, bare, strict=True) if str(path) != name]
    if not all(length for _, _, length in lowered):
        raise DefinitionError(f"lower() takes a free text. Leave it out of {', '.join(paths)}.")
    columns = tuple(column for _, column, _ in found)
    return IndexPlan(found[0][0], columns, tuple(column for _, column, _ in lowered))


def _column(table: str, fields: tuple[Field, ...], root: Json, path: str) -> tuple[str, str, int]:
    """Its table, its name, and the most characters of text that it can hold."""

    def plain(schema: Json) -> Json:
        if options := schema.get("anyOf"):
            return plain(next(option for option in options if option.get("type") != "null"))
        return root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    field, schema = Field("", "group", fields=fields), root
    names: list[str] = []
    for name in str(path).split("."):
        known = {each.name: each for each in field.fields}
        if name not in known:
            choice = f"Choose from: {', '.join(known)}." if known else "Name the field alone."
            raise DefinitionError(f"{table} has no field {path!r} to index. {choice}")
        field, schema = known[name], plain(schema["properties"][name])
        names.append(name)
        while field.kind == "list":
            table, field, schema = (
                "_".join([table, *names]),
                field.fields[0],
                plain(schema["items"]),
            )
            names = [] if field.kind == "group" else [field.name]
    if field.kind not in _KINDS:
        raise DefinitionError(f"{path} is a {field.kind}. Index one of: {', '.join(_KINDS)}.")
    if field.kind == "file":
        return table, "_".join([*names, "sha256"]), 64
    unbounded = field.kind == "text" and not schema.keys() & {"enum", "const"}
    return table, "_".join(names), schema.get("maxLength", MAX_CHARACTERS + 1) if unbounded else 0
