"""Sends a task to its webhooks at each change: from the outbox, in order, at least once."""

import json
import logging
from dataclasses import replace
from datetime import datetime
from functools import partial

from a2a.compat.v0_3.conversions import to_compat_task
from a2a.types import a2a_pb2 as pb
from google.protobuf.json_format import MessageToDict
from sqlalchemy import Connection

from stepsign.auth.accounts import anonymous
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import fingerprint
from stepsign.engine.engine import Engine
from stepsign.engine.messages import Outcome
from stepsign.outbound.errors import FetchError
from stepsign.protocols.a2a import responses
from stepsign.store import accounts, cases, webhooks
from stepsign.store.outbox import Job
from stepsign.store.webhooks import Webhook

log = logging.getLogger(__name__)

KIND = "a2a push"
MAX_ATTEMPTS = 12
SECONDS = 10
MAX_REPLY = 100_000


class Undelivered(StepsignError):
    """Has the outbox try again."""


def deliver_from(engine: Engine) -> None:
    engine.followers.append(_notifications)
    engine.worker.handlers[KIND] = partial(_deliver, engine)


def notification(hook: Webhook, case: CaseState, now: datetime) -> Job:
    """It holds only what later changes overwrite; the task is built when it is sent."""
    lane = f"push {fingerprint([case.id, hook.caller, hook.id])[:32]}"
    payload = {
        "caller": hook.caller,
        "id": hook.id,
        "seq": case.seq,
        "at": case.updated_at.isoformat(),
        "position": cases.POSITION.dump_json(case.position).decode(),
    }
    return Job(case.id, KIND, f"{lane} {case.seq}", now, lane, payload)


def _notifications(connection: Connection, change: Change) -> list[Job]:
    case = change.case
    if not change.before.seq or case.position == change.before.position:
        return []
    return [notification(hook, case, change.now) for hook in webhooks.of_case(connection, case.id)]


async def _deliver(engine: Engine, job: Job) -> None:
    caller, name = job.payload["caller"], job.payload["id"]
    hook = (await engine.database.read(lambda db: webhooks.of_caller(db, job.case_id, caller))).get(
        name
    )
    if hook is None:
        return
    outcome = await engine.database.read(lambda db: _if_still_seen(db, engine, job))
    if outcome is None:
        await engine.database.write(lambda db: webhooks.remove(db, job.case_id, caller, name))
        return
    try:
        await _post(engine, hook, responses.task(outcome, hook.base_url))
    except (FetchError, Undelivered) as error:
        if job.attempts < MAX_ATTEMPTS:
            raise
        log.warning(
            "gave up a push notification to %s: %s", caller, error, extra={"case": job.case_id}
        )


def _if_still_seen(connection: Connection, engine: Engine, job: Job) -> Outcome | None:
    """The case as the job's change left it, unless the caller has lost access since."""
    case, then = cases.load(connection, job.case_id), job.payload
    assert case
    able = accounts.able(connection)
    if engine.settings.open:
        able.append(anonymous(engine.processes.values()))
    caller = next((each for each in able if each.actor.name == then["caller"]), None)
    if caller is None or not engine.processes[case.process].sees(caller, case):
        return None
    case = replace(
        case,
        seq=then["seq"],
        updated_at=datetime.fromisoformat(then["at"]),
        position=cases.POSITION.validate_json(then["position"]),
    )
    return engine.outcome(connection, cases.with_entries(connection, case))


async def _post(engine: Engine, hook: Webhook, task: pb.Task) -> None:
    if hook.version == "0.3":
        headers = {"Content-Type": "application/json"}
        body = to_compat_task(task).model_dump(mode="json", by_alias=True, exclude_none=True)
    else:
        headers = {"Content-Type": "application/a2a+json"}
        body = MessageToDict(pb.StreamResponse(task=task))
    if hook.token:
        headers["X-A2A-Notification-Token"] = hook.token
    if hook.credentials:
        headers["Authorization"] = f"{hook.scheme} {hook.credentials}"
    reply = await engine.http.request(
        "POST",
        hook.url,
        headers=headers,
        content=json.dumps(body, ensure_ascii=False).encode(),
        max_bytes=MAX_REPLY,
        timeout=SECONDS,
        follow_redirects=False,
    )
    if not 200 <= reply.status < 300:
        raise Undelivered(f"The webhook answered {reply.status}.")
