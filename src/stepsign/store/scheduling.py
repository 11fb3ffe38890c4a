"""The outbox's jobs that follow from a case's position."""

import uuid
from datetime import datetime

from sqlalchemy import Connection, select

from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState
from stepsign.core.commands import deadlines
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.store import outbox
from stepsign.store.outbox import Job
from stepsign.store.tables.system import signatures, waiting


def jobs_of(process: ConfiguredProcess, case: CaseState) -> dict[str, Job]:
    """All that this position calls for, by key."""
    jobs, undoing = [], case.position.undoing
    for step, open_step in case.position.open.items():
        if open_step.due:
            name = f"step {step} {open_step.round} {open_step.opened_at.isoformat()}"
            jobs.append(Job(case.id, "step", name, open_step.due, payload={"step": step}))
        run, preview = open_step.run, open_step.preview
        if preview and preview.loading:
            key = preview.key
            jobs.append(Job(case.id, "preview", f"preview {key}", case.updated_at, key))
        # What was sent back is undone before its replacement is done.
        if run and run.status == "running" and not (undoing and undoing[0].since < run.since):
            name = f"effect {run.key} {run.since}"
            jobs.append(Job(case.id, "effect", name, case.updated_at, run.key))
    for undo in undoing[:1]:
        key = undo.trace.key  # in the effect's own lane, so after any attempt that is under way
        name = f"undo {key} {undo.late}" if undo.late else f"undo {key}"
        jobs.append(Job(case.id, "undo", name, case.updated_at, key))
    if due := deadlines.next_deadline(process, case):
        jobs.append(Job(case.id, "deadline", f"deadline {due.isoformat()}", due))
    return {job.key: job for job in jobs}


def jobs_for(connection: Connection, change: Change) -> list[Job]:
    """Withdraws the jobs that a change has ended, and gives those to add."""
    before, after = jobs_of(change.process, change.before), jobs_of(change.process, change.case)
    outbox.withdraw(connection, change.case.id, before.keys() - after.keys())
    return [job for key, job in after.items() if key not in before]


def void_signatures_of(connection: Connection, name: str, now: datetime) -> None:
    """Have the server look again at each waiting proposal that this person has signed."""
    signed = select(signatures.c.case_id).filter_by(signer=name, void=False)
    query = select(waiting.c.case_id, waiting.c.process).distinct()
    query = query.where(waiting.c.awaits == "signature", waiting.c.case_id.in_(signed))
    for case_id, process in connection.execute(query).all():
        outbox.add(connection, process, [Job(case_id, "signers", f"signers {uuid.uuid4()}", now)])
