"""Listing stored cases anew: those of an older stepsign, and those whose process has changed."""

import json
from collections.abc import Iterator

from sqlalchemy import Connection, exists, select

from stepsign.core.case.listing import pending
from stepsign.core.case.state import CaseState, Submission
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.hashing import fingerprint
from stepsign.store import cases, definitions
from stepsign.store.search import listings
from stepsign.store.tables import system
from stepsign.store.upgrade.plan import cases_of


def relist(connection: Connection, process: ConfiguredProcess) -> None:
    """Unless it was last listed under the same rules."""
    steps = [[name, bool(spec.listed)] for name, spec in process.steps.items()]
    rules = fingerprint([process.version, steps, process.hidden_steps])
    if (was := definitions.outline(connection, process.name)) and was.listing_rules == rules:
        return
    for case in cases_of(connection, process.name, "Listing"):
        parts = listings.Parts(case)
        parts.add_own()
        for entry in case.entries:
            if entry.submission and entry.step in process.steps:
                parts.add(process, (entry.step, entry.round), entry.submission, entry.seq)
        for step, submission in (*pending(case).items(), *_ended_on(connection, case)):
            if step[0] in process.steps:
                parts.add(process, step, submission)
        listings.replace_all(connection, parts)
    definitions.amend(connection, process.name, listing_rules=rules)


def list_the_rest(connection: Connection) -> None:
    """Without its process's code, a case is found by its headline, opener and id."""
    listed = exists().where(system.listings.c.case_id == system.cases.c.id)
    for case_id in connection.scalars(select(system.cases.c.id).where(~listed)).all():
        row = connection.execute(select(system.cases).filter_by(id=case_id)).one()
        parts = listings.Parts(cases.from_row(row))
        parts.add_own()
        listings.replace_all(connection, parts)


def _ended_on(
    connection: Connection, case: CaseState
) -> Iterator[tuple[listings.Round, Submission]]:
    """The proposals that waited when the case was given up. Only its ledger still has them."""
    if not case.position.given_up:
        return
    ledger, finished = system.ledger, {(entry.step, entry.round) for entry in case.entries}
    query = select(ledger.c.kind, ledger.c.step, ledger.c.at, ledger.c.payload).where(
        ledger.c.case_id == case.id, ledger.c.kind.in_(["proposed", "voided"])
    )
    proposals = {}
    for kind, step, at, payload in connection.execute(query.order_by(ledger.c.seq)).all():
        data = json.loads(payload)["data"]
        if kind == "proposed":
            proposals[step, data["round"]] = data["submission"]
        elif at < case.updated_at:
            proposals.pop((step, data["round"]), None)
    for step, submission in proposals.items():
        if step not in finished:
            yield step, cases.SUBMISSION.validate_python(submission)
