"""The case as a step's code sees it."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any, Protocol, TypeVar, cast

from pydantic import BaseModel, ValidationError

from stepsign.core.actors import Actor
from stepsign.core.case import passes
from stepsign.core.case.letters import Reply, Sent
from stepsign.core.case.records import RecordRead, Version, record_key
from stepsign.core.case.results import result_of
from stepsign.core.case.state import (
    CaseState,
    Items,
    PreparedNotes,
    Signature,
    SignerWarning,
    StepRecord,
    step_of,
)
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.dependencies import Counter, Prepare, Query
from stepsign.core.definition.form_errors import problem_of
from stepsign.core.definition.letters import ReplyForm
from stepsign.core.definition.register import Register
from stepsign.core.definition.steps import Item, Step, StepSpec
from stepsign.core.errors import DefinitionError, Problem
from stepsign.core.files import File
from stepsign.core.keys import Key, key_text
from stepsign.core.schema.fields import as_model
from stepsign.i18n.text import Source, Text
from stepsign.values import Conventions

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Timing:
    step: str
    round: int
    opened_at: datetime
    finished_at: datetime


@dataclass
class StepContext:
    """What the engine hands to one run of a step, and what the step notes down."""

    by: Actor | None = None
    files: list[File] = field(default_factory=list)
    contents: dict[File, bytes] = field(default_factory=dict)  # of the files to keep
    facts: dict[Prepare[Any] | Query[Any], Any] = field(default_factory=dict)
    counters: dict[Counter, int] = field(default_factory=dict)
    warnings: list[SignerWarning] = field(default_factory=list)
    claims: dict[str, Problem] = field(default_factory=dict)
    texts: dict[str, Source] = field(default_factory=dict)  # of each that `case.text` gave
    spec: StepSpec | None = None  # says which item of a for_each this is
    reads: list[RecordRead] = field(default_factory=list)
    detached: bool = False  # it runs after its transaction, from the outbox
    finished: bool = False  # the case holds the step's own result already
    by_role: bool = True
    by_invitation: bool = False
    read_time: bool = False  # the step asked for the time, and not just for the day
    early: PreparedNotes = PreparedNotes()  # noqa: RUF009 - frozen


class Records(Protocol):
    def record(self, register: Register[Any], key: str) -> Version | None: ...

    def aliased(self, register: Register[Any], alias: str) -> Version | None: ...


class Case:
    """One run of a process: its results so far, and what the running step declared it needs."""

    def __init__(
        self,
        process: ConfiguredProcess,
        state: CaseState,
        now: datetime,
        context: StepContext | None = None,
        records: Records | None = None,
    ) -> None:
        self._records = records
        self._found: dict[tuple[str, str], Version | None] = {}  # by register and alias
        self._process = process
        self._state = state.whole or state
        self._now = now
        self._context = context or StepContext()
        self._read: dict[int, BaseModel] = {}

    @property
    def id(self) -> str:
        return self._state.id

    @property
    def opener(self) -> Actor:
        return self._state.opener

    @property
    def given_up(self) -> bool:
        """It was rejected, cancelled or failed. Its results stay, also those that were undone."""
        return self._state.position.given_up

    @property
    def by(self) -> Actor:
        """Who gave the answer that is being judged."""
        if self._context.by is None:
            raise DefinitionError("No one is answering here. Read case.by in the step's own code.")
        return self._context.by

    @property
    def by_role(self) -> bool:
        """Whether whoever answers could do so without the step's `invite`."""
        return self._context.by_role

    @property
    def by_invitation(self) -> bool:
        """Whether it is a person whom the step's `invite` names, their deputy or successor."""
        return self._context.by_invitation

    @property
    def now(self) -> datetime:
        """In the server's time zone."""
        self._context.read_time = True
        return self._now.astimezone(self._process.timezone)

    @property
    def today(self) -> date:
        return self._now.astimezone(self._process.timezone).date()

    @property
    def files(self) -> list[File]:
        """The answer's files: those attached, and those that it keeps from the last answer."""
        return list(self._context.files)

    @property
    def conventions(self) -> Conventions:
        """How values are read in this case, for `Money.parse` and its like."""
        configured = self._process.conventions
        return replace(configured, currency=self._state.position.currency or configured.currency)

    @property
    def timings(self) -> list[Timing]:
        """When each standing result's step opened and finished."""
        return [
            Timing(entry.step, entry.round, entry.opened_at, entry.finished_at)
            for entry in self._state.standing
            if entry.submission
        ]

    def __getitem__(self, handle: Step[T] | Item[T] | Prepare[T] | Query[T]) -> T:
        """A step's latest result, or the value of a step's `preview` or of one of its `needs`."""
        if isinstance(handle, Item):
            return self._item(handle)
        if not isinstance(handle, Step):
            for name, open_step in self._state.position.open.items():
                spec = self._process.steps.get(step_of(name))
                if spec and name != self._key_of(spec):
                    continue
                if spec and spec.preview and spec.preview is handle and open_step.shown is not None:
                    return cast(T, spec.preview._adapter.validate_python(deepcopy(open_step.shown)))
            if handle not in self._context.facts:
                raise DefinitionError(f"Add {handle._run.__name__} to this step's needs=[...].")
            return cast(T, self._context.facts[handle])
        result = self.get(handle)
        if result is None and not ((spec := self._process.steps.get(handle.name)) and spec.when):
            raise DefinitionError(
                f"The step {handle.name} has no result in this case. Read it from a later step, "
                "or use case.get(step), which gives None."
            )
        return cast(T, result)

    def get(self, step: Step[T]) -> T | None:
        """A step's latest result, or None if it has none yet."""
        standing = self._entries(step, superseded=False)
        return cast("T | None", self._result(standing[-1]) if standing else None)

    def pending(self, step: Step[Any], model: type[M]) -> M | None:
        """What an open step has proposed, or the plan of its effect that has no result yet."""
        open_step = self._state.position.open.get(self._key_of(self._process.steps[step.name]))
        held = open_step and (
            open_step.run.plan
            if open_step.run
            else open_step.proposal and open_step.proposal.submission
        )
        return result_of(held, model) if held else None

    def rounds(self, step: Step[T]) -> list[T]:
        """A repeated step's results, oldest first. Those of a for_each are in its list's order."""
        entries = sorted(self._entries(step, superseded=False), key=lambda entry: entry.round)
        return [self._result(entry) for entry in entries]

    def superseded(self, step: Step[T]) -> list[T]:
        """The results that a step had before the case was sent back across it, oldest first."""
        return [self._result(entry) for entry in self._entries(step, superseded=True)]

    def first_done(self, step: Step[Any]) -> date | None:
        """The day on which a step first had a result, whatever was sent back since."""
        done = (e.finished_at for e in self._state.entries if e.step == step.name and e.submission)
        return next((at.astimezone(self._process.timezone).date() for at in done), None)

    def signatures(self, step: Step[Any]) -> list[Signature]:
        """Who signed a step's latest result: each has `by`, `at`, `roles` and `comment`."""
        standing = self._entries(step, superseded=False)
        return list(standing[-1].signatures) if standing else []

    @property
    def letters(self) -> list[Sent]:
        """All that its steps have written, with what became of each."""
        return list(self._state.position.letters)

    def replies(self, form: ReplyForm[M]) -> list[Reply[M]]:
        """The latest reply on this form to each letter, oldest first."""
        found = ((sent, sent.replies.get(form.name)) for sent in self.letters)
        replies = (Reply(s, r.at, as_model(form.result, r.result)) for s, r in found if r)
        return sorted(replies, key=lambda reply: reply.at)

    def warnings(self, step: Step[Any]) -> list[SignerWarning]:
        """Those of a step's latest result: each has `text` and `acknowledge`."""
        standing = self._entries(step, superseded=False)
        return list(done.warnings) if standing and (done := standing[-1].submission) else []

    def record(self, register: Register[M], key: Key) -> M | None:
        """A register's current record, or None if it has none in use. The read is recorded."""
        return register._in_use(self._version_of(register, key_text(key)))

    def find(self, register: Register[M], alias: str) -> M | None:
        """As `record`, by one of the register's `aliases`."""
        if (register.name, alias) not in self._found:
            self._found[register.name, alias] = self._registers(register).aliased(register, alias)
        if found := self._found[register.name, alias]:
            self._context.reads.append(RecordRead(register.name, found.key, found.number))
        return register._in_use(found, alias)

    def settings(self, model: type[M]) -> M:
        if not isinstance(self._process.settings, model):
            raise DefinitionError(f"Give the process `settings={model.__name__}`.")
        return self._process.settings

    def text(self, template: str, /, **values: object) -> str:
        """A sentence in the server's language. On the pages, each reader gets their own."""
        return self._noted(self._process.catalogue.text(template, **self._sourced(values)))

    def plural(self, one: str, several: str, /, count: int, **values: object) -> str:
        """As `text`, in the form that fits `count`."""
        values = self._sourced(values)
        return self._noted(self._process.catalogue.text(one, several, count=count, **values))

    def written(self, value: object) -> str:
        """An amount, quantity, price, number, date or text as people write it, for documents."""
        catalogue, text = self._process.catalogue, Text("{value}", value=value)
        return self._noted(Text.rendered(catalogue.show(text), text.source, catalogue.language))

    def label(self, field: str) -> str:
        """A field's label in the server's language."""
        return self._process.texts.label(field)

    def warn(self, text: str, *, acknowledge: str | None = None) -> None:
        """Show signers a warning. With `acknowledge`, they must give that name to approve."""
        self._context.warnings.append(
            SignerWarning(self._process.catalogue.translate(text), acknowledge)
        )

    def claim(self, key: str, *, field: str, message: str) -> None:
        """Hold a key that no other answer in this process may hold: else it is a `duplicate`."""
        if self._context.detached:
            raise DefinitionError(
                "An effect, an undo or a preview cannot claim a key, since nothing could refuse it "
                "in time. Claim it in the step's plan= or check=."
            )
        self._context.claims[key] = Problem(field, "duplicate", message)

    def draw(self, counter: Counter) -> int:
        """The next number. It is used up only if the answer is taken."""
        if counter not in self._context.counters:
            raise DefinitionError(f"Add the counter {counter.name} to this step's needs=[...].")
        self._context.counters[counter] += 1
        return self._context.counters[counter]

    def _sourced(self, values: dict[str, object]) -> dict[str, object]:
        """A text comes out of a result as a plain string, and pydantic's error is English."""
        return {name: self._with_source(value) for name, value in values.items()}

    def _with_source(self, value: object) -> object:
        if isinstance(value, ValidationError):
            return problem_of(value.errors()[0]).message
        if isinstance(value, list | tuple):
            return [self._with_source(item) for item in value]
        if type(value) is str and (source := self._recorded_texts.get(value)):
            return Text.rendered(value, source, self._process.language)
        return value

    @cached_property
    def _recorded_texts(self) -> dict[str, Source]:
        """Of finished steps alone, so that a warning is the same when proposed and when signed."""
        done = (entry.submission for entry in self._state.entries if entry.submission)
        return {text: source for each in done for text, source in each.texts.items()}

    def _registers(self, register: Register[Any]) -> Records:
        if self._records is None:
            raise DefinitionError(
                f"Read {register.name} in a step's own code, its check or its signers, and put "
                "what later code needs into the step's result."
            )
        return self._records

    def _version_of(self, register: Register[Any], key: str) -> Version | None:
        found = self._registers(register).record(register, key)
        read = RecordRead(register.name, record_key(key), found.number if found else 0)
        self._context.reads.append(read)
        return found

    def _in_time_zone(self, naive: datetime) -> datetime:
        zone = self._process.timezone
        return naive.replace(tzinfo=zone) if zone else naive.astimezone()

    def _round_in(self, block: Item[Any] | None) -> int | None:
        """That of the item at hand, if it is one of this block."""
        spec = self._context.spec
        return spec.round if spec and block and spec.each is block else None

    def _key_of(self, spec: StepSpec) -> str:
        return f"{spec.name}.{round}" if (round := self._round_in(spec.each)) else spec.name

    def _item(self, block: Item[T]) -> T:
        if not (round := self._round_in(block)) or not (opened := self._listing):
            raise DefinitionError("Read a for_each's item in the steps inside that block.")
        then = Case(self._process, self._state, opened.listed_at)
        then._listing = opened
        return list(block._list(then))[round - opened.first_round]

    @cached_property
    def _listing(self) -> Items | None:
        """The opening of the for_each that gave the item at hand."""
        if not ((spec := self._context.spec) and spec.round):
            return None
        opened = self._state.position.items.get(spec.name)
        return opened.holding(spec.round) if opened else None

    @cached_property
    def _up_to_own_pass(self) -> set[int] | None:
        spec, process = self._context.spec, self._process
        if not (spec and spec.name in process.overlapping):
            return None
        return {e.seq for e in passes.seen_from(process, self._state, spec, self._context.finished)}

    def _stands(self, entry: StepRecord, of_item: bool) -> bool:
        """An item keeps what it saw, so that its undo can read what has been superseded."""
        if (own_pass := self._up_to_own_pass) is not None:
            return entry.seq in own_pass
        if not (opened := self._listing):
            return entry.superseded_by is None
        if entry.seq > opened.seq:
            return of_item
        return entry.superseded_by is None or entry.superseded_by > opened.seq

    def _noted(self, text: Text) -> str:
        self._context.texts[str.__str__(text)] = text.source
        return text

    def _entries(self, step: Step[Any], superseded: bool) -> list[StepRecord]:
        if step.process not in self._process.family:
            raise DefinitionError(f"{step.name} is a step of {step.process}, not of this process.")
        spec = self._process.steps.get(step.name)
        own = self._round_in(spec.each) if spec and not superseded else None
        return [
            entry
            for entry in self._state.entries
            if own in (None, entry.round)
            if entry.step == step.name
            if (entry.superseded_by if superseded else self._stands(entry, own is not None))
        ]

    def _result(self, entry: StepRecord) -> Any:
        if entry.submission and entry.seq not in self._read:
            model = self._process.steps[entry.step].result
            self._read[entry.seq] = result_of(entry.submission, model)
        return self._read.get(entry.seq)
