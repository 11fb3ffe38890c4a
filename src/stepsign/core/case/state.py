"""A case as data. These shapes are stored as JSON: add fields with defaults, and rename none."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import ClassVar, Literal

from stepsign.core.actors import Actor, same_name
from stepsign.core.case.letters import Sent
from stepsign.core.case.records import RecordRead
from stepsign.core.errors import Problem
from stepsign.core.files import File
from stepsign.core.hashing import Json
from stepsign.i18n.text import Source

Ending = Literal["completed", "rejected", "canceled", "failed"]
State = Literal["input-required", "working", "auth-required"] | Ending
CHILD = "child case"  # its name in the memory of a call
DELEGATION = "delegation {}"  # likewise, of a task that was handed to another agent
RunStatus = Literal["running", "failed", "in_doubt", "asking"]


@dataclass(frozen=True)
class SignerWarning:
    """A warning for signers. With `acknowledge`, each must give that name to approve."""

    text: str
    acknowledge: str | None = None


@dataclass(frozen=True)
class EffectMemory:
    """What an effect leaves for its undo: its idempotency key, and what it remembered."""

    key: str
    memo: Json


@dataclass(frozen=True)
class Submission:
    """An answer that passed its checks, and what the step made of it."""

    by: Actor
    at: datetime
    answer: Json
    result: Json
    files: tuple[File, ...] = ()
    warnings: tuple[SignerWarning, ...] = ()
    trace: EffectMemory | None = None  # where an effect gave the result
    texts: dict[str, Source] = field(default_factory=dict)  # of its warnings and its result
    reads: tuple[RecordRead, ...] = ()
    on_behalf_of: str | None = None  # the named person, if their deputy or successor answered

    hidden: ClassVar[bool] = False


class HiddenSubmission(Submission):
    """What is left of one for a caller who may not see it. It is never stored."""

    hidden = True


@dataclass(frozen=True)
class Signature:
    by: str
    at: datetime
    roles: tuple[str, ...]  # which of the required roles the signer held
    comment: str = ""
    acknowledged: tuple[str, ...] = ()
    on_behalf_of: tuple[str, ...] = ()  # as their deputy or successor


@dataclass(frozen=True)
class PreparedNotes:
    """What a step's `read` and `Prepare` functions noted. Unlike its checks, they run only once."""

    warnings: tuple[SignerWarning, ...] = ()
    claims: tuple[tuple[str, Problem], ...] = ()


@dataclass(frozen=True)
class Proposal:
    """A submission that is held until one person for each of `roles` signs `digest`.

    A role that is narrowed to one person is written `role@person`.
    """

    submission: Submission
    roles: tuple[str, ...]
    digest: str
    prepared: Json  # for the checks that run again at the last signature
    signatures: tuple[Signature, ...] = ()
    escalated: tuple[str, ...] = ()  # roles that may sign in the place of any other
    early: PreparedNotes = PreparedNotes()
    version: str = ""  # of the process, when this was proposed


@dataclass(frozen=True)
class EffectRun:
    """An effect that has been released and has no result yet."""

    key: str
    plan: Submission
    signatures: tuple[Signature, ...]
    since: int  # the ledger entry that last set it running
    status: RunStatus = "running"
    note: str = ""  # its progress, its failure or its question
    question: str = ""  # the name under which the answer goes into `memo`
    memo: Json = field(default_factory=dict)
    paused: bool = False  # it has said that it waits, so the case can be cancelled

    @property
    def child(self) -> str | None:
        """The case that it waits for."""
        return self.memo.get(CHILD)

    @property
    def asked_by(self) -> str | None:
        """The delegation whose question it has passed up."""
        name = self.question.rpartition(" ")[0]
        relayed = name.startswith(DELEGATION.format("")) and name in self.memo
        return name if relayed and self.status == "asking" else None

    @property
    def trace(self) -> EffectMemory:
        return EffectMemory(self.key, self.memo)


@dataclass(frozen=True)
class Undo:
    """An effect that is yet to be undone. With no result, it may or may not have happened."""

    step: str
    round: int
    trace: EffectMemory
    result: Json | None
    since: int
    error: str = ""
    late: int = 0  # the ledger entry of a late result, which only an undo begun after it covers


@dataclass(frozen=True)
class Timer:
    due: datetime
    escalate_to: str | None = None
    expire: bool = False
    copy_to: str | None = None


