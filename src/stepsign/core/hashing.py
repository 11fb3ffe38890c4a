"""One spelling for each JSON value, so that equal content has an equal hash."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from stepsign.core import pieces

Json = dict[str, Any]

MAX_LEVELS = 16  # of a value that is sent back: protobuf cannot carry much more

_encoder = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def canonical(value: object) -> str:
    if not pieces.is_long(value):
        return _encoder.encode(value)
    return b"".join(canonical_pieces(value)).decode(errors="surrogatepass")


def canonical_pieces(value: object) -> Iterator[bytes]:
    return pieces.encoded(value, _encode, sort=True)


def fingerprint(value: object) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def _encode(value: object) -> bytes:
    return _encoder.encode(value).encode(errors="surrogatepass")


def is_shallow(value: object, levels: int = MAX_LEVELS) -> bool:
    if not isinstance(value, dict | list):
        return True
    members = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(is_shallow(member, levels - 1) for member in members)
