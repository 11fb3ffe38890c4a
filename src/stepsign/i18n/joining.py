"""Several texts as one, which each reader still gets in their language."""

from collections.abc import Iterable

from stepsign.i18n.text import Text


def either(choices: Iterable[str]) -> str:
    first, *others = [*choices] or [""]
    return Text("{one} or {other}", one=first, other=either(others)) if others else first


def dotted(parts: Iterable[object]) -> str:
    named = {f"part{index}": part for index, part in enumerate(parts)}
    return Text(" · ".join(f"{{{name}}}" for name in named), **named)


def sentences(*parts: str) -> str:
    """Empty ones are left out. Halving keeps the nesting shallow, however many there are."""
    said = [part for part in parts if part]
    if not (half := len(said) // 2):
        return said[0] if said else ""
    return Text("{first} {second}", first=sentences(*said[:half]), second=sentences(*said[half:]))
