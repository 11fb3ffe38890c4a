"""A few words alone, in reply to a form that still lacks something."""

import re

from ..values.dates import MONTHS
from ..values.places import Place
from .matches import attempt
from .numerals import NUMERAL, whole
from .trips import KNOWN, WHOLE_NAME
from .vocabulary import FRAME


def alone(kind: str, words: str) -> str | None:
    """A count or a main place. Many a small place is also a person's name."""
    value = None
    if kind == "nights" and re.fullmatch(NUMERAL, words, re.I):
        value = attempt(whole, words)
    elif kind in ("origin", "destination") and KNOWN.fullmatch(words):
        value = attempt(Place, words)
    return value if isinstance(value, str) else None


def may_be(kind: str, words: str, only_gap: bool) -> bool:
    """With several questions open, "next week" or "not sure" answers another one, or none."""
    talk = re.search(FRAME, words, re.I)
    dated = any(word in MONTHS for word in words.casefold().split())
    if kind != "person":
        return only_gap or not (talk or dated)
    if KNOWN.fullmatch(words):
        return False
    if WHOLE_NAME.fullmatch(words):
        return only_gap or not (talk or dated)
    return only_gap and not talk