@dataclass(frozen=True)
class Returned:
    """Why a step is open again, and what its answer was."""

    by: str
    comment: str
    answer: Json
    files: tuple[File, ...] = ()
    rejected: bool = False


@dataclass(frozen=True)
class Draft:
    """What is known so far of an answer that comes in several messages."""

    values: Json = field(default_factory=dict)
    files: tuple[File, ...] = ()
    wanted: tuple[Problem, ...] = ()  # what is missing or unclear


@dataclass(frozen=True)
class Preview:
    """What an open step shows. Once loaded it has a value, or else an error."""

    key: str
    since: int  # the last ledger entry when it was asked for
    loading: bool = True
    value: Json | None = None
    error: str = ""
    warnings: tuple[SignerWarning, ...] = ()
    files: tuple[File, ...] = ()


@dataclass(frozen=True)
class OpenStep:
    """An open step."""

    round: int
    opened_at: datetime
    stamp: int  # the ledger entry that made it what it is; a racing answer finds it changed
    assignee: str | None = None
    proposal: Proposal | None = None
    returned: Returned | None = None
    run: EffectRun | None = None
    failure: tuple[Problem, ...] = ()  # why the last round's effect was declined
    timers: tuple[Timer, ...] = ()
    escalated: tuple[str, ...] = ()  # more roles that may answer
    draft: Draft | None = None
    preview: Preview | None = None
    files: tuple[File, ...] = ()  # of the answers before the last
    person: str | None = None  # who alone may answer
    due: datetime | None = None  # when the server runs it
    event_key: str | None = None
    invited: tuple[str, ...] = ()  # people who may answer, whatever their roles
    invited_only: bool = False

    hidden: ClassVar[bool] = False

    def is_due(self, now: datetime) -> bool:
        return self.due is not None and self.due <= now

    @property
    def awaits(self) -> Literal["time", "event", "child"] | None:
        """What it waits for, if that is no one."""
        if self.run:
            return "child" if self.run.child and self.run.status == "running" else None
        return "time" if self.due else None if self.event_key is None else "event"

    @property
    def working(self) -> bool:
        """Whether it waits for no caller."""
        if self.due or self.event_key is not None or (self.preview and self.preview.loading):
            return True
        return self.run is not None and self.run.status == "running"

    @property
    def idle(self) -> bool:
        """Whether it waits for a later moment, an event or a child case."""
        later = self.due is not None and self.due > self.opened_at
        called = bool(self.run and self.run.child and self.run.status == "running")
        return later or called or self.event_key is not None

    @property
    def earlier_files(self) -> tuple[File, ...]:
        """Those of each answer that was proposed or sent back since the step first opened."""
        proposed = self.proposal.submission.files if self.proposal else ()
        returned = self.returned.files if self.returned else ()
        return tuple({file.sha256: file for file in (*self.files, *returned, *proposed)}.values())

    @property
    def shown(self) -> Json | None:
        return self.preview.value if self.preview else None


class HiddenStep(OpenStep):
    """As `HiddenSubmission`."""

    hidden = True


@dataclass(frozen=True)
class Items:
    """A for_each block that has opened."""

    first_round: int
    listed_at: datetime
    seq: int = 0  # the last ledger entry by then
    earlier: tuple["Items", ...] = ()  # its openings before a send-back, latest first

    def holding(self, round: int) -> "Items":
        return next((each for each in (self, *self.earlier) if each.first_round <= round), self)


@dataclass(frozen=True)
class Parent:
    case_id: str
    process: str
    key: str  # of the effect that opened the child
    depth: int = 1  # how many cases are above the child


def step_of(key: str) -> str:
    """The name in an open step's key."""
    return key.partition(".")[0]


