"""A case as JSON, the same for the API and the command line."""

from typing import get_args

from pydantic_core import to_json, to_jsonable_python
from sqlalchemy import Connection

from stepsign.core import pieces, visibility
from stepsign.core.case.as_json import as_json
from stepsign.core.case.signatures import missing_roles
from stepsign.core.case.state import CaseState, OpenStep, State, step_of
from stepsign.core.errors import BadRequest
from stepsign.core.hashing import Json
from stepsign.engine.messages import Outcome
from stepsign.engine.search.paging import page
from stepsign.engine.views import documents
from stepsign.engine.views.data_parts import open_parts
from stepsign.engine.views.letters import letters_of
from stepsign.store import case_search, ledger

PAGE_SIZE = 50
MAX_PAGE_SIZE = 500
STATES = [name for group in get_args(State) for name in get_args(group)]


def summary(case: CaseState) -> Json:
    found: Json = to_jsonable_python(
        {
            "id": case.id,
            "process": case.process,
            "headline": case.headline,
            "state": case.position.state,
            "steps": list(dict.fromkeys(map(step_of, case.position.open))),
            "opener": case.opener,
            "opened_at": case.opened_at,
            "updated_at": case.updated_at,
        }
    )
    return found


def summaries(
    connection: Connection,
    scope: case_search.Scope | None,
    wanted: case_search.Filter,
    size: int,
    token: str,
) -> Json:
    if wanted.state and wanted.state not in STATES:
        raise BadRequest(f"state: choose from {', '.join(STATES)}.")
    found = page(connection, scope, wanted, size, token)
    return {"cases": [summary(case) for case in found.cases], "next_page": found.next_token or None}


def record(connection: Connection, case: CaseState) -> Json:
    """All that can be said of a case without its process's code, as it stood at `case.seq`."""
    entries = ledger.read(connection, case.id)[: case.seq]
    return _details(case) | {"ledger": [visibility.ledger_entry(case, each) for each in entries]}


def whole(outcome: Outcome, payloads: list[str], base_url: str) -> bytes:
    """The record and what is offered, encoded. The ledger is parsed only to hide parts of it."""
    case = outcome.case
    *parts, last = pieces.encoded(_details(case) | offered(outcome, base_url), to_json)
    parts += last.removesuffix(b"}"), b',"ledger":['
    for place, payload in enumerate(payloads[: case.seq]):
        shown = case.sight and visibility.ledger_entry(case, pieces.loads(payload))
        parts += b"," if place else b"", pieces.dumps(shown) if shown else payload.encode()
    return b"".join([*parts, b"]}"])


def _details(case: CaseState) -> Json:
    details: Json = to_jsonable_python(
        {
            "version": case.version,
            "reason": case.position.reason,
            "standing": case.position.standing,
            "hidden": sorted(case.hidden),
            "waiting": [
                _waiting(step, open_step) for step, open_step in case.position.open.items()
            ],
        }
    )
    held = {"results": case.results, "entries": [as_json(entry) for entry in case.entries]}
    if letters := letters_of(case):
        details["letters"] = letters
    return summary(case) | details | held


def offered(outcome: Outcome, base_url: str) -> Json:
    """The rest of the record, which needs the process's code."""
    process, case = outcome.process, outcome.case
    links = (
        link for step in process.steps for link in documents.links(process, case, step, base_url)
    )
    found = {"open": open_parts(outcome, base_url), "documents": list(links)}
    if earlier := list(documents.earlier_links(process, case, base_url)):
        found["earlier_documents"] = earlier
    return found


def _waiting(step: str, open_step: OpenStep) -> Json:
    held, run = open_step.proposal, open_step.run
    return {
        "step": step_of(step),
        "round": open_step.round,
        "since": held.submission.at if held else open_step.opened_at,
        "assignee": open_step.assignee,
        "draft": open_step.draft and open_step.draft.values,
        "effect": run and {"status": run.status, "note": run.note, "plan": run.plan.result},
        "proposal": held
        and {
            "digest": held.digest,
            "submission": held.submission,
            "signatures": held.signatures,
            "missing_roles": missing_roles(held),
        },
    }
