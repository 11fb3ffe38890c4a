"""Several things as one text, whose parts each reader still gets in their own language."""

from collections.abc import Iterable

from stepsign import Case
from stepsign.values import Quantity

_SHOWN = 5


def joined(case: Case, separator: str, parts: Iterable[object]) -> str:
    """For a separator that is the same in every language. Commas come from a plain list."""
    named = {f"part{index}": part for index, part in enumerate(parts)}
    return case.text(separator.join(f"{{{name}}}" for name in named), **named)


def first_few(case: Case, values: Iterable[object]) -> object:
    """Keeps a warning about many lines short."""
    distinct = list(dict.fromkeys(values))
    if len(distinct) <= _SHOWN:
        return distinct
    return case.text("{first} (+{more})", first=distinct[:_SHOWN], more=len(distinct) - _SHOWN)


def goods(case: Case, lines: Iterable[tuple[str, Quantity]]) -> str:
    """For a message to a vendor, who reads no wire form."""
    each = (joined(case, ", ", (name, case.written(quantity))) for name, quantity in lines)
    return joined(case, "; ", each)
