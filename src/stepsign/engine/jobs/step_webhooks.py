"""Telling a program that a step has opened for a role, signed as Standard Webhooks are."""

import hmac
import logging
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from stepsign.core.case.change import Change
from stepsign.core.case.state import step_of
from stepsign.core.case.worklist import waits
from stepsign.core.commands.addressing import effective_step
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import canonical, fingerprint
from stepsign.engine.jobs.notifications import identity
from stepsign.engine.webhooks import MAX_ATTEMPTS, post
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.settings.model import Settings
from stepsign.store.jobs.outbox import Job

log = logging.getLogger(__name__)

KIND = "step webhook"


@dataclass(frozen=True)
class StepWebhooks:
    _settings: Settings
    _http: SafeHttpClient
    _clock: Callable[[], datetime]

    def jobs_for(self, connection: Connection, change: Change) -> Iterator[Job]:
        """A job names a key of the setting, so that no URL or secret is stored."""
        if not (hooks := self._settings.step_webhooks):
            return
        process, case = change.process, change.case
        known = set(map(identity, waits(process, change.before)))
        for wait in waits(process, case):
            names = [name for name in (wait.role, f"{process.name}:{wait.role}") if name in hooks]
            if not names or identity(wait) in known:
                continue
            body = {
                "type": "step.opened",
                "case_id": case.id,
                "process": process.name,
                "step": step_of(wait.step),
                "round": case.position.open[wait.step].round,
                "role": wait.role,
                "awaits": wait.awaits,
                "timestamp": change.now.isoformat(),
            }
            if wait.awaits == "answer":
                body["trigger"] = effective_step(process, case, wait.step).trigger
            for name in names:
                key = f"{KIND} {case.seq} {wait.step} {name}"
                yield Job(case.id, KIND, key, change.now, payload={"to": name, "body": body})

    async def deliver(self, job: Job) -> None:
        if not (hook := self._settings.step_webhooks.get(name := job.payload["to"])):
            return
        body = canonical(job.payload["body"]).encode()
        id, at = fingerprint([job.case_id, job.key])[:32], int(self._clock().timestamp())
        signature = hmac.digest(hook.key, f"{id}.{at}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "webhook-id": id,
            "webhook-timestamp": str(at),
            "webhook-signature": f"v1,{b64encode(signature).decode()}",
        }
        try:
            await post(self._http, str(hook.url.get_secret_value()), headers, body)
        except StepsignError as error:
            if job.attempts < MAX_ATTEMPTS:
                raise
            log.error("gave up the webhook for %s: %s", name, error, extra={"case": job.case_id})
