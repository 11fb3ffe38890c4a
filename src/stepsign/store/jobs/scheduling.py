"""The outbox's jobs that follow from a case's position."""

import uuid
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState
from stepsign.core.commands import deadlines
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.store.jobs import events, outbox
from stepsign.store.jobs.outbox import Job
from stepsign.store.tables.system import signatures, waiting

FIRST_LOOK = timedelta(seconds=1)  # at a task whose question has been passed up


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
        if run and run.asked_by:
            name, due = f"question {run.key} {run.since}", case.updated_at + FIRST_LOOK
            jobs.append(Job(case.id, "question", name, due, payload={"effect": run.key}))
    for undo in undoing[:1]:
        key = undo.trace.key  # in the effect's own lane, so after any attempt that is under way
        name = f"undo {key} {undo.late}" if undo.late else f"undo {key}"
        jobs.append(Job(case.id, "undo", name, case.updated_at, key))
    if at := deadlines.next_deadline(process, case):
        jobs.append(Job(case.id, "deadline", f"deadline {at.isoformat()}", at))
    return {job.key: job for job in jobs}


def jobs_for(connection: Connection, change: Change) -> list[Job]:
    """Withdraws the jobs that a change has ended, and gives those to add."""
    before, after = jobs_of(change.process, change.before), jobs_of(change.process, change.case)
    outbox.withdraw(connection, change.case.id, before.keys() - after.keys())
    added = [job for key, job in after.items() if key not in before]
    return [*added, *_await_events(connection, change), *_wake_parent(change)]


def renew(connection: Connection, process: ConfiguredProcess, case: CaseState) -> None:
    """After an upgrade: all that holds a step's name is made anew."""
    outbox.withdraw_kinds(connection, case.id, ("step", "event"))
    events.save_awaited(connection, case)
    timers = [job for job in jobs_of(process, case).values() if job.kind == "step"]
    looks = [_look_for_kept(case, *each) for each in events.awaited(case).items()]
    outbox.add(connection, process.name, [*timers, *looks])


def _await_events(connection: Connection, change: Change) -> list[Job]:
    """Keeps the index of awaited events, and has each new one looked for among those kept."""
    before, after = (
        {(key, at, case.position.open[key].opened_at) for key, at in events.awaited(case).items()}
        for case in (change.before, change.case)
    )
    if before != after:
        events.save_awaited(connection, change.case)
    return [_look_for_kept(change.case, key, address) for key, address, _ in after - before]


def _look_for_kept(case: CaseState, step: str, address: str) -> Job:
    payload = {"step": step, "address": address}
    return Job(case.id, "event", f"event {step} {case.seq}", case.updated_at, payload=payload)


def _wake_parent(change: Change) -> list[Job]:
    """In the effect's lane, so after any attempt that is under way."""
    position, key = change.case.position, f"child {change.case.id}"
    if (parent := position.parent) and position.ending and not change.before.position.ending:
        return [Job(parent.case_id, "child", key, change.now, parent.key, process=parent.process)]
    return []


def void_signatures_of(connection: Connection, name: str, now: datetime) -> None:
    """Have the server look again at each waiting proposal that this person has signed."""
    signed = select(signatures.c.case_id).filter_by(signer=name, void=False)
    query = select(waiting.c.case_id, waiting.c.process).distinct()
    query = query.where(waiting.c.awaits == "signature", waiting.c.case_id.in_(signed))
    for case_id, process in connection.execute(query).all():
        outbox.add(connection, process, [Job(case_id, "signers", f"signers {uuid.uuid4()}", now)])
