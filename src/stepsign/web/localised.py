"""A process as the pages show it: its texts and values in one reader's language."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, replace
from decimal import Decimal
from functools import cache, cached_property
from typing import Any, get_type_hints

from pydantic import BaseModel

from stepsign.core.actors import NAMED
from stepsign.core.case.signatures import requirement, role_and_person, wanted_roles
from stepsign.core.case.state import CaseState, step_of
from stepsign.core.case.worklist import waits
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.register import Register
from stepsign.core.errors import DefinitionError
from stepsign.core.hashing import Json
from stepsign.core.keys import key_in
from stepsign.core.schema.fields import Field, layout_of
from stepsign.i18n.catalogue import Language
from stepsign.i18n.languages import LANGUAGES
from stepsign.i18n.legacy import LegacyTexts
from stepsign.i18n.process_texts import ProcessTexts, humanised
from stepsign.i18n.text import Source, Text
from stepsign.web.record import Amount, Figure

_FIGURES = dict.fromkeys(("decimal", "quantity", "unit_price", "date"), Figure) | {"money": Amount}
STATES = {
    "input-required": (Text("In progress"), "amber"),
    "working": (Text("Running"), "amber"),
    "auth-required": (Text("Awaiting signature"), "violet"),
    "completed": (Text("Completed"), "green"),
    "rejected": (Text("Rejected"), "red"),
    "canceled": (Text("Canceled"), ""),
    "failed": (Text("Failed"), "red"),
}


class LocalisedProcess(ConfiguredProcess):
    """Its hints, searches and charts come out for people, as `case.text` uses its catalogue."""

    @cached_property
    def texts(self) -> ProcessTexts:
        plain = super().texts
        titles: dict[str, Callable[[str], str]] = {
            "step": self._title,
            "role": self.role,
            "field": self.path,
            "state": self._state,
            "unit": lambda name: plain.catalogue.unit(name, Decimal(1)),
        }
        layouts = (_shape(spec.form)[0] for spec in self.steps.values())
        labels = {name: plain.label(name) for layout in layouts for name in _names(layout)}
        labels |= {name: plain.step(name).title for name in self.steps if name not in labels}
        return replace(
            plain, catalogue=replace(plain.catalogue, for_people=True, titles=titles, labels=labels)
        )

    @property
    def key_fields(self) -> list[str]:
        """Of a register's records. Any other process has none."""
        return self.definition._key_fields if isinstance(self.definition, Register) else []

    def key_in(self, values: Json) -> str:
        return key_in(values, " ".join(self.key_fields))

    def role(self, name: str) -> str:
        """A role that is narrowed to one person reads `ann (Manager)`."""
        role, person = role_and_person(name)
        if role == NAMED:
            return person or self.catalogue.show(Text("Named signer"))
        title = self.catalogue.gettext(humanised(role))
        return f"{person} ({title})" if person else title

    def needed(self, case: CaseState, roles: Iterable[str]) -> list[str]:
        """These signers, with a leaver's successor in their place."""
        return [
            self.role(requirement(role, person and case.in_place_of(person)))
            for role, person in map(role_and_person, roles)
        ]

    def awaited(self, case: CaseState, key: str) -> list[str]:
        """The people and roles for whom an open step waits."""
        if held := case.position.open[key].proposal:
            return self.needed(case, dict.fromkeys([*wanted_roles(held), *held.escalated]))
        alone = replace(case.position, open={key: case.position.open[key]})
        return [
            self.role(requirement(wait.role, wait.person)) if wait.role else wait.person or ""
            for wait in waits(self, replace(case, position=alone))
        ]

    def path(self, field: str) -> str:
        """A dotted path as labels, with its rows counted from 1."""
        names = field.split(".")
        labels = (str(int(n) + 1) if n.isdecimal() else self.texts.label(n) for n in names)
        return " › ".join(labels)

    def recorded(self, text: str, sources: Mapping[str, Source]) -> str:
        """For the server's own sentences, never for what someone typed."""
        if isinstance(text, Text) or text in sources or text in self.catalogue.messages:
            return self.catalogue.show(text, sources.get(text))
        return text and self._legacy.translate(text)

    def values(self, step: str, part: str, values: Json, sources: Mapping[str, Source]) -> Json:
        """A step's `form`, `result`, `plan` or `preview`, each value written by its kind."""

        @cache  # the rows of a long table repeat most of their figures
        def figure(kind: str, value: str) -> str:
            shown = self.catalogue.value(kind, value)
            return _FIGURES[kind](shown) if kind in _FIGURES and len(shown) < 40 else shown

        def written(value: Any, field: Field, name: str) -> Any:
            if field.kind == "group" and isinstance(value, dict):
                known = {child.name: child for child in field.fields}
                own = {n: written(value[n], known[n], n) for n in known if n in value}
                return own | value | own  # in the model's order, which a ledger does not keep
            if field.kind == "list" and isinstance(value, list):
                return [written(item, field.fields[0], name) for item in value]
            if not isinstance(value, str):
                return value
            if field.kind != "text":
                return figure(field.kind, value)
            if name == "step":
                return self._title(value)
            if (name, value) in choices:
                return self.texts.choice(value)
            return self.catalogue.show(value, sources[value]) if value in sources else value

        layout, choices = _shape(self._model(step, part))
        return dict(written(values, Field(step, "group", fields=layout), step))

    def _model(self, step: str, part: str) -> type[BaseModel]:
        spec = self.steps[step]
        if part == "preview" and spec.preview:
            model: type[BaseModel] = get_type_hints(spec.preview._run)["return"]
            return model
        if part == "plan" and spec.effect:
            return spec.effect.plan
        return spec.form if part == "form" else spec.result

    def _title(self, step: str) -> str:
        name = step_of(step)
        return self.texts.step(name).title if name in self.steps else step

    def _state(self, name: str) -> str:
        return self.catalogue.show(STATES[name][0]) if name in STATES else name

    @cached_property
    def _legacy(self) -> LegacyTexts:
        others = (localised(self, language).catalogue for language in LANGUAGES)
        return LegacyTexts(others, self.catalogue)


@cache
def localised(process: ConfiguredProcess, language: Language) -> LocalisedProcess:
    given: Json = {each.name: getattr(process, each.name) for each in fields(process) if each.init}
    given["language"] = language
    return LocalisedProcess(**given)


@cache
def _shape(model: type[BaseModel]) -> tuple[tuple[Field, ...], set[tuple[str, str]]]:
    """Its layout, and its fixed choices as (field, value). Only those have translations."""
    try:
        layout = layout_of(model)
    except DefinitionError:  # a preview need not fit a table
        return (), set()
    schema = model.model_json_schema()
    definitions = schema.get("$defs", {})
    return layout, {
        (name, value)
        for each in (schema, *definitions.values())
        for name, field in each.get("properties", {}).items()
        for value in allowed(field, definitions)
    }


def _names(layout: Iterable[Field]) -> Iterator[str]:
    for field in layout:
        yield field.name
        yield from _names(field.fields)


def allowed(field: Json, definitions: Json) -> Iterator[str]:
    """The choices of a field of a JSON Schema, or of its items."""
    for option in field.get("anyOf", [field]):
        target = definitions.get(option.get("$ref", "").rpartition("/")[2], option)
        yield from target.get("enum", ())
        if "items" in target:
            yield from allowed(target["items"], definitions)
