"""One spelling for each JSON value, so that equal content has an equal hash."""

import hashlib
import json
from typing import Any

Json = dict[str, Any]

MAX_LEVELS = 16  # of a value that is sent back: protobuf cannot carry much more

_encoder = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def canonical(value: object) -> str:
    return _encoder.encode(value)


def fingerprint(value: object) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def is_shallow(value: object, levels: int = MAX_LEVELS) -> bool:
    if not isinstance(value, dict | list):
        return True
    members = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(is_shallow(member, levels - 1) for member in members)
