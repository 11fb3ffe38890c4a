"""Translates a sentence that was recorded without its id, by matching it against the templates.

Frozen: a new text has an id, and needs nothing from here.
"""

from collections.abc import Iterable
from string import Formatter

from stepsign.i18n.catalogue import Catalogue

_Template = tuple[list[str], list[str]]  # its fixed words, and the names that stand between them


class LegacyTexts:
    def __init__(self, recorded_in: Iterable[Catalogue], wanted: Catalogue) -> None:
        pairs = {}
        for catalogue in recorded_in:
            for id, forms in catalogue.messages.items():
                if '{"' not in id:  # instructions, which are no template
                    pairs[id] = pairs[forms[0]] = wanted.gettext(id)
        # A short label, such as "Round {n}", would match too much.
        sentences = (a for a in pairs if a.endswith((".", "。")) or len(a.split()) > 6)
        parsed = [(_parsed(a), _parsed(pairs[a])) for a in sentences]
        whole = [(a, b) for a, b in parsed if set(a[1]) == set(b[1])]
        self._templates = sorted(whole, key=lambda pair: -len("".join(pair[0][0])))

    def translate(self, text: str, nested: bool = True) -> str:
        """A sentence whose template is known keeps its values. Any other text stays as it is."""
        for source, (fixed, names) in self._templates:
            if (values := _values(source, text)) is not None:
                said = (self.translate(values[n], False) if nested else values[n] for n in names)
                return fixed[0] + "".join(map(str.__add__, said, fixed[1:]))
        return text


def _parsed(template: str) -> _Template:
    fixed, names = [""], []
    for literal, name, _, _ in Formatter().parse(template):
        fixed[-1] += literal
        if name is not None:
            names.append(name)
            fixed.append("")
    return fixed, names


def _values(template: _Template, text: str) -> dict[str, str] | None:
    fixed, names = template
    if not names:
        return {} if text == fixed[0] else None
    if not (text.startswith(fixed[0]) and text[len(fixed[0]) :].endswith(fixed[-1])):
        return None
    rest, between = text.removeprefix(fixed[0]).removesuffix(fixed[-1]), fixed[1:-1]
    values = []
    for index, literal in enumerate(between):
        # Where a value holds the template's own words, no one can tell where it ends.
        if not literal or rest.count(literal) != sum(w.count(literal) for w in between[index:]):
            return None
        value, _, rest = rest.partition(literal)
        values.append(value)
    return dict(zip(names, [*values, rest], strict=True))
