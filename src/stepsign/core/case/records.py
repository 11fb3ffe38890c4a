"""A register's records, as cases read them."""

import unicodedata
from dataclasses import dataclass
from datetime import datetime

from stepsign.core.hashing import Json


@dataclass(frozen=True)
class RecordRead:
    """Which version of a register's record a step read. It is 0 if there was none."""

    register: str
    key: str
    version: int


@dataclass(frozen=True)
class Version:
    """The current one of a record."""

    key: str
    number: int
    retired: bool
    case_id: str
    at: datetime
    values: Json


def record_key(key: str) -> str:
    """One spelling, whatever the letter case, width and spacing in which it was typed."""
    seen = "".join(c for c in key if unicodedata.category(c) != "Cf")  # such as zero-width spaces
    folded = unicodedata.normalize("NFKC", seen).casefold()
    return " ".join(unicodedata.normalize("NFKC", folded).split())
