"""A form's JSON Schema as prompts. Values are written in place, so an interruption loses none."""

import hashlib
import json
import math
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stepsign.cli.terminal.console import Terminal
from stepsign.core.hashing import Json

MAX_FILE = 7_000_000  # in base64, about the 10 MB that a request may have


def fields_of(schema: Json) -> dict[str, Json]:
    """In the form's order. A2A loses the order of keys, so a form lists it."""
    fields = schema.get("properties", {})
    names = [*schema.get("propertyOrder", ()), *schema.get("required", ()), *sorted(fields)]
    return {name: _unwrapped(fields[name]) for name in names if name in fields}


class Answer:
    """What the user has typed into one form. The agent is the judge of it."""

    def __init__(self, terminal: Terminal) -> None:
        self.values: Json = {}
        self.kept: dict[str, str] = {}  # the hashes of the files that the agent holds, by name
        self.asks_all = False  # also for what a form marks as seldom needed
        self._terminal = terminal
        self._files: dict[str, bytes] = {}

    @property
    def files(self) -> dict[str, bytes]:
        return {name: self._files[name] for name in _texts(self.values) if name in self._files}

    def fill(self, form: Json) -> None:
        self._group(form, self.values, "")

    def mend(self, form: Json, paths: list[str]) -> None:
        """Asks for the fields at these paths, or for all where none is in the form."""
        places = {place[-1]: place for path in paths if (place := self._place(form, path))}
        # Inner fields first: mending a list may drop an item, and so move the others.
        for path in sorted(places, key=lambda path: any(p.startswith(f"{path}.") for p in places)):
            schema, holder, key, title, required, _ = places[path]
            self._field(schema, holder, key, title, required, "")
        if not places:
            self.fill(form)

    def _place(self, form: Json, path: str) -> tuple[Json, Any, Any, str, bool, str] | None:
        """The innermost field along a path that has somewhere to be written."""
        schema, place = form, None
        value: Any = self.values
        titles: list[str] = []
        names = path.split(".")
        for depth, name in enumerate(names, 1):
            key: str | int = name
            if isinstance(value, dict) and name in (fields := fields_of(schema)):
                required, schema = name in schema.get("required", ()), fields[name]
                titles.append(schema.get("title", name))
                inner = value.get(name)
            elif isinstance(value, list) and name.isdecimal() and int(name) < len(value):
                key, required, schema = int(name), True, _unwrapped(schema.get("items", {}))
                titles[-1] += f" {int(name) + 1}"
                inner = value[int(name)]
            else:
                break
            place = schema, value, key, ", ".join(titles), required, ".".join(names[:depth])
            value = inner
        return place

    def _group(self, schema: Json, values: Json, indent: str) -> None:
        for name, field in fields_of(schema).items():
            if "onlyWith" in field and not values.get(field["onlyWith"]):
                continue
            if name in schema.get("seldom", ()) and not (self.asks_all or values.get(name)):
                continue
            required = name in schema.get("required", ())
            self._field(field, values, name, field.get("title", name), required, indent)

    def _field(
        self, schema: Json, holder: Any, key: Any, title: str, required: bool, indent: str
    ) -> None:
        known = holder[key] if isinstance(holder, list) else holder.get(key)
        if "const" in schema:
            holder[key] = schema["const"]
            return
        if hint := _hint(schema):
            self._terminal.note(indent + hint)
        if "properties" in schema:
            if required or self._terminal.confirm(f"{indent}{title}: fill in?", bool(known)):
                self._terminal.say(indent + title, "bold")
                holder[key] = known if isinstance(known, dict) else {}
                self._group(schema, holder[key], f"{indent}  ")
            else:
                holder.pop(key, None)
        elif schema.get("type") == "array":
            holder[key] = known if isinstance(known, list) else []
            self._list(schema, holder[key], title, required, indent)
            if not holder[key] and not required:
                del holder[key]
        elif (
            value := self._scalar(schema, known, indent + title, required, holder is self.values)
        ) is not None:
            holder[key] = value
        else:
            holder.pop(key, None)

    def _list(
        self, schema: Json, items: list[Any], title: str, required: bool, indent: str
    ) -> None:
        item, least = _unwrapped(schema.get("items", {})), schema.get("minItems", 0)
        index = 0
        while index < len(items):
            label = f"{title} {index + 1}"
            self._terminal.show(items[index])
            if self._terminal.confirm(f"{indent}{label}: keep as it is?", True):
                index += 1
            elif self._terminal.confirm(f"{indent}{label}: remove?", False):
                del items[index]
            else:
                self._field(item, items, index, label, True, indent)
                index += 1
        while len(items) < schema.get("maxItems", math.inf):
            short = len(items) < least
            question = f"{indent}{title}: add {'another' if items else 'one'}?"
            if not (short and required) and not self._terminal.confirm(question, short):
                return
            items.append(None)
            try:
                self._field(item, items, -1, f"{title} {len(items)}", True, indent)
            finally:
                if items[-1] is None:
                    items.pop()

    def _scalar(self, schema: Json, known: Any, title: str, required: bool, at_top: bool) -> Any:
        default = schema.get("default") if known in (None, "") else known
        if schema.get("type") == "boolean" and (required or isinstance(default, bool)):
            return self._terminal.confirm(
                f"{title}?", default if isinstance(default, bool) else None
            )
        if schema.get("type") == "boolean":
            schema = {"enum": [True, False]}
        for number, option in enumerate(schema.get("enum", ()), 1):
            self._terminal.say(f"  {number}) {option}")
        prompt = title if required else f"{title} (optional)"
        prompt += ": " if default is None else f" [{default}]: "
        while True:
            typed = self._terminal.ask(prompt)
            if not typed and default is not None:
                return default
            try:
                if typed not in ("", "-"):
                    return self._read(schema, typed, at_top)
                if not required:
                    return None
                raise ValueError("This is required.")
            except ValueError as error:
                self._terminal.say(error, "red")

    def _read(self, schema: Json, typed: str, at_top: bool) -> Any:
        if options := schema.get("enum"):
            named = {str(number): option for number, option in enumerate(options, 1)}
            named |= {str(option).casefold(): option for option in options}
            if typed not in options and typed.casefold() not in named:
                raise ValueError("Type one of these, or its number.")
            return typed if typed in options else named[typed.casefold()]
        if schema.get("format") in ("file", "binary"):
            return self._attach(typed, at_top)
        kind = schema.get("type")
        if kind not in ("integer", "number", "object"):
            return typed
        try:
            if kind == "object":
                return dict(json.loads(typed))
            number = float(unicodedata.normalize("NFKC", typed))
            if abs(number) < 2**53 and (kind == "number" or typed.lstrip("+-").isdecimal()):
                return number
        except (ValueError, TypeError):
            pass
        wanted = {"integer": "a whole number", "number": "a number, such as 2.5"}
        raise ValueError(f"Type {wanted.get(kind, 'a JSON object')}.")

    def _attach(self, typed: str, at_top: bool) -> str:
        try:
            # A file that is dragged into a terminal comes quoted or escaped.
            path = Path(typed.strip("'\"").replace("\\ ", " ")).expanduser()
            with path.open("rb") as file:
                content = file.read(MAX_FILE + 1)
        except (OSError, RuntimeError):
            raise ValueError(f"No file can be read at {typed}.") from None
        if len(content) > MAX_FILE:
            raise ValueError(f"Choose a file of at most {MAX_FILE // 10**6} MB.")
        name, sha256 = path.name, hashlib.sha256(content).hexdigest()
        # In a row or a list, it must not be taken for a kept file. Elsewhere it replaces that.
        if not at_top and self.kept.get(name, sha256) != sha256:
            name = f"{path.stem}-{sha256[:8]}{path.suffix}"
        if self.files.get(name, content) != content:
            name = f"{path.stem}-{len(self._files) + 1}{path.suffix}"
        self._files[name] = content
        return name


def _unwrapped(schema: Json) -> Json:
    """An optional field, as pydantic writes one, is its type or null."""
    options = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
    return {**options[-1], **schema} if options else schema


def _hint(schema: Json) -> str:
    words = [schema.get("description", "")]
    if schema.get("format") in ("file", "binary"):
        words.append("Type the file's path.")
    elif examples := schema.get("examples"):
        words.append(f"Written like {examples[0]}")
    return " ".join(filter(None, words))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
