"""How two results of a step differ, value by value."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from stepsign.core.files import is_file
from stepsign.core.hashing import Json, canonical
from stepsign.i18n.text import Source
from stepsign.web.localised import LocalisedProcess
from stepsign.web.record import EMPTY

MAX_NAME = 40  # characters of a row's first text, by which it is named


@dataclass(frozen=True)
class Difference:
    """Both values are written for the reader. One that is absent is None."""

    path: tuple[str, ...]
    before: Any
    after: Any


def differences(
    process: LocalisedProcess,
    step: str,
    before: Json | None,
    after: Json,
    sources: Mapping[str, Source] | None = None,
) -> list[Difference]:
    """Totals stand before rows. Nothing differs from what had no earlier version."""
    if before is None:
        return []
    own = {"version": None} if process.key_fields else {}
    old, new = (process.values(step, "plan", each | own, sources or {}) for each in (before, after))
    return sorted(_compare(process, (), old, new), key=lambda each: len(each.path) > 1)


def _compare(
    process: LocalisedProcess, path: tuple[str, ...], old: Any, new: Any
) -> Iterator[Difference]:
    old, new = (None if each in EMPTY else each for each in (old, new))
    if old == new:
        return
    if _is_group(old) and _is_group(new):
        for name in new | old:
            label = process.texts.label(name)
            yield from _compare(process, (*path, label), old.get(name), new.get(name))
    elif _is_table(old) and _is_table(new):
        # Rows are matched by their values, so that one more does not change all after it.
        matcher = SequenceMatcher(a=[*map(canonical, old)], b=[*map(canonical, new)])
        for _, start, end, new_start, new_end in matcher.get_opcodes():
            pairs = zip_longest(old[start:end], new[new_start:new_end])
            for index, (was, now) in enumerate(pairs):
                number = (new_start if now else start) + index + 1
                yield from _compare(process, (*path, _row_name(number, now or was)), was, now)
    else:
        yield Difference(path, old, new)


def _is_group(value: object) -> bool:
    return isinstance(value, dict) and not is_file(value)


def _is_table(value: object) -> bool:
    return isinstance(value, list) and all(_is_group(row) and row for row in value)


def _row_name(number: int, row: Json) -> str:
    name = next((value for value in row.values() if isinstance(value, str)), "")
    return f"{number}. {name[:MAX_NAME]}" if name else str(number)
