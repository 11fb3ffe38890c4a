"""A case's letters and their replies. Stored as JSON: add fields with defaults, and rename none."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Literal, TypeVar

from stepsign.core.files import File
from stepsign.core.hashing import Json
from stepsign.i18n.catalogue import Language

R = TypeVar("R")

Status = Literal["queued", "sent", "failed"]


@dataclass(frozen=True)
class Received:
    at: datetime
    answer: Json
    result: Json
    says: str
    files: tuple[File, ...] = ()
    opened: str | None = None  # the case that it opened


@dataclass(frozen=True)
class Sent:
    """A letter on record. Its words are in the ledger, and its link is nowhere."""

    number: int  # from 1, within the case
    key: str  # the same for a letter that says the same
    step: str
    round: int
    party: str
    to: str
    subject: str
    topic: str
    language: Language
    written_at: datetime
    forms: tuple[str, ...]
    expires_at: datetime
    status: Status = "queued"
    error: str = ""  # why it failed, or has not gone yet
    withdrawn: bool = False
    withdrawn_by: str | None = None  # a person, if the case did not do it by itself
    replies: dict[str, Received] = field(default_factory=dict)  # the latest, by form
    reply_count: int = 0

    @property
    def to_agent(self) -> bool:
        return self.to.lower().startswith(("http://", "https://"))

    def stands(self, now: datetime) -> bool:
        """Whether it is on its way or has arrived, and any link in it works."""
        expired = bool(self.forms) and now >= self.expires_at
        return not (self.status == "failed" or self.withdrawn or expired)

    @property
    def notes(self) -> list[str]:
        return [self.subject, self.error, *(reply.says for reply in self.replies.values())]


@dataclass(frozen=True)
class Reply(Generic[R]):
    letter: Sent
    at: datetime
    result: R
