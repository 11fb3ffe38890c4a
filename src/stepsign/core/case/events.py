"""What a ledger records. Kinds and fields are stored: add to them, and rename none."""

from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from stepsign.core.actors import Actor
from stepsign.core.case.state import Draft, Ending, RunStatus, Signature, SignerWarning, Submission
from stepsign.core.definition.migrations import Rename
from stepsign.core.errors import Problem
from stepsign.core.files import File
from stepsign.core.hashing import Json
from stepsign.core.passkeys.keys import Afterwards, Assertion


@dataclass(frozen=True)
class Event:
    kind: ClassVar[str]
    step: str | None


@dataclass(frozen=True)
class LedgerEntry:
    seq: int
    at: datetime
    actor: Actor | None  # with none, the server did it
    event: Event
    data: Json  # the event's fields but its step, and the sources of its texts


@dataclass(frozen=True)
class Opened(Event):
    kind = "opened"
    process: str
    version: str
    context: str
    parent: str | None = None  # the case that called it


@dataclass(frozen=True)
class Refusal(Event):
    kind = "refused"
    errors: tuple[Problem, ...]
    sent: Json | None


@dataclass(frozen=True)
class Drafted(Event):
    kind = "drafted"
    round: int
    draft: Draft


@dataclass(frozen=True)
class Proposed(Event):
    kind = "proposed"
    round: int
    submission: Submission
    roles: tuple[str, ...]
    digest: str


@dataclass(frozen=True)
class Signed(Event):
    kind = "signed"
    round: int
    digest: str
    signature: Signature
    assertion: Assertion | None = None  # of the signer's passkey
    afterwards: Afterwards | None = None  # with an assertion


@dataclass(frozen=True)
class Voided(Event):
    kind = "voided"
    round: int
    digest: str | None
    signatures: list[str]  # the signers' names


@dataclass(frozen=True)
class SignatureVoided(Event):
    """Its signer was revoked, or lost the role, while the proposal waited."""

    kind = "signature_voided"
    round: int
    digest: str
    by: str


@dataclass(frozen=True)
class Finished(Event):
    kind = "finished"
    round: int
    opened_at: datetime
    submission: Submission
    signatures: tuple[Signature, ...]
    statuses: list[str] | None = None  # the fields that differ from a signed result
    posted: dict[str, str] | None = None  # by book: the digest of its rows


@dataclass(frozen=True)
class Skipped(Event):
    kind = "skipped"
    round: int


@dataclass(frozen=True)
class SentBack(Event):
    kind = "sent_back"
    comment: str
    superseded: list[Json]  # each has a step and a round
    rejected: bool = False  # after a final step, a rejection ends the proposal and not the case


@dataclass(frozen=True)
class ItemRejected(Event):
    kind = "item_rejected"
    round: int
    reason: str
    superseded: list[Json]  # each has a step and a round


@dataclass(frozen=True)
class HandedOver(Event):
    kind = "handed_over"
    leaver: str
    successor: str
    named_only: bool = False  # the case stays its opener's


@dataclass(frozen=True)
class Ended(Event):
    reason: str
    standing: tuple[str, ...] = ()  # the steps that happened and cannot be undone


class Completed(Ended):
    kind = "completed"


class Rejected(Ended):
    kind = "rejected"


class Canceled(Ended):
    kind = "canceled"


class CaseFailed(Ended):
    kind = "failed"


@dataclass(frozen=True)
class Previewed(Event):
    kind = "previewed"
    round: int
    preview: Json
    warnings: tuple[SignerWarning, ...] = ()
    files: tuple[File, ...] = ()


@dataclass(frozen=True)
class PreviewFailed(Event):
    kind = "preview_failed"
    round: int
    message: str


@dataclass(frozen=True)
class Started(Event):
    kind = "started"
    round: int
    key: str
    plan: Submission


@dataclass(frozen=True)
class Progressed(Event):
    kind = "progress"
    message: str
    memo: Json


@dataclass(frozen=True)
class Stopped(Event):
    """An effect gave no result."""

    key: str
    message: str


class EffectFailed(Stopped):
    kind = "effect_failed"


class InDoubt(Stopped):
    kind = "in_doubt"


class Asked(Stopped):
    kind = "asking"


@dataclass(frozen=True)
class Resumed(Event):
    kind = "resumed"
    comment: str = ""  # the answer, if the effect had asked


@dataclass(frozen=True)
class Resolved(Event):
    kind = "resolved"
    happened: bool
    comment: str


@dataclass(frozen=True)
class LateResult(Event):
    kind = "late_result"
    key: str
    result: Json


@dataclass(frozen=True)
class Undone(Event):
    kind = "undone"
    round: int
    key: str
    warnings: tuple[SignerWarning, ...] = ()
    files: tuple[File, ...] = ()


@dataclass(frozen=True)
class UndoFailed(Event):
    kind = "undo_failed"
    round: int
    error: str


@dataclass(frozen=True)
class Reminded(Event):
    kind = "reminded"
    copy_to: list[str]


@dataclass(frozen=True)
class Escalated(Event):
    kind = "escalated"
    role: str


@dataclass(frozen=True)
class Renamed(Event):
    kind = "renamed"
    rename: Rename
    message: str


@dataclass(frozen=True)
class Moved(Event):
    """An upgrade removed the step at which the case waited."""

    kind = "moved"
    to: str
    message: str


class Added(Event):
    """An upgrade added a step beside the open ones."""

    kind = "added"


@dataclass(frozen=True)
class OfLetter(Event):
    round: int
    letter: int
    party: str


@dataclass(frozen=True)
class LetterWritten(OfLetter):
    kind = "letter_written"
    to: str
    subject: str
    heading: str  # the subject in the party's language, as the text is
    text: str
    attach: list[str]


class LetterSent(OfLetter):
    kind = "letter_sent"


@dataclass(frozen=True)
class LetterFailed(OfLetter):
    kind = "letter_failed"
    error: str


class LetterDelayed(LetterFailed):
    kind = "letter_delayed"


class LetterWithdrawn(OfLetter):
    kind = "letter_withdrawn"


@dataclass(frozen=True)
class Replied(OfLetter):
    kind = "replied"
    form: str
    answer: Json
    result: Json
    message: str
    files: tuple[File, ...]
    opened: str | None = None


ENDINGS: dict[Ending, type[Ended]] = {
    "completed": Completed,
    "rejected": Rejected,
    "canceled": Canceled,
    "failed": CaseFailed,
}
STOPS: dict[RunStatus, type[Stopped]] = {
    "failed": EffectFailed,
    "in_doubt": InDoubt,
    "asking": Asked,
}
