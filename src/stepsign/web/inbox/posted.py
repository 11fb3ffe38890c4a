"""What a browser sent, as an answer. Inputs are named by dotted path: `lines.0.quantity`."""

from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from starlette.datastructures import FormData, UploadFile

from stepsign.core.canonical import Json
from stepsign.core.files import File, file_of
from stepsign.edge.limits import MAX_BODY, MAX_DEPTH, Malformed, parse_json
from stepsign.web.inbox.controls import choices, kind_of

MAX_CARRIED = MAX_BODY * 2 // 3  # base64 adds a third
_CARRIED = "_file:"


@dataclass
class Posted:
    """Blank fields, rows and optional groups are left out of `values`."""

    values: Json = field(default_factory=dict)
    files: dict[File, bytes] = field(default_factory=dict)

    def carried(self) -> dict[str, str]:
        """Hidden inputs that keep the files through a refusal: no page can refill a file input."""
        if sum(file.size for file in self.files) > MAX_CARRIED:
            return {}
        return {
            _CARRIED + file.name: f"{file.media_type},{b64encode(content).decode()}"
            for file, content in self.files.items()
        }


@dataclass
class _Node:
    text: str = ""
    below: dict[str, "_Node"] = field(default_factory=dict)


async def read_posted(form: FormData, schema: Json) -> Posted:
    tree = _Node()
    offered: dict[str, tuple[File, bytes]] = {}
    uploads: dict[str, UploadFile] = {}
    for name, value in form.multi_items():
        if not isinstance(value, str):
            uploads[name] = value
        elif name.startswith(_CARRIED):
            media_type, _, encoded = value.rpartition(",")
            with suppress(ValueError):  # the engine then asks for the file again
                _offer(offered, name.removeprefix(_CARRIED), media_type, b64decode(encoded))
        else:
            _plant(tree, name, value.replace("\r\n", "\n"))
    for name, upload in uploads.items():
        if upload.filename:
            content = await upload.read()
            _plant(tree, name, _offer(offered, upload.filename, upload.content_type or "", content))
    named: list[str] = []
    values = _value(schema, tree, named) or {}
    return Posted(values, dict(offered[name] for name in named if name in offered))


def _offer(
    offered: dict[str, tuple[File, bytes]], name: str, media_type: str, content: bytes
) -> str:
    file = file_of(name, media_type, content)
    # A phone calls every photo image.jpg.
    if file.name in offered and offered[file.name][0] != file:
        path = PurePath(file.name)
        file = file_of(f"{path.stem}-{file.sha256[:8]}{path.suffix}", media_type, content)
    offered[file.name] = file, content
    return file.name


def _plant(node: _Node, path: str, text: str) -> None:
    for name in path.split(".", MAX_DEPTH):
        node = node.below.setdefault(name, _Node())
    node.text = text


def _value(schema: Json, node: _Node, files: list[str]) -> Any:
    kind = kind_of(schema)
    if kind == "group":
        return _group(schema, node, files)
    if kind == "list":
        numbers = sorted(filter(str.isdecimal, node.below), key=lambda n: (len(n), n))
        rows = (_value(schema["items"], node.below[n], files) for n in numbers)
        return [row for row in rows if row is not None] or None
    if not node.text.strip():
        return None
    if kind == "file":
        files.append(node.text)
    if kind == "integer":
        with suppress(ValueError):  # the engine says what is wrong with it
            return int(node.text)
    if kind == "json":
        with suppress(Malformed):
            return parse_json(node.text)
    return choices(schema).get(node.text, node.text)


def _group(schema: Json, node: _Node, files: list[str]) -> Json | None:
    fields = schema["properties"]
    found = {name: _value(fields[name], node.below.get(name, _Node()), files) for name in fields}
    values = {name: value for name, value in found.items() if value is not None}
    if not values:
        return None
    for name in schema.get("required", ()):
        if (kind := kind_of(fields[name])) in ("group", "list"):
            values.setdefault(name, {} if kind == "group" else [])
    return values
