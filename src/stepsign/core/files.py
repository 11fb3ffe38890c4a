"""A file as a value: its content is kept apart, under its hash."""

import hashlib
import mimetypes
from pathlib import PureWindowsPath

from pydantic import BaseModel, ConfigDict


class File(BaseModel):
    """A kept file. In a form, the caller attaches it and gives its name."""

    model_config = ConfigDict(frozen=True)

    name: str
    media_type: str
    sha256: str
    size: int


def file_of(name: str, media_type: str, content: bytes) -> File:
    name = PureWindowsPath(name).name[-255:] or "file"
    media_type = media_type[:255] or mimetypes.guess_type(name)[0] or "application/octet-stream"
    digest = hashlib.sha256(content).hexdigest()
    return File(name=name, media_type=media_type, sha256=digest, size=len(content))
