"""A process as one server runs it: its declaration, joined with settings and texts."""

from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, timedelta, tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from stepsign.core.actors import ADMIN, AUDITOR, Caller
from stepsign.core.case.state import CaseState
from stepsign.core.definition.steps import Signer, StepSpec
from stepsign.core.hashing import fingerprint
from stepsign.core.schema.fields import Field, layout_of
from stepsign.i18n.process_texts import Language, StepTexts, Texts
from stepsign.values import Conventions

if TYPE_CHECKING:
    from stepsign.core.definition.process import Process, Repeat


@dataclass(frozen=True)
class Wording:
    """Titles, instructions and labels, from the first catalogue that has each."""

    catalogues: tuple[Texts, ...]

    @property
    def title(self) -> str:
        return next((texts.title for texts in self.catalogues if texts.title), "")

    @property
    def description(self) -> str:
        return next((texts.description for texts in self.catalogues if texts.description), "")

    def step(self, name: str) -> StepTexts:
        found = [texts.steps[name] for texts in self.catalogues if name in texts.steps]
        return StepTexts(
            title=next((texts.title for texts in found if texts.title), humanised(name)),
            instructions=next((texts.instructions for texts in found if texts.instructions), ""),
        )

    def label(self, field: str) -> str | None:
        return next((t.fields[field] for t in self.catalogues if field in t.fields), None)

    def message(self, template: str) -> str:
        found = (t.messages[template] for t in self.catalogues if template in t.messages)
        return next(found, template)


def humanised(name: str) -> str:
    return name.replace("_", " ").capitalize()


@dataclass(frozen=True, eq=False)
class ConfiguredProcess:
    definition: "Process"
    settings: BaseModel | None
    catalogues: dict[str, Texts]
    language: Language = "en"
    conventions: Conventions = Conventions()  # noqa: RUF009 - frozen
    timezone: tzinfo | None = UTC  # None is the machine's
    people_only: frozenset[str] = frozenset()
    unanswered: timedelta = timedelta(days=7)  # how long a case waits for its first answer
    _translated: dict[Language, "ConfiguredProcess"] = field(default_factory=dict, init=False)

    def in_language(self, language: Language) -> "ConfiguredProcess":
        """The same, for a reader of another language."""
        if language not in self._translated:
            self._translated[language] = replace(self, language=language)
        return self._translated[language]

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def steps(self) -> dict[str, StepSpec]:
        return self.definition._specs

    @cached_property
    def stages(self) -> list[list[StepSpec]]:
        stages = []
        for index, stage in enumerate(self.definition._stages):
            when = self.definition._together_if.get(index)
            stages += [stage] if when is None or when(self.settings) else [[s] for s in stage]
        return stages

    @cached_property
    def repeats(self) -> list["Repeat"]:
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
        return frozenset(spec.role for spec in self.steps.values() if spec.role)

    @cached_property
    def signing_roles(self) -> frozenset[str]:
        return frozenset(signer.role for signers in self.signers.values() for signer in signers)

    @cached_property
    def escalation_roles(self) -> frozenset[str]:
        deadlines = (deadline for spec in self.steps.values() for deadline in spec.deadlines)
        return frozenset(deadline.escalate_to for deadline in deadlines if deadline.escalate_to)

    @cached_property
    def _seeing_roles(self) -> frozenset[str]:
        # An admin has work wherever an effect can be in doubt.
        doubts = any(spec.effect and not spec.effect.repeatable for spec in self.steps.values())
        roles = self.working_roles | self.signing_roles | self.escalation_roles
        return roles | ({AUDITOR, ADMIN} if doubts else {AUDITOR})

    @cached_property
    def layouts(self) -> dict[str, tuple[Field, ...]]:
        return {name: layout_of(spec.result) for name, spec in self.steps.items()}

    @cached_property
    def version(self) -> str:
        """Changes when a step, a form or a result does."""
        shapes = [
            [name, *([asdict(f) for f in layout_of(m)] for m in (spec.form, spec.result))]
            for name, spec in self.steps.items()
        ]
        return fingerprint(shapes)[:12]

    @cached_property
    def words(self) -> Wording:
        declared = Texts(
            title=self.definition._title,
            description=self.definition._description,
            steps={
                name: StepTexts(title=spec.title, instructions=spec.instructions)
                for name, spec in self.steps.items()
            },
        )
        found = [self.catalogues[key] for key in (self.language, "en") if key in self.catalogues]
        return Wording((*found, declared))

    def sees_all(self, caller: Caller) -> bool:
        return any(caller.holds(role, self.name) for role in self._seeing_roles)

    def sees(self, caller: Caller, case: CaseState) -> bool:
        return caller.actor.name in case.opener.parties or self.sees_all(caller)

    def may_answer(self, caller: Caller, case: CaseState, spec: StepSpec) -> bool:
        open_step = case.position.open.get(spec.name)
        if (
            open_step
            and spec.role != ADMIN
            and any(caller.holds(r, self.name) for r in open_step.escalated)
        ):
            return True
        if spec.role:
            return caller.holds(spec.role, self.name)
        return caller.actor.name in case.opener.parties
