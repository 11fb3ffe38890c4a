"""Callers' webhooks on cases. Each is told of every change: in order, and at least once."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from stepsign.core import permissions
from stepsign.core.actors import ANONYMOUS, Caller
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import BadRequest, StepsignError
from stepsign.core.hashing import fingerprint
from stepsign.engine.messages import Outcome, outcome_of
from stepsign.engine.outbound import Outbound
from stepsign.outbound.errors import FetchError
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.store import cases, webhooks
from stepsign.store.database import Store
from stepsign.store.identity import accounts
from stepsign.store.jobs import outbox
from stepsign.store.jobs.outbox import Job
from stepsign.store.webhooks import Webhook

__all__ = ["Webhook", "Webhooks"]

log = logging.getLogger(__name__)

KIND = "a2a push"
MAX_WEBHOOKS = 10  # of one caller on one case
MAX_ATTEMPTS = 12
SECONDS = 10
MAX_REPLY = 100_000


@dataclass(frozen=True)
class Webhooks:
    _store: Store
    _processes: Mapping[str, ConfiguredProcess]
    _clock: Callable[[], datetime]
    _outbound: Outbound
    _anonymous: Caller | None
    _wake_worker: Callable[[], None]
    _request: Callable[[Webhook, Outcome], tuple[dict[str, str], bytes]]  # headers and body

    async def check(self, url: str) -> None:
        try:
            await self._outbound.http.check(url)
        except FetchError as error:
            # A host that does not resolve now may do so later, and each delivery checks again.
            if error.reason not in ("unreachable", "timeout"):
                raise BadRequest(f"url: {error}") from None

    async def keep(self, hook: Webhook, seen: CaseState, *, catch_up: bool = False) -> None:
        """With `catch_up`, a new one is told of the case as seen, and as it is if it has moved."""
        seen = seen.whole or seen
        hook = replace(hook, case_id=seen.id)

        def write(connection: Connection) -> None:
            case = cases.take(connection, seen).case
            others = webhooks.of_caller(connection, case.id, hook.caller)
            is_new = hook.id not in others
            if is_new and len(others) >= MAX_WEBHOOKS:
                raise BadRequest(
                    f"You have {MAX_WEBHOOKS} push notification configs on this task. Delete one."
                )
            webhooks.put(connection, hook.with_secrets(self._store.cipher.seal))
            if catch_up and is_new:
                missed = [seen] if case.position == seen.position else [seen, case]
                jobs = [_job(hook, each, self._clock()) for each in missed]
                outbox.add(connection, case.process, jobs)

        await self._store.write(write)
        self._wake_worker()

    async def owned(self, case_id: str, caller: str) -> dict[str, Webhook]:
        found = await self._store.read(lambda db: webhooks.of_caller(db, case_id, caller))
        return {id: hook.with_secrets(self._store.cipher.open) for id, hook in found.items()}

    async def drop(self, case_id: str, caller: str, id: str) -> None:
        await self._store.write(lambda db: webhooks.remove(db, case_id, caller, id))

    async def deliver(self, job: Job) -> None:
        caller, name = job.payload["caller"], job.payload["id"]
        if (hook := (await self.owned(job.case_id, caller)).get(name)) is None:
            return
        if (outcome := await self._store.read(lambda db: self._if_still_seen(db, job))) is None:
            await self.drop(job.case_id, caller, name)
            return
        try:
            await post(self._outbound.http, hook.url, *self._request(hook, outcome))
        except StepsignError as error:
            if job.attempts < MAX_ATTEMPTS:
                raise
            log.warning(
                "gave up a push notification to %s: %s", caller, error, extra={"case": job.case_id}
            )

    def _if_still_seen(self, db: Connection, job: Job) -> Outcome | None:
        """The case as the job's change left it, unless the caller has lost access since."""
        case, then = cases.load(db, job.case_id), job.payload
        assert case
        process, name = self._processes[case.process], then["caller"]
        caller = self._anonymous if name == ANONYMOUS else accounts.by_name(db, name, self._clock())
        if caller is None or not permissions.sees(process, caller, case):
            return None
        case = replace(
            case,
            seq=then["seq"],
            updated_at=datetime.fromisoformat(then["at"]),
            position=cases.POSITION.validate_json(then["position"]),
        )
        return outcome_of(db, process, cases.with_entries(db, case)).seen_by(caller)


async def post(http: SafeHttpClient, url: str, headers: dict[str, str], body: bytes) -> None:
    reply = await http.request(
        "POST",
        url,
        headers=headers,
        content=body,
        max_bytes=MAX_REPLY,
        timeout=SECONDS,
        follow_redirects=False,
    )
    if not 200 <= reply.status < 300:
        raise StepsignError(f"The webhook answered {reply.status}.")


def jobs_for(db: Connection, change: Change) -> list[Job]:
    case = change.case
    if not change.before.seq or case.position == change.before.position:
        return []
    return [_job(hook, case, change.now) for hook in webhooks.of_case(db, case.id)]


def _job(hook: Webhook, case: CaseState, now: datetime) -> Job:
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
