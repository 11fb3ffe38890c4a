"""What lists show of a case, and what a search finds it by."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel

from stepsign.core.case.results import result_of
from stepsign.core.case.state import CaseState, Submission, step_of
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec, for_item
from stepsign.core.definition.summaries import Summary
from stepsign.core.files import File
from stepsign.i18n.text import Source, sources_in
from stepsign.values import Money

T = TypeVar("T")

MAX_TEXT = 200  # characters
MAX_KEYWORDS = 5_000

# The names of the fields that are listed where a process declares nothing.
_AMOUNT = re.compile(r"(\w+_)?(total|amount)")
_PARTY = re.compile(r"(vendor|supplier|customer|client|payee|claimant|party)(_name)?")
_PURPOSE = re.compile(r"purpose|title|subject")
_REFERENCE = re.compile(r"(\w+_)?(reference|number)|\w+_(no|id)|order|invoice")
_DUE = re.compile(r"(\w+_)?(due|deadline)(_\w+)?|need(ed)?_by")
_NAMING = r"(\w+_)?(item|product|sku|name|code|vendor|supplier|number)s?"
_KEYWORD = re.compile(f"{_NAMING}|{_PARTY.pattern}|{_REFERENCE.pattern}")


@dataclass(frozen=True)
class Listing:
    """It is stored as JSON. An empty field leaves an earlier step's value standing."""

    amount: str = ""  # as on the wire
    party: str = ""
    purpose: str = ""
    reference: str = ""
    due: date | None = None
    urgent: bool = False
    texts: dict[str, Source] = field(default_factory=dict)


def merged(parts: Iterable[Listing]) -> Listing:
    """Oldest first."""
    given: dict[str, Any] = {"texts": {}}
    for part in parts:
        own = {name: value for name, value in vars(part).items() if value}
        given |= own | {"texts": given["texts"] | part.texts}
    whole = Listing(**given)
    texts = dict(sources_in([whole.party, whole.purpose, whole.reference], whole.texts))
    return replace(whole, due=None if whole.due == date.max else whole.due, texts=texts)


def pending(case: CaseState) -> dict[tuple[str, int], Submission]:
    """What is proposed, or released and not yet done, by step and round."""
    return {
        (step_of(key), step.round): held
        for key, step in case.position.open.items()
        if (held := step.run.plan if step.run else step.proposal and step.proposal.submission)
    }


def listed(
    process: ConfiguredProcess,
    case: CaseState,
    step: tuple[str, int],
    submission: Submission,
    seq: int | None,
) -> tuple[Listing, list[str]]:
    """With its words. `seq` is that of a finished step's entry. It runs the process's code."""
    spec = process.steps[step[0]]
    is_plan = spec.effect is not None and not seq
    model = spec.effect.plan if spec.effect and is_plan else spec.result
    if not any(each.listed for each in process.steps.values()):
        result = result_of(submission, model)
        return _stored(_inferred(result, spec is process.first), submission)
    if not (make := spec.summary if is_plan else spec.listed):
        return Listing(), []
    view = _view(process, case, for_item(spec, step[1]) if spec.each else spec, submission, seq)
    summary = make(view, result_of(submission, model))
    return _stored(Summary(amount=summary.amount) if is_plan else summary, submission)


def _view(
    process: ConfiguredProcess, case: CaseState, spec: StepSpec, given: Submission, seq: int | None
) -> Case:
    """The results as they stood before this one."""
    context = StepContext(by=given.by, files=list(given.files), spec=spec)
    return Case(process, case.before(seq) if seq else case, given.at, context)


def _stored(summary: Summary, submission: Submission) -> tuple[Listing, list[str]]:
    amount, due, keywords = summary.amount, summary.due, summary.keywords
    if not (isinstance(amount, Money | None) and isinstance(due, date | None)):
        raise TypeError("A summary's amount is Money, and its due is a date.")
    names = [summary.party, summary.purpose, summary.reference]
    party, purpose, reference = (str(name or "")[:MAX_TEXT] for name in names)
    listing = Listing(
        str(amount) if amount is not None else "",
        party,
        purpose,
        reference,
        due.date() if isinstance(due, datetime) else due,
        bool(summary.urgent),
        dict(sources_in(names, submission.texts)),
    )
    more = islice([keywords] if isinstance(keywords, str) else keywords, MAX_KEYWORDS)
    return listing, [str(words) for words in (*names, *more) if words]


def _inferred(result: BaseModel, is_first: bool) -> Summary:
    fields = dict(result)

    def first(names: re.Pattern[str], kind: type[T]) -> T | None:
        found = (v for name, v in fields.items() if isinstance(v, kind) and names.fullmatch(name))
        return next(found, None)

    money = {name: value for name, value in fields.items() if isinstance(value, Money)}
    # A later step's fee or tip is not the case's amount.
    amounts = [money[name] for name in money if _AMOUNT.fullmatch(name)]
    amounts += list(money.values()) if is_first else []
    return Summary(
        amount=money.get("total", amounts[0] if amounts else None),
        party=first(_PARTY, str) or "",
        purpose=(first(_PURPOSE, str) or "") if is_first else "",
        reference=first(_REFERENCE, str) or "",
        due=first(_DUE, date),
        urgent=fields.get("urgent") is True,
        keywords=list(_keywords("", result)),
    )


def _keywords(name: str, value: object) -> Iterator[str]:
    if isinstance(value, BaseModel) and not isinstance(value, File):
        for inner, each in value:
            yield from _keywords(inner, each)
    elif isinstance(value, list):
        for each in value:
            yield from _keywords(name, each)
    elif type(value) in (str, int) and _KEYWORD.fullmatch(name):
        yield str(value)
