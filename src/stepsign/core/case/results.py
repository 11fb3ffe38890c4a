"""Stored results as models. Each reader gets its own, but a long one is validated only once."""

from typing import TypeVar

from pydantic import BaseModel

from stepsign.core.case.state import Submission
from stepsign.core.schema.copies import copied
from stepsign.core.schema.fields import as_model

M = TypeVar("M", bound=BaseModel)

LONG = 20  # members of its lists. A shorter result is not worth the memory.


def result_of(submission: Submission, model: type[M]) -> M:
    """The validated model is kept on the submission, and so for as long as the case is."""
    stored, kept = vars(submission).get("_validated", (None, None))
    if stored is not submission.result or type(kept) is not model:
        kept = as_model(model, submission.result)
        if _members(submission.result) < LONG:
            return kept
        vars(submission)["_validated"] = submission.result, kept
    return copied(kept)


def _members(value: object) -> int:
    if isinstance(value, list):
        return len(value) if len(value) >= LONG else len(value) + sum(map(_members, value))
    return sum(map(_members, value.values())) if isinstance(value, dict) else 0
