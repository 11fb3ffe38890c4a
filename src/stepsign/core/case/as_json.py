"""Parts of a case as JSON values."""

from dataclasses import replace
from typing import Any

from pydantic_core import to_jsonable_python

from stepsign.core.case.state import StepRecord, Submission


def as_json(value: object) -> Any:
    """An answer and its result are JSON already, and can be large. They are shared, not copied."""
    if isinstance(value, Submission):
        rest = to_jsonable_python(replace(value, answer={}, result={}))
        return rest | {"answer": value.answer, "result": value.result}
    if isinstance(value, StepRecord):
        return {name: as_json(member) for name, member in vars(value).items()}
    return to_jsonable_python(value)
