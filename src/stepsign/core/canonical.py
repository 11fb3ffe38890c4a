"""One spelling for each JSON value, so that equal content has an equal hash."""

import hashlib
import json
from typing import Any

Json = dict[str, Any]

_encoder = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def canonical(value: object) -> str:
    return _encoder.encode(value)


def fingerprint(value: object) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()
