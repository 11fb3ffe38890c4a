"""Keeping a warning about many lines short."""

from collections.abc import Iterable

_SHOWN = 5


def listed(values: Iterable[object]) -> str:
    distinct = list(dict.fromkeys(map(str, values)))
    more = len(distinct) - _SHOWN
    return ", ".join(distinct[:_SHOWN]) + (f" (+{more})" if more > 0 else "")