@dataclass(frozen=True)
class Position:
    open: dict[str, OpenStep] = field(default_factory=dict)  # by `StepSpec.key`
    rounds: dict[str, int] = field(default_factory=dict)  # the last round used, by step
    ending: Ending | None = None
    reason: str = ""
    ended_at: str | None = None  # the step
    # (step, round, name): who answered or signed a hidden step's proposal that is void
    voided_parties: tuple[tuple[str, int, str], ...] = ()
    invited: tuple[tuple[str, str], ...] = ()  # (step, name), of all rounds: they see the case
    currency: str | None = None
    undoing: tuple[Undo, ...] = ()  # in the order in which they run
    items: dict[str, Items] = field(default_factory=dict)  # by each step of the block
    parent: Parent | None = None
    successors: dict[str, str] = field(default_factory=dict)  # by leaver
    reassigned: dict[str, str] = field(default_factory=dict)  # by named person; not as the opener
    guests: tuple[str, ...] = ()  # who decided as a signer with no role, and so sees the case
    standing: tuple[str, ...] = ()  # of a case that was given up: the steps with no undo
    texts: dict[str, Source] = field(default_factory=dict)  # of those in `notes`
    headline: Source | None = None  # of a headline that holds values
    letters: tuple[Sent, ...] = ()

    @property
    def given_up(self) -> bool:
        return self.ending not in (None, "completed")

    @property
    def notes(self) -> list[object]:
        """Wherever the server says something outside a submission."""
        steps = [(s.failure, s.run and s.run.note, s.draft, s.preview) for s in self.open.values()]
        letters = [sent.notes for sent in self.letters]
        return [self.reason, [undo.error for undo in self.undoing], steps, letters]

    @property
    def state(self) -> State:
        if self.ending:
            return self.ending
        # A step that may wait for days must not hide that another needs an answer.
        others = [open_step for open_step in self.open.values() if not open_step.idle]
        if any(open_step.working for open_step in others) or (self.open and not others):
            return "working"
        for open_step in others:
            if not open_step.proposal and not (
                open_step.run and open_step.run.status == "in_doubt"
            ):
                return "input-required"
        return "auth-required"


@dataclass(frozen=True)
class StepRecord:
    """A finished step, or with no submission a skipped one."""

    seq: int  # its place in the ledger
    step: str
    round: int
    opened_at: datetime
    finished_at: datetime
    submission: Submission | None
    signatures: tuple[Signature, ...] = ()
    superseded_by: int | None = None

    @property
    def on_behalf_of(self) -> str | None:
        return self.submission.on_behalf_of if self.submission else None


@dataclass(frozen=True)
class Sight:
    """What a reader sees of a case that has steps which their roles do not show."""

    reader: str
    steps: frozenset[str]  # in full
    rounds: frozenset[tuple[str, int]]  # of the other steps


@dataclass(frozen=True)
class CaseState:
    id: str
    process: str
    version: str  # of the process, when the case was opened
    context_id: str
    opener: Actor
    opened_at: datetime
    updated_at: datetime
    seq: int = 0  # the number of ledger entries
    headline: str = ""
    position: Position = field(default_factory=Position)
    entries: tuple[StepRecord, ...] = ()
    hidden: frozenset[str] = frozenset()  # the steps of which its reader sees less than all
    sight: Sight | None = None
    whole: "CaseState | None" = field(default=None, compare=False, repr=False)  # if any is hidden

    @property
    def standing(self) -> list[StepRecord]:
        """The entries that no sending back has superseded, oldest first."""
        return [entry for entry in self.entries if entry.superseded_by is None]

    def before(self, seq: int) -> "CaseState":
        """With the results as they stood ahead of this ledger entry."""
        earlier = (
            replace(entry, superseded_by=None) if (entry.superseded_by or 0) >= seq else entry
            for entry in self.entries
            if entry.seq < seq
        )
        return replace(self, entries=tuple(earlier))

    @property
    def owner(self) -> str:
        """The opener, the person for whom it acts, or their successor."""
        successors, name = self.position.successors, self.opener.acts_for or self.opener.name
        return successors.get(name) or successors.get(self.opener.name, name)

    def in_place_of(self, person: str) -> str:
        """Who has a named person's steps and signatures: themselves, unless handed over."""
        handed = (*self.position.reassigned.items(), *self.position.successors.items())
        return next((heir for leaver, heir in handed if same_name(leaver, person)), person)

    @property
    def results(self) -> dict[str, Json]:
        """The latest standing result of each step."""
        latest = {entry.step: entry.submission for entry in self.standing}
        return {step: done.result for step, done in latest.items() if done and not done.hidden}

    @property
    def submissions(self) -> list[Submission]:
        """All that it holds: finished, released or proposed."""
        held = [entry.submission for entry in self.entries]
        for step in self.position.open.values():
            held.append(step.run.plan if step.run else None)
            held.append(step.proposal.submission if step.proposal else None)
        return [each for each in held if each]

    @property
    def texts(self) -> dict[str, Source]:
        """The source of each text on record, by its rendered form."""
        kept = {text: source for each in self.submissions for text, source in each.texts.items()}
        return kept | self.position.texts
