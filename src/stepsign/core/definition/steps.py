"""A step's declaration, and the typed handle that stands for it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, Literal, TypedDict, TypeVar

from pydantic import BaseModel, StrictBool, field_validator
from pydantic_core import to_jsonable_python

from stepsign.core.actors import NAMED
from stepsign.core.definition.dependencies import Database, Need, Prepare
from stepsign.core.definition.documents import Chart, Document
from stepsign.core.definition.free_text import FreeText
from stepsign.core.definition.letters import Letter, ReplyForm
from stepsign.core.definition.summaries import Summary
from stepsign.core.errors import Problem
from stepsign.i18n.text import Text

if TYPE_CHECKING:
    from stepsign.core.case.view import Case

R_co = TypeVar("R_co", covariant=True)
R = TypeVar("R")

Condition = Callable[["Case"], bool]
# From a LiveCase, the fields that were given and the message's text, to the answer's fields.
Read = Callable[[Any, dict[str, Any], str], Awaitable[dict[str, Any]]]
Trigger = Literal["search", "human", "agent", "auto"]
MAX_ITEMS = 200  # of a for_each
MAX_EVENT_KEY = 200  # characters


class Gate(BaseModel):
    """The form of an automatic step. Subclass it to let the gate carry more."""

    proceed: StrictBool

    @field_validator("proceed")
    @classmethod
    def _released(cls, proceed: bool) -> bool:
        if not proceed:
            raise ValueError(Text("Send true to release this step. To wait, send nothing."))
        return proceed


@dataclass(frozen=True)
class Search:
    """What the caller should look up, and where."""

    query: str
    targets: Sequence[str] = ()


@dataclass(frozen=True)
class Signer(Generic[R]):
    """One signature by a person who holds `role`, if `when(case, result)` says so.

    With `person`, it is the account that `person(case, result)` names, or their deputy.
    `if_field="lines"` asks for it only if the result's field is true or not empty, and
    `"not lines"` only if it is not. Join several with `or`. The audit can check this condition.
    """

    role: str
    when: Callable[["Case", R], bool] | None = None
    _: KW_ONLY
    person: Callable[["Case", R], str | None] | None = None
    if_field: str | None = None

    @classmethod
    def named(
        cls, person: Callable[["Case", R], str], when: Callable[["Case", R], bool] | None = None
    ) -> "Signer[R]":
        """That person or their deputy, whatever their roles. They then see the case."""
        return cls(NAMED, when, person=lambda case, result: person(case, result) or "")


@dataclass(frozen=True)
class Deadline:
    """A reminder, unless it escalates or expires.

    `after` counts from when the step began to wait for its answer, and again for its signatures.
    It may be a function of the case that gives a span, a moment, or None for no deadline.
    """

    after: timedelta | Callable[["Case"], timedelta | datetime | None]
    _: KW_ONLY
    escalate_to: str | None = None  # this role may then answer or sign too
    expire: bool = False  # the case is cancelled
    copy_to: str | None = None  # this role gets the reminder too, and no right to answer
    only: Literal["answer", "signature"] | None = None  # the one wait that it is for


@dataclass(frozen=True)
class Effect:
    run: Callable[[Any, str, Any], Awaitable[BaseModel]]
    plan: type[BaseModel]  # what the step's `work` gives, people sign, and `run` is handed
    undo: Callable[[Any, str, Any], Awaitable[None]] | None
    repeatable: bool
    timeout: float
    attempts: int


Background = Callable[[Database, "Case", R], Summary]
# The signers, or a function from the process's settings to them.
Signers = Sequence[Signer[R]] | Callable[[Any], Sequence[Signer[R]]]


@dataclass(frozen=True)
class Step(Generic[R_co]):
    """The handle of a declared step: `case[step]` is its result."""

    process: str
    name: str
    _result: type[BaseModel] | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Item(Generic[R_co]):
    """The handle of a `for_each` block: inside it, `case[item]` is the list's item."""

    _number: int  # of the block in its process
    _list: Callable[["Case"], Sequence[R_co]]


@dataclass(frozen=True)
class Awaited:
    """What makes a step an event."""

    key: Callable[["Case"], object]
    keep: timedelta  # an event that comes before its case waits for it


@dataclass(frozen=True)
class Schedule:
    cron: str
    answer: Callable[[date], BaseModel | dict[str, Any]] | None


class Waited(BaseModel):
    until: datetime


def as_answer(given: BaseModel | dict[str, Any]) -> dict[str, Any]:
    if isinstance(given, BaseModel):
        return given.model_dump(mode="json", exclude_unset=True)
    return dict(to_jsonable_python(given))


class Options(TypedDict, total=False):
    """What every kind of step may declare. The fields of `StepSpec` explain them."""

    title: str
    instructions: str
    role: str
    action: str
    search: Callable[["Case"], Search]
    hint: Callable[["Case"], str]
    prefill: Callable[["Case"], Mapping[str, object]]
    assignee: Callable[["Case"], str | None]
    read: Read
    free_text: FreeText
    on_finish: Callable[[Any], BaseModel]
    preview: Prepare[Any]
    preview_if: Callable[["Case"], bool]
    needs: Sequence[Need]
    show: Sequence[Step[Any]]
    deadlines: Sequence[Deadline]
    final: bool
    must_finish: Callable[[Database, "Case"], str | None]
    must_stand: Callable[[Database, "Case"], str | None]
    reason_if: Callable[["Case", Any], bool]
    headline: Callable[[Any], str | tuple[object, ...]]
    currency: Callable[[Any], str]
    documents: Callable[["Case"], Sequence[Document]]
    keep_documents: bool
    sends: Callable[["Case", Any], Sequence[Letter]]
    reply_forms: Sequence[ReplyForm[Any]]
    form_data: Callable[["Case"], Mapping[str, object]]
    charts: Callable[["Case"], Sequence[Chart]]
    summary: Callable[["Case", Any], Summary]
    listed: Callable[["Case", Any], Summary]
    background: Background[Any]
    trigger: Literal["agent", "human"]
    gate: bool
    person: Callable[["Case"], str | None]
    invite: Callable[["Case"], Sequence[str]]
    role_if: Callable[["Case"], bool]
    visible_to: Sequence[str]
    opened_by: Sequence[str]
    after: str | Step[Any]


