"""A process's titles, instructions and labels in one language."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ConfigDict, field_validator

from stepsign.i18n.catalogue import Catalogue, Language, catalogue, read_po


class Upload(BaseModel):
    """What a page says at a file field."""

    model_config = ConfigDict(extra="forbid")

    reads: str = ""  # which files are read
    columns: dict[str, str] = {}  # of a sheet: the template's headings, by the reader's own names
    picked_in: str = ""  # the field that takes another sheet's headings, by those names


class StepTexts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str = ""
    instructions: str = ""
    for_people: str = ""  # the instructions on a page
    button: str = ""
    uploads: dict[str, Upload] = {}  # by field name


class TextFile(BaseModel):
    """The content of a LANGUAGE.toml. A LANGUAGE.po beside it translates the English."""

    model_config = ConfigDict(extra="forbid")

    title: str = ""
    description: str = ""
    steps: dict[str, StepTexts] = {}
    fields: dict[str, str] = {}  # labels, by field name
    messages: dict[str, str] = {}  # by the template given to `case.text`
    for_people: dict[str, str] = {}  # what pages say for a template or a field's description

    @field_validator("for_people")
    @classmethod
    def _has_its_values(cls, reworded: dict[str, str]) -> dict[str, str]:
        for id, wording in reworded.items():
            if unknown := [name for name in re.findall(r"{\w[^{}]*}", wording) if name not in id]:
                raise ValueError(f"{unknown[0]} is no value of {id!r}. Leave it out.")
        return reworded


@dataclass(frozen=True, eq=False)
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

    @lru_cache(1024)  # noqa: B019 - it is bounded
    def step(self, name: str) -> StepTexts:
        """The result is shared: do not change it."""
        found = [file.steps.get(name, StepTexts()) for file in self._files]
        for_people = self._first(*(texts.for_people for texts in found))
        instructions = self._first(*(texts.instructions for texts in found))
        if self.catalogue.for_people:  # which labels the names in the language's own file too
            instructions = self.catalogue.gettext(for_people or instructions)
        return StepTexts(
            title=self._first(*(texts.title for texts in found), humanised(name)),
            instructions=instructions,
            for_people=for_people,
            button=self._first(*(texts.button for texts in found)),
        )

    def upload(self, step: str, field: str) -> Upload:
        found = [f.steps.get(step, StepTexts()).uploads.get(field, Upload()) for f in self._files]
        names = dict.fromkeys(name for each in reversed(found) for name in each.columns)
        return Upload(
            reads=self._first(*(each.reads for each in found)),
            columns={
                name: self._first(*(each.columns.get(name, "") for each in found), context="column")
                for name in names
            },
            picked_in=next(filter(None, (each.picked_in for each in found)), ""),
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
    """The result is shared: do not change it."""
    return _parsed(path.read_text("utf-8-sig"))


@lru_cache(64)
def _parsed(toml: str) -> TextFile:
    return TextFile.model_validate(tomllib.loads(toml))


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
    reworded = english.for_people | own.for_people
    return ProcessTexts(
        own, (english, declared), catalogue(language).extended(messages | translated, reworded)
    )
