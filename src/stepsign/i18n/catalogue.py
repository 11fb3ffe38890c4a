"""The translations of one language, from gettext files."""

import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from stepsign.i18n import formats
from stepsign.i18n.labelling import labelled
from stepsign.i18n.text import Source, Text, as_given, english, fill, source_of

Language = Literal["en", "zh-TW", "zh-CN", "de"]
Messages = Mapping[str, tuple[str, ...]]  # by id: the translation, or its singular and plural

LOCALE = Path(__file__).with_name("locale")


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Programs get translated words and values as they are. People get the values written too."""

    language: Language
    messages: Messages
    for_people: bool = False  # `text` writes its values for people too
    # How people read an argument that is named for what it holds, such as `step` or `open_steps`.
    titles: Mapping[str, Callable[[str], str]] = field(default_factory=dict)
    reworded: Mapping[str, str] = field(default_factory=dict)  # by id: the id that people read
    labels: Mapping[str, str] = field(default_factory=dict)  # of the steps and fields, by name

    def extended(
        self, messages: Messages, reworded: Mapping[str, str] | None = None
    ) -> "Catalogue":
        return replace(
            self,
            messages={**self.messages, **messages},
            reworded={**self.reworded, **(reworded or {})},
        )

    def gettext(self, id: str, context: str = "") -> str:
        if context and (forms := self.messages.get(_key(id, context))):
            return forms[0]
        return self._template(id, id, self.for_people)

    def text(self, id: str, plural: str = "", /, **values: object) -> Text:
        """With `plural`, the value `count` chooses the form."""
        return self._render(source_of(id, plural, values, self.gettext(id)), self.for_people)

    def translate(self, text: str) -> str:
        """For programs. A string that is no `Text` stays as it is."""
        if isinstance(text, Text) and text.language != self.language:
            return self._render(text.source, for_people=False)
        return text

    def show(self, text: str, source: Source | None = None) -> str:
        """For people. A recorded text comes with its source; any other string may be an id."""
        if source := text.source if isinstance(text, Text) else source:
            with suppress(KeyError):  # a translation may ask for more than was recorded
                return self._render(source, for_people=True)
            return text
        return self._template(text, text, for_people=True)

    def value(self, kind: str, value: str) -> str:
        """A value of a field's kind, from its form on the wire to the one that people write."""
        return formats.written(kind, value, self.language, self.unit)

    def unit(self, name: str, count: Decimal) -> str:
        forms = self.messages.get(_key(name, "unit"), (name,))
        return forms[0 if count == 1 else -1]

    def _render(self, source: Source, for_people: bool) -> Text:
        arguments = source["arguments"]
        if for_people and self.titles:
            arguments = {name: self._titled(name, value) for name, value in arguments.items()}
        several = arguments.get("count", 1) != 1
        template = self._template(source["id"], english(source), for_people, several)
        rendered = fill(template, arguments, partial(self._write, for_people))
        return Text.rendered(rendered, source, self.language)

    def _template(self, id: str, untranslated: str, for_people: bool, several: bool = False) -> str:
        if for_people and id in self.reworded:
            id = untranslated = self.reworded[id]
        template = self.messages.get(id, (untranslated,))[-1 if several else 0]
        return labelled(template, id, self.labels, self.language) if self.labels else template

    def _titled(self, name: str, argument: Any) -> Any:
        if isinstance(argument, list):
            return [self._titled(name, item) for item in argument]
        title = self.titles.get(name.rpartition("_")[2].removesuffix("s"))
        return title(argument) if title and isinstance(argument, str) else argument

    def _write(self, for_people: bool, argument: Any) -> str:
        if isinstance(argument, list):
            comma = "、" if self.language.startswith("zh") else ", "
            return comma.join(self._write(for_people, item) for item in argument)
        if isinstance(argument, dict):
            if "id" in argument and (for_people or argument["language"] != self.language):
                return self._render(argument, for_people)
            if "kind" in argument and for_people:
                return self.value(argument["kind"], argument["value"])
        return as_given(argument)


@cache
def catalogue(language: Language) -> Catalogue:
    """stepsign's own texts."""
    reworded = tomllib.loads((LOCALE / "en.toml").read_text("utf-8"))["for_people"]
    return Catalogue(language, read_po(LOCALE / f"{language}.po"), reworded=reworded)


@cache
def read_po(path: Path) -> Messages:
    """With the obsolete entries, whose ids may still be on record."""
    from babel.messages import pofile  # slow to import, and the command line may not need it

    with path.open("rb") as file:
        found = pofile.read_po(file, abort_invalid=True)
    messages = {}
    for message in (*found.obsolete.values(), *found):
        id, forms = (
            tuple(each) if isinstance(each, list | tuple) else (each or "",)
            for each in (message.id, message.string)
        )
        if id[0] and all(forms) and not message.fuzzy:
            messages[_key(id[0], message.context)] = forms
    return messages


def _key(id: str, context: str | None) -> str:
    return f"{context}\x04{id}" if context else id  # as gettext has it