class SignedOptions(Options, total=False):
    signers: Signers[Any]


class EffectOptions(SignedOptions, total=False):
    plan: Callable[..., BaseModel] | None
    undo: Callable[[Any, str, Any], Awaitable[None]] | None
    repeatable: bool
    timeout: float
    attempts: int


@dataclass(frozen=True, eq=False)
class StepSpec:
    """All that was declared about one step."""

    name: str
    form: type[BaseModel]
    result: type[BaseModel]
    work: Callable[["Case", Any], BaseModel]
    when: Condition | None
    signers: Signers[Any]
    effect: Effect | None = None
    title: str = ""
    instructions: str = ""
    role: str | None = None  # who answers; without one, the case's opener
    action: str = ""  # the verb that callers are given
    search: Callable[["Case"], Search] | None = None
    hint: Callable[["Case"], str] | None = None  # added to the instructions
    prefill: Callable[["Case"], Mapping[str, object]] | None = None  # shaped like the answer
    assignee: Callable[["Case"], str | None] | None = None  # whose inbox shows it
    read: Read | None = None  # runs before the form is validated
    free_text: FreeText | None = None
    on_finish: Callable[[Any], BaseModel] | None = None  # from the result: the one that is kept
    preview: Prepare[Any] | None = None  # fetched when the step opens, and shown with its form
    preview_if: Callable[["Case"], bool] | None = None
    needs: Sequence[Need] = ()
    show: Sequence[Step[Any]] = ()  # what one needs to see to answer or sign
    deadlines: Sequence[Deadline] = ()
    final: bool = False  # nothing is sent back or cancelled across it
    must_finish: Callable[[Database, "Case"], str | None] | None = None  # why it is not given up
    must_stand: Callable[[Database, "Case"], str | None] | None = None  # why it is not taken back
    reason_if: Callable[["Case", Any], bool] | None = None  # an approval then needs a comment
    headline: Callable[[Any], str | tuple[object, ...]] | None = None  # names the case in lists
    currency: Callable[[Any], str] | None = None  # from the result: what $, ¥ and 元 mean later
    documents: Callable[["Case"], Sequence[Document]] | None = None  # of the standing result
    charts: Callable[["Case"], Sequence[Chart]] | None = None  # likewise
    keep_documents: bool = False  # each name keeps the bytes with which it was first issued
    summary: Callable[["Case", Any], Summary] | None = None  # of a proposal or a result
    listed: Callable[["Case", Any], Summary] | None = None  # what it adds to the case in lists
    background: Background[Any] | None = None  # for signers, from the database as it is today
    other_roles: Sequence[str] = ()  # of a register: they may answer as `role` may
    sends: Callable[["Case", Any], Sequence[Letter]] | None = None  # from the answer, once done
    reply_forms: Sequence[ReplyForm[Any]] = ()  # all that its letters may have
    form_data: Callable[["Case"], Mapping[str, object]] | None = None  # offered to programs too
    decider: Literal["agent", "human"] = "human"  # the option `trigger`
    gate: bool = True  # without one, the server runs the step once it opens
    person: Callable[["Case"], str | None] | None = None  # the one holder of the role who answers
    invite: Callable[["Case"], Sequence[str]] | None = None  # people who answer without the role
    role_if: Callable[["Case"], bool] | None = None  # else those who are invited alone answer
    visible_to: Sequence[str] | None = None  # the roles that see it, beside those who take part
    opened_by: Sequence[str] | None = None  # of a first step: its opener holds one of these roles
    until: Callable[["Case"], datetime] | None = None  # of a wait
    event: Awaited | None = None
    child: Any = None  # of a call: the process
    each: Item[Any] | None = None  # the for_each block that it is in
    round: int | None = None  # of the copy that stands for one item

    @property
    def key(self) -> str:
        """Its name among a case's open steps, where each item has its own: `access.3`."""
        return self.name if self.round is None else f"{self.name}.{self.round}"

    @property
    def stands(self) -> bool:
        """Whether nothing takes it back once it is done."""
        return self.final or self.irreversible or self.child is not None

    @property
    def proposed(self) -> type[BaseModel]:
        """The model of what people sign: an effect's plan, or else the result."""
        return self.effect.plan if self.effect else self.result

    @property
    def trigger(self) -> Trigger:
        if issubclass(self.form, Gate):
            return "auto"
        return "search" if self.search else self.decider

    @property
    def irreversible(self) -> bool:
        return self.effect is not None and self.effect.undo is None

    @property
    def verb(self) -> str:
        return self.action or ("proceed" if self.trigger == "auto" else f"submit_{self.name}")


@cache
def for_item(spec: StepSpec, round: int) -> StepSpec:
    return replace(spec, round=round)


Check = Callable[["Case", R], Iterable[Problem]]
