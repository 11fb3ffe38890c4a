"""The mentions that rules find, and how several become one answer."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from stepsign.i18n.joining import either
from stepsign.i18n.text import Text

from ..values.conventions import ValueProblem, fold

GAP = "\x00"  # Stands for each character that an earlier rule has taken.
HAN = "\u4e00-\u9fff"
LATIN = "A-Za-zÀ-ÖØ-öø-ɏ"
# \b is of no use here: it sees no edge between a Chinese and a Latin letter.
START, END = f"(?<![{LATIN}0-9])", f"(?![{LATIN}0-9])"
_REACH = 40


class Mention(NamedTuple):
    start: int
    end: int
    value: str | ValueProblem


def normalise(text: str) -> str:
    # A Chinese comma between numbers parts them, except in the likes of 1，200.
    text = re.sub(r"(?<![0-9])([0-9]{1,2})，(?=[0-9]{3}(?![0-9]))", r"\1,", text)
    lines = fold(text.replace("，", ", ").replace(GAP, " ")).splitlines()
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())


def words(names: str) -> str:
    """A pattern for any of these, longest first. Latin ones must be whole; _ is a space."""
    ordered = sorted(names.split(), key=len, reverse=True)
    chinese = "|".join(name for name in ordered if re.search(f"[{HAN}]", name))
    latin = "|".join(name for name in ordered if not re.search(f"[{HAN}]", name))
    return f"(?:{START}(?:{latin.replace('_', ' ') or '(?!)'}){END}|{chinese or '(?!)'})"


def before(pattern: str, text: str, position: int) -> re.Match[str] | None:
    """The pattern, if it ends here or a space earlier. The short reach keeps reading linear."""
    return re.compile(rf"(?:{pattern}) ?\Z", re.I).search(text, max(0, position - _REACH), position)


def after(pattern: str, text: str, position: int) -> re.Match[str] | None:
    return re.compile(f" ?(?:{pattern})", re.I).match(text, position)


def attempt(parse: Callable[..., object], *arguments: object) -> str | ValueProblem:
    try:
        return str(parse(*arguments))
    except ValueProblem as problem:
        return problem


def blank(text: str, mentions: Iterable[Mention]) -> str:
    chars = list(text)
    for start, end, _ in mentions:
        chars[start:end] = GAP * (end - start)
    return "".join(chars)


def unclear(readings: Iterable[object]) -> ValueProblem:
    names = list(map(str, readings))
    listed = either([*names[:5], Text("others")] if names[5:] else names)
    fix = Text("The text may mean {readings}. Give the one that you mean.", readings=listed)
    return ValueProblem("ambiguous", fix)


def settle(mentions: Iterable[Mention]) -> str | ValueProblem | None:
    values = [mention.value for mention in sorted(mentions, key=lambda mention: mention.start)]
    for value in values:
        if isinstance(value, ValueProblem):
            return value
    distinct = list(dict.fromkeys(values))
    return unclear(distinct) if len(distinct) > 1 else next(iter(distinct), None)
