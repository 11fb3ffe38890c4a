"""A case as JSON, the same for the API and the command line."""

from pydantic_core import to_jsonable_python

from stepsign.core.canonical import Json
from stepsign.core.state import CaseState


def summary(case: CaseState) -> Json:
    found: Json = to_jsonable_python(
        {
            "id": case.id,
            "process": case.process,
            "headline": case.headline,
            "state": case.position.state,
            "steps": list(case.position.open),
            "opener": case.opener,
            "opened_at": case.opened_at,
            "updated_at": case.updated_at,
        }
    )
    return found
