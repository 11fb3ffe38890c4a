"""What the server recorded in its own language, put into the reader's."""

from collections.abc import Iterator
from functools import cache
from string import Formatter
from typing import Any, get_args

from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.i18n.catalogue import Language

_STOPS = (".", "。")
_Template = tuple[list[str], list[str]]  # its fixed words, and the names that stand between them


def retold(process: ConfiguredProcess, text: str, nested: bool = True) -> str:
    """A sentence whose template is known, with the same values. Any other text stays as it is."""
    for source, (fixed, names) in _sentences(process):
        if (values := _values(source, text)) is not None:
            said = (retold(process, values[n], False) if nested else values[n] for n in names)
            return fixed[0] + "".join(map(str.__add__, said, fixed[1:]))
    return text


def choice(process: ConfiguredProcess, field: str, value: str) -> str:
    """One of a field's fixed choices has a translation. What someone typed has none."""
    if (field, value) not in _choices(process):
        return value
    return process.texts.label(value, value)


@cache
def _sentences(process: ConfiguredProcess) -> list[tuple[_Template, _Template]]:
    """Each sentence as it may have been recorded, and as it is to be read. The longest first."""
    pairs = {}
    for language in get_args(Language):
        for id, forms in process.in_language(language).catalogue.messages.items():
            if '{"' not in id:  # instructions, which are no template
                pairs[id] = pairs[forms[0]] = process.catalogue.gettext(id)
    # A short label, such as "Round {n}", would match too much.
    sentences = (a for a in pairs if a.endswith(_STOPS) or len(a.split()) > 6)
    parsed = [(_parsed(a), _parsed(pairs[a])) for a in sentences]
    whole = [(a, b) for a, b in parsed if set(a[1]) == set(b[1])]
    return sorted(whole, key=lambda pair: -len("".join(pair[0][0])))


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


@cache
def _choices(process: ConfiguredProcess) -> set[tuple[str, str]]:
    schemas = (spec.result.model_json_schema() for spec in process.steps.values())
    return {
        (name, value)
        for schema in schemas
        for model in (schema, *schema.get("$defs", {}).values())
        for name, field in model.get("properties", {}).items()
        for value in _allowed(field, schema.get("$defs", {}))
    }


def _allowed(field: Any, definitions: Any) -> Iterator[str]:
    for option in field.get("anyOf", [field]):
        yield from definitions.get(option.get("$ref", "").rpartition("/")[2], option).get(
            "enum", ()
        )
