"""A process's titles, instructions and labels in one language."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ConfigDict

from stepsign.i18n.catalogue import Catalogue, Language, catalogue, read_po


class StepTexts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str = ""
    instructions: str = ""


class TextFile(BaseModel):
    """The content of a LANGUAGE.toml. A LANGUAGE.po beside it translates the English."""

    model_config = ConfigDict(extra="forbid")

    title: str = ""
    description: str = ""
    steps: dict[str, StepTexts] = {}
    fields: dict[str, str] = {}  # labels, by field name
    messages: dict[str, str] = {}  # by the template given to `case.text`


@dataclass(frozen=True)
class ProcessTexts:
    """Each from the language's TOML file if it is there, else the English one, translated."""

    own: TextFile
    english: tuple[TextFile, ...]  # en.toml, and what the code declares
    catalogue: Catalogue

    @property
    def title(self) -> str:
        return self._first(*(file.title for file in self._files))

    @property
    def description(self) -> str:
        return self._first(*(file.description for file in self._files))

    def step(self, name: str) -> StepTexts:
        found = [file.steps.get(name, StepTexts()) for file in self._files]
        return StepTexts(
            title=self._first(*(texts.title for texts in found), humanised(name)),
            instructions=self._first(*(texts.instructions for texts in found)),
        )

    def label(self, field: str, declared: str = "") -> str:
        found = (file.fields.get(field, "") for file in self._files)
        return self._first(*found, declared or humanised(field), context=f"field {field}")

    def choice(self, value: str) -> str:
        """A name such as direct_debit is labelled as a field is. A code such as EUR stays."""
        return self.label(value, "" if value.islower() else value)

    @property
    def _files(self) -> tuple[TextFile, ...]:
        return self.own, *self.english

    def _first(self, own: str, *english: str, context: str = "") -> str:
        return own or self.catalogue.gettext(next(filter(None, english), ""), context)


def humanised(name: str) -> str:
    return name.replace("_", " ").capitalize()


def text_files(folder: Path, suffix: str) -> dict[Language, Path]:
    paths = {language: folder / f"{language}{suffix}" for language in get_args(Language)}
    return {language: path for language, path in paths.items() if path.is_file()}


def read_toml(path: Path) -> TextFile:
    return TextFile.model_validate(tomllib.loads(path.read_text("utf-8-sig")))


def process_texts(
    language: Language,
    declared: TextFile,
    toml: Mapping[Language, TextFile],
    po: Mapping[Language, Path],
) -> ProcessTexts:
    english, own = (toml.get(each, TextFile()) for each in ("en", language))
    # A translation beats a rewording of the English.
    messages = {id: (text,) for id, text in english.messages.items()}
    translated = {**(read_po(po[language]) if language in po else {})}
    translated |= {id: (text,) for id, text in own.messages.items()}
    return ProcessTexts(
        own, (english, declared), catalogue(language).extended(messages | translated)
    )
