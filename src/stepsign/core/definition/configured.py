"""A process as one server runs it: its declaration, joined with settings and texts."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, timedelta, tzinfo
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from stepsign.core.actors import NAMED
from stepsign.core.definition.book import Book, Posting
from stepsign.core.definition.documents import Charts, Report
from stepsign.core.definition.letters import ReplyForm
from stepsign.core.definition.process import Process, Repeat
from stepsign.core.definition.steps import Signer, StepSpec, for_item
from stepsign.core.errors import Problem
from stepsign.core.hashing import fingerprint
from stepsign.core.passkeys.rule import Rule
from stepsign.core.passkeys.steps import Needed, SignedStep, SignedSteps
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
    served: Mapping[str, "ConfiguredProcess"] = field(default_factory=dict, repr=False)
    mails: bool = False  # the server has a mail server
    signing: Rule = field(default_factory=Rule)

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def steps(self) -> dict[str, StepSpec]:
        return self.definition._specs

    @cached_property
    def family(self) -> list[str]:
        """Its name, and those of the processes that it is derived from."""
        return self.definition._family

    @cached_property
    def leader(self) -> str:
        """The process under whose name it holds claims and counters."""
        return self.definition._leader.name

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

    @cached_property
    def overlapping(self) -> dict[str, list[StepSpec]]:
        """The steps of a repeat whose passes overlap, by the name of each."""
        spans = (self.stages[r.first : r.last + 1] for r in self.repeats if r.overlap)
        blocks = [[stage[0] for stage in span] for span in spans]
        return {spec.name: block for block in blocks for spec in block}

    def starts_pass(self, step: object) -> bool:
        return any(step == block[0].name for block in self.overlapping.values())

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
    def signed_steps(self) -> SignedSteps:
        return {
            name: SignedStep(
                tuple(Needed(s.role, s.if_field) for s in signers if s.when is None),
                effect=self.steps[name].effect is not None,
            )
            for name, signers in self.signers.items()
            if signers
        }

    @cached_property
    def working_roles(self) -> frozenset[str]:
        asked = (spec for spec in self.steps.values() if not spec.event)
        return frozenset(role for spec in asked for role in (spec.role, *spec.other_roles) if role)

    @cached_property
    def event_roles(self) -> frozenset[str]:
        """Their holders send events, and see no case for it."""
        return frozenset(spec.role for spec in self.steps.values() if spec.role and spec.event)

    @cached_property
    def signing_roles(self) -> frozenset[str]:
        roles = (signer.role for signers in self.signers.values() for signer in signers)
        return frozenset(roles) - {NAMED}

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
    def reply_forms(self) -> dict[str, ReplyForm[Any]]:
        return {form.name: form for spec in self.steps.values() for form in spec.reply_forms}

    @cached_property
    def can_be_in_doubt(self) -> bool:
        return any(spec.effect and not spec.effect.repeatable for spec in self.steps.values())

    @cached_property
    def layouts(self) -> dict[str, tuple[Field, ...]]:
        return {name: layout_of(spec.result) for name, spec in self.steps.items()}

    @cached_property
    def indexes(self) -> list[IndexPlan]:
        own = self.definition._index_plans()
        return own + [index for book in self.books.values() for index in book._indexes]

    @cached_property
    def postings(self) -> dict[str, list[Posting]]:
        """By step."""
        declared = self.definition._postings
        return {p.step: [own for own in declared if own.step == p.step] for p in declared}

    @cached_property
    def books(self) -> dict[str, Book[Any]]:
        return {posting.book.name: posting.book for posting in self.definition._postings}

    @property
    def reports(self) -> list[Report[Any]]:
        return [each for each in self.definition._reports if isinstance(each, Report)]

    @property
    def charts(self) -> list[Charts]:
        return [each for each in self.definition._reports if not isinstance(each, Report)]

    @cached_property
    def in_blocks(self) -> set[str]:
        """The steps that can have several results standing: those of a repeat or a for_each."""
        repeated = (stage for r in self.repeats for stage in self.stages[r.first : r.last + 1])
        items = {name for name, spec in self.steps.items() if spec.each}
        return items | {spec.name for stage in repeated for spec in stage}

    @cached_property
    def version(self) -> str:
        """Changes when a step, a form or a result does."""
        shapes = [[name, _shape(s.form), _shape(s.result)] for name, s in self.steps.items()]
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


@cache
def _shape(model: type[BaseModel]) -> list[dict[str, Any]]:
    return [asdict(field) for field in layout_of(model)]
