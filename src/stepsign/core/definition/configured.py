"""A process as one server runs it: its declaration, joined with settings and texts."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, timedelta, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from stepsign.core.definition.process import Process, Repeat
from stepsign.core.definition.steps import Signer, StepSpec, for_item
from stepsign.core.errors import Problem
from stepsign.core.hashing import fingerprint
from stepsign.core.schema.fields import Field, layout_of
from stepsign.core.schema.indexes import IndexPlan
from stepsign.i18n.catalogue import Catalogue, Language
from stepsign.i18n.process_texts import ProcessTexts, StepTexts, TextFile, process_texts
from stepsign.values import Conventions


@dataclass(frozen=True, eq=False)
class ConfiguredProcess:
    definition: Process
    settings: BaseModel | None
    toml: dict[Language, TextFile]
    po: dict[Language, Path]
    language: Language = "en"
    conventions: Conventions = Conventions()  # noqa: RUF009 - frozen
    timezone: tzinfo | None = UTC  # None is the machine's
    people_only: frozenset[str] = frozenset()
    unanswered: timedelta = timedelta(days=7)  # how long a case waits for its first answer

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def steps(self) -> dict[str, StepSpec]:
        return self.definition._specs

    @cached_property
    def family(self) -> list[str]:
        """Its name, and those of the processes that it is derived from. The last holds claims."""
        return self.definition._family

    def step(self, key: str) -> StepSpec:
        """By its name, or by the key of one of its items."""
        name, _, round = key.partition(".")
        return for_item(self.steps[name], int(round)) if round else self.steps[name]

    def block(self, spec: StepSpec) -> list[StepSpec]:
        """The steps of the for_each that this one is in."""
        return [other for other in self.steps.values() if other.each is spec.each]

    @cached_property
    def stages(self) -> list[list[StepSpec]]:
        stages = []
        for index, stage in enumerate(self.definition._stages):
            when = self.definition._together_if.get(index)
            stages += [stage] if when is None or when(self.settings) else [[s] for s in stage]
        return stages

    @cached_property
    def repeats(self) -> list[Repeat]:
        declared, at = self.definition._stages, self.stage_of
        return [
            replace(b, first=at[declared[b.first][0].name], last=at[declared[b.last][-1].name])
            for b in self.definition._repeats
        ]

    @property
    def first(self) -> StepSpec:
        return self.stages[0][0]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.steps, 1)}

    @cached_property
    def stage_of(self) -> dict[str, int]:
        return {spec.name: index for index, stage in enumerate(self.stages) for spec in stage}

    @cached_property
    def signers(self) -> dict[str, list[Signer[Any]]]:
        return {
            name: list(spec.signers(self.settings) if callable(spec.signers) else spec.signers)
            for name, spec in self.steps.items()
        }

    @cached_property
    def working_roles(self) -> frozenset[str]:
        return frozenset(spec.role for spec in self.steps.values() if spec.role and not spec.event)

    @cached_property
    def event_roles(self) -> frozenset[str]:
        """Their holders send events, and see no case for it."""
        return frozenset(spec.role for spec in self.steps.values() if spec.role and spec.event)

    @cached_property
    def signing_roles(self) -> frozenset[str]:
        return frozenset(signer.role for signers in self.signers.values() for signer in signers)

    @cached_property
    def escalation_roles(self) -> frozenset[str]:
        deadlines = (deadline for spec in self.steps.values() for deadline in spec.deadlines)
        return frozenset(deadline.escalate_to for deadline in deadlines if deadline.escalate_to)

    @cached_property
    def roles(self) -> frozenset[str]:
        readers = {role for spec in self.steps.values() for role in spec.visible_to or ()}
        return self.working_roles | self.signing_roles | self.escalation_roles | readers

    @cached_property
    def hidden_steps(self) -> list[str]:
        return [name for name, spec in self.steps.items() if spec.visible_to is not None]

    @cached_property
    def can_be_in_doubt(self) -> bool:
        return any(spec.effect and not spec.effect.repeatable for spec in self.steps.values())

    @cached_property
    def layouts(self) -> dict[str, tuple[Field, ...]]:
        return {name: layout_of(spec.result) for name, spec in self.steps.items()}

    @cached_property
    def indexes(self) -> list[IndexPlan]:
        return [self.definition._plan_index(*index) for index in self.definition._indexes]

    @cached_property
    def version(self) -> str:
        """Changes when a step, a form or a result does."""
        shapes = [
            [name, *([asdict(f) for f in layout_of(m)] for m in (spec.form, spec.result))]
            for name, spec in self.steps.items()
        ]
        return fingerprint(shapes)[:12]

    @cached_property
    def texts(self) -> ProcessTexts:
        declared = TextFile(
            title=self.definition._title,
            description=self.definition._description,
            steps={
                name: StepTexts(title=spec.title, instructions=spec.instructions)
                for name, spec in self.steps.items()
            },
        )
        return process_texts(self.language, declared, self.toml, self.po)

    @property
    def catalogue(self) -> Catalogue:
        return self.texts.catalogue

    def translated(self, problems: Iterable[Problem]) -> tuple[Problem, ...]:
        return tuple(replace(p, message=self.catalogue.translate(p.message)) for p in problems)
