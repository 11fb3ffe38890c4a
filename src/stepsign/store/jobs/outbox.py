"""Work to be done after a commit. A worker leases a job by moving its due time ahead."""

import json
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, exists, select, tuple_

from stepsign.core.hashing import Json, canonical
from stepsign.store.backends.dialect import insert_if_absent
from stepsign.store.tables.system import outbox

_earlier = outbox.alias("earlier")
_held_up = exists().where(
    _earlier.c.case_id == outbox.c.case_id,
    _earlier.c.lane == outbox.c.lane,
    _earlier.c.id < outbox.c.id,
)
# With the `or`, PostgreSQL looks up each job's lane, and does not read all jobs to join them.
_free = select(outbox).where((outbox.c.lane == "") | ~_held_up).order_by(outbox.c.due_at)


@dataclass(frozen=True)
class Job:
    case_id: str
    kind: str
    key: str  # unique within the case
    due_at: datetime
    lane: str = ""  # a case's jobs of one lane run one by one, in the order they were added
    payload: Json = field(default_factory=dict)
    attempts: int = 0  # begun, this one included, whether or not they ended
    lease: str = ""
    process: str = ""  # if it is for a case of another process than the one that adds it


def add(connection: Connection, process: str, jobs: Sequence[Job]) -> None:
    rows = [
        vars(job) | {"process": job.process or process, "payload": canonical(job.payload)}
        for job in jobs
    ]
    if rows:
        connection.execute(insert_if_absent(connection, outbox), rows)


def reserve(connection: Connection, process: str, job: Job, now: datetime) -> bool:
    """Adds or postpones a job, unless one with its key and another payload is not yet due."""
    its, payload = {"case_id": job.case_id, "key": job.key}, canonical(job.payload)
    free = (outbox.c.due_at <= now) | (outbox.c.lease != "") | (outbox.c.payload == payload)
    connection.execute(outbox.delete().filter_by(**its).where(free))
    if job.due_at <= now:
        return False
    add(connection, process, [job])
    return bool(connection.scalar(select(outbox.c.payload).filter_by(**its)) == payload)


def withdraw(connection: Connection, case_id: str, keys: Collection[str]) -> None:
    """A leased job stays, and holds up its lane, until its worker has finished with it."""
    if keys:
        unleased = outbox.delete().filter_by(case_id=case_id, lease="")
        connection.execute(unleased.where(outbox.c.key.in_(keys)))


def withdraw_kinds(connection: Connection, case_id: str, kinds: Collection[str]) -> None:
    """Leased ones too."""
    connection.execute(outbox.delete().filter_by(case_id=case_id).where(outbox.c.kind.in_(kinds)))


def next_due(
    connection: Connection,
    processes: Collection[str],
    kinds: Collection[str],
    running: Collection[Job] = (),
) -> datetime | None:
    row = connection.execute(_ready(processes, kinds, running).limit(1)).first()
    return row.due_at if row else None


def lease(
    connection: Connection,
    processes: Collection[str],
    kinds: Collection[str],
    now: datetime,
    until: datetime,
    limit: int,
    running: Collection[Job] = (),
) -> list[Job]:
    """Leaves out what this worker is `running`, though an outage may have let its lease run out."""
    due = _ready(processes, kinds, running).where(outbox.c.due_at <= now).limit(limit)
    jobs = []
    for row in connection.execute(due.with_for_update(skip_locked=True, of=outbox)).all():
        held = {"attempts": row.attempts + 1, "lease": uuid.uuid4().hex}
        connection.execute(outbox.update().filter_by(id=row.id).values(due_at=until, **held))
        payload = json.loads(row.payload)
        jobs.append(Job(row.case_id, row.kind, row.key, row.due_at, row.lane, payload, **held))
    return jobs


def renew(connection: Connection, job: Job, until: datetime) -> None:
    connection.execute(outbox.update().filter_by(**_held(job)).values(due_at=until))


def release(connection: Connection, job: Job, due_at: datetime, attempts: int) -> None:
    again = {"due_at": due_at, "attempts": attempts, "lease": ""}
    connection.execute(outbox.update().filter_by(**_held(job)).values(again))


def finish(connection: Connection, job: Job) -> None:
    connection.execute(outbox.delete().filter_by(**_held(job)))


def _held(job: Job) -> Json:
    """Matches nothing once another worker has taken the job over."""
    return {"case_id": job.case_id, "key": job.key, "lease": job.lease}


def _ready(
    processes: Collection[str], kinds: Collection[str], running: Collection[Job]
) -> Select[*tuple[Any, ...]]:
    mine = outbox.c.process.in_(processes) & outbox.c.kind.in_(kinds)
    if running:
        keys = [(job.case_id, job.key) for job in running]
        mine &= tuple_(outbox.c.case_id, outbox.c.key).not_in(keys)
    return _free.where(mine)
