"""What a browser sent, as an answer. Inputs are named by dotted path: `lines.0.quantity`."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import FormData

from stepsign.core.files import File, file_of, free_name
from stepsign.core.hashing import Json
from stepsign.http.body import CARRIED_FILE, MAX_DEPTH, Malformed, parse_json
from stepsign.web.forms.tree import DEFAULT, Node, Resolver
from stepsign.web.forms.widgets import choices, kind_of

EARLIER = "_earlier"  # the kept files are of an answer that the case went back across
_HASHES = TypeAdapter(dict[str, str])  # by name


@dataclass
class FormAnswer:
    """Blank fields, rows and optional groups are left out of `values`."""

    values: Json = field(default_factory=dict)
    files: dict[File, bytes] = field(default_factory=dict)
    keep: tuple[str, ...] = ()  # the files that stay though no field names them
    base: str = ""  # the case of the record's version from which the form started
    earlier: dict[str, str] = field(default_factory=dict)  # the hashes of such files, by name

    def carried(self) -> dict[str, str]:
        """Hidden inputs that keep the files through a refusal: no page can refill a file input."""
        return {
            CARRIED_FILE + file.name: f"{file.media_type},{b64encode(content).decode()}"
            for file, content in self.files.items()
        }


class _Files:
    """The files of one post, each under a name of its own. A phone calls every photo image.jpg."""

    def __init__(self, form: FormData, ticked: Iterable[str]) -> None:
        self.contents: dict[str, tuple[File, bytes]] = {}  # of those that the case does not hold
        self.named: list[str] = []
        self.unnamed = [name for name in form.getlist("_keep") if isinstance(name, str)]
        self._ticked = set(ticked)
        self._kept: dict[str, str] = {}
        with suppress(ValidationError):  # the engine then refuses a name that is in doubt
            self._kept = _HASHES.validate_json(str(form.get("_kept", "{}")))

    def kept(self) -> dict[str, str]:
        """The hashes of those that stay, by name."""
        names = (name for name in (*self.named, *self.unnamed) if name not in self.contents)
        return {name: self._kept[name] for name in names if name in self._kept}

    def several(self, node: Node) -> list[str]:
        names = list(dict.fromkeys([*node.texts, *(self._add(*each) for each in node.uploads)]))
        self.named += names
        return names

    def one(self, node: Node, at_top: bool, required: bool) -> str | None:
        """An upload takes the field. What is ticked beside it stays, as do further uploads."""
        replaces = at_top and not node.texts and len(node.uploads) == 1
        added = [self._add(*each, replaces) for each in node.uploads]
        names = list(dict.fromkeys([*added, *node.texts]))
        if at_top and not required and len(set(added)) > 1:  # the step chooses, or reads them all
            self.unnamed += names
            return None
        self.named += names[:1]
        self.unnamed += names[1:]
        return names[0] if names else None

    def _add(self, file: File, content: bytes, replaces: bool = False) -> str:
        taken = self._kept | {name: held.sha256 for name, (held, _) in self.contents.items()}
        if replaces and file.name not in {*self._ticked, *self.named, *self.unnamed}:
            taken.pop(file.name, None)  # a corrected sheet takes the place of the one before
        name = next((name for name in taken if taken[name] == file.sha256), None)
        file = file.model_copy(update={"name": name or free_name(file, taken)})
        self.contents[file.name] = file, content
        return file.name


async def read_form_answer(form: FormData, schema: Json) -> FormAnswer:
    tree = Node()
    inputs = [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
    files = _Files(form, (value for name, value in inputs if _is_file(schema, name)))
    for name, value in form.multi_items():
        if not isinstance(value, str):
            if value.filename:
                content = await value.read()
                file = file_of(value.filename, value.content_type or "", content)
                tree.at(name).uploads.append((file, content))
        elif name.startswith(CARRIED_FILE):
            media_type, _, encoded = value.rpartition(",")
            with suppress(ValueError):  # the engine then asks for the file again
                content = b64decode(encoded)
                file = file_of(name.removeprefix(CARRIED_FILE), media_type, content)
                files.contents[file.name] = file, content
        elif value.strip():
            tree.at(name).texts.append(value.replace("\r\n", "\n"))
    Resolver(tree).resolve(tree)
    values = _group(schema, tree, files, at_top=True) or {}
    sent = (files.contents[n] for n in (*files.named, *files.unnamed) if n in files.contents)
    base, earlier = str(form.get("_base", "")), files.kept() if EARLIER in form else {}
    return FormAnswer(values, dict(sent), tuple(files.unnamed), base, earlier)


def _is_file(schema: Json, path: str) -> bool:
    for name in path.split(".", MAX_DEPTH):
        schema = schema.get("items") or schema.get("properties", {}).get(name, {})
    return kind_of(schema) in ("file", "files")


def _value(schema: Json, node: Node, files: _Files) -> Any:
    kind = kind_of(schema)
    if kind == "group":
        return _group(schema, node, files)
    if kind == "list":
        rows = [v for row in node.rows if (v := _value(schema["items"], row, files)) is not None]
        if node.text(DEFAULT):  # left as it was, it does not make a blank row an answer
            return None if rows == schema.get("default") else rows
        return rows or None
    if kind == "files":
        return files.several(node) or None
    if kind == "json" and not node.texts:  # an object may come as one input for each key
        return {name: node.text(name) for name in node.filled} or None
    if not node.texts:
        return None
    text = node.texts[-1]
    if kind == "integer":
        with suppress(ValueError):  # the engine says what is wrong with it
            return int(text)
    if kind == "json":
        with suppress(Malformed):
            return parse_json(text)
    return choices(schema).get(text, text)


def _group(schema: Json, node: Node, files: _Files, at_top: bool = False) -> Json | None:
    fields = schema["properties"]
    required = schema.get("required", ())
    found = {
        name: files.one(node.at(name), at_top, name in required)
        if kind_of(fields[name]) == "file"
        else _value(fields[name], node.at(name), files)
        for name in fields
    }
    values = {name: value for name, value in found.items() if value is not None}
    if not values:
        return None
    for name in required:
        if (kind := kind_of(fields[name])) in ("group", "list", "files"):
            values.setdefault(name, {} if kind == "group" else [])
    return values
