"""A file as a value: its content is kept apart, under its hash."""

import hashlib
import mimetypes
from collections.abc import Container, Iterable
from pathlib import PureWindowsPath
from typing import Any

from pydantic import BaseModel, ConfigDict


class File(BaseModel):
    """A kept file. In a form, the caller attaches it and gives its name."""

    model_config = ConfigDict(frozen=True)

    name: str
    media_type: str
    sha256: str
    size: int


_FIELDS = File.model_fields.keys()


def file_of(name: str, media_type: str, content: bytes) -> File:
    name = PureWindowsPath(name).name[-255:] or "file"
    media_type = media_type[:255] or mimetypes.guess_type(name)[0] or "application/octet-stream"
    digest = hashlib.sha256(content).hexdigest()
    return File(name=name, media_type=media_type, sha256=digest, size=len(content))


def is_file(value: object) -> bool:
    """Whether a stored value is one."""
    return isinstance(value, dict) and value.keys() == _FIELDS


def free_name(file: File, taken: Container[str]) -> str:
    """Its name, with the start of its hash in it if that is taken."""
    name = file.name
    while name in taken:
        path = PureWindowsPath(name)
        name = f"{path.stem}-{file.sha256[:8]}{path.suffix}"
    return name


def distinct(files: Iterable[File]) -> dict[str, File]:
    """By hash, each content once. Of two files with one name, the later is renamed."""
    found: dict[str, File] = {}
    names: set[str] = set()
    for file in files:
        if file.sha256 not in found:
            name = free_name(file, names)
            names.add(name)
            found[file.sha256] = file.model_copy(update={"name": name})
    return found


def by_name(value: Any) -> Any:
    """Stored values as a caller writes them, with its name in the place of each file."""
    if isinstance(value, list):
        return [by_name(item) for item in value]
    if not isinstance(value, dict):
        return value
    if is_file(value):
        return value["name"]
    return {key: by_name(item) for key, item in value.items()}
