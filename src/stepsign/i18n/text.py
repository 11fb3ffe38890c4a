"""A text that can be put into any language later: an id and its arguments."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from string import Formatter
from typing import Any, Self

# As JSON: `id`, `arguments`, and `plural` if the argument `count` chooses between two forms.
Source = dict[str, Any]


class Text(str):
    """A rendered text that remembers its source. Its id is its English template.

    An argument may be another text, a list, or a value that each reader writes in their own way.
    """

    source: Source
    language: str

    def __new__(cls, id: str, plural: str = "", /, **values: object) -> Self:
        source = source_of(id, plural, values)
        return cls.rendered(fill(english(source), source["arguments"], as_given), source, "en")

    @classmethod
    def rendered(cls, text: str, source: Source, language: str) -> Self:
        made = str.__new__(cls, text)
        made.source, made.language = source, language
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return self.rendered, (str.__str__(self), self.source, self.language)

    def __deepcopy__(self, _: object) -> Self:
        return self


def source_of(id: str, plural: str, values: Mapping[str, object], translation: str = "") -> Source:
    arguments = {name: _argument(value) for name, value in values.items()}
    for _, field in (*_parts(id), *_parts(translation)):
        if field and field not in arguments:  # such as {rate:.2f}, which only its object can fill
            arguments[field] = f"{{{field}}}".format(**values)
    return {"id": id, "arguments": arguments} | ({"plural": plural} if plural else {})


def english(source: Source) -> str:
    several = "plural" in source and source["arguments"]["count"] != 1
    return str(source["plural" if several else "id"])


def fill(template: str, arguments: Mapping[str, Any], write: Callable[[Any], str]) -> str:
    return "".join(words + (field and write(arguments[field])) for words, field in _parts(template))


def as_given(argument: Any) -> str:
    if isinstance(argument, list):
        return ", ".join(map(as_given, argument))
    return str(argument["value"] if isinstance(argument, dict) else argument)


def sources_in(value: object, known: Mapping[str, Source]) -> Iterator[tuple[str, Source]]:
    """Each text in a value. Validation leaves plain strings, which are looked up in `known`."""
    if isinstance(value, Text):
        yield str.__str__(value), value.source
    elif isinstance(value, str):
        if value in known:
            yield value, known[value]
    elif isinstance(value, list | tuple):
        for item in value:
            if item and (type(item) is not str or item in known):  # most of a long result is not
                yield from sources_in(item, known)
    elif isinstance(value, dict) or is_dataclass(value):
        yield from sources_in(
            [*(value if isinstance(value, dict) else vars(value)).values()], known
        )


def without_language(argument: Any) -> object:
    """A source, less the rendered form of the texts inside it."""
    if isinstance(argument, list):
        return [without_language(item) for item in argument]
    if isinstance(argument, dict) and "id" in argument:
        return argument["id"], {k: without_language(v) for k, v in argument["arguments"].items()}
    return argument


def _argument(value: object) -> Any:
    if isinstance(value, Exception):
        value = next((a for a in value.args if isinstance(a, Text) and a == str(value)), value)
    if isinstance(value, Text):
        return value.source | {"value": str.__str__(value), "language": value.language}
    if isinstance(value, list | tuple):
        return [_argument(item) for item in value]
    if isinstance(value, Decimal):
        return {"kind": "decimal", "value": f"{value:f}"}
    if isinstance(value, date):
        return {"kind": "datetime" if isinstance(value, datetime) else "date", "value": str(value)}
    if kind := getattr(type(value), "_kind", None):  # money, a quantity or a price
        return {"kind": kind, "value": str(value)}
    return value if type(value) is int else format(value)


@lru_cache(4096)
def _parts(template: str) -> list[tuple[str, str]]:
    """Fixed words, each with the field that follows them."""
    return [
        (
            words,
            (name or "") + (f"!{conversion}" if conversion else "") + ((spec and f":{spec}") or ""),
        )
        for words, name, spec, conversion in Formatter().parse(template)
    ]
