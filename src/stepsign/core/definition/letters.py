"""What a step writes to someone outside, and the forms on which they reply."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pydantic import BaseModel

from stepsign.core.definition.summaries import Summary
from stepsign.core.hashing import Json
from stepsign.i18n.catalogue import Language

if TYPE_CHECKING:
    from stepsign.core.case.letters import Sent
    from stepsign.core.case.view import Case

R = TypeVar("R", bound=BaseModel)

# Gives an agent one task, and returns the data of its result. Raises `Refused` if it declines.
Ask = Callable[[Json], Awaitable[Json]]


@dataclass(frozen=True, eq=False)
class ReplyForm(Generic[R]):
    """What a letter's link asks for. Its page shows what `show` and `prefill` give, and no more."""

    name: str
    form: type[BaseModel]
    result: type[R]
    _: KW_ONLY
    take: Callable[["Case", "Sent", Any], R]  # from the form; it may raise `Refused`
    says: Callable[["Case", R], str]  # a reply in a sentence
    title: Callable[["Case", "Sent"], str]
    show: Callable[["Case", "Sent"], Summary] | None = None
    prefill: Callable[["Case", "Sent"], Mapping[str, object]] | None = None
    open_while: Callable[["Case", "Sent"], bool] | None = None
    ask: Callable[["Case", "Sent", Ask], Awaitable[Json]] | None = None  # an agent's answer to it
    opens: str | None = None  # a process, in which each result opens a case as its first answer


@dataclass(frozen=True)
class Letter:
    """A mail, or a question to an agent. One that says the same is not sent to a party again."""

    party: str
    to: str | None  # a mail address, or an agent's URL; with none, the case shows it as not sent
    subject: str
    paragraphs: Sequence[str]
    _: KW_ONLY
    topic: str = ""  # what it is about, such as an order's number
    language: Language | None = None  # else the server's
    documents: Sequence[str] = ()  # the names of those of the step's to attach
    forms: Sequence[ReplyForm[Any]] = ()  # with any, the mail has a link
    lasts: timedelta = timedelta(days=30)
