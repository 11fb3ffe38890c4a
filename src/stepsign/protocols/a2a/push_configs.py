"""Push notification configs. Each belongs to the caller who set it, on a case that they see."""

import re
from dataclasses import replace

from a2a.types import a2a_pb2 as pb
from sqlalchemy import Connection

from stepsign.core.case.state import CaseState
from stepsign.core.hashing import fingerprint
from stepsign.engine.engine import Engine
from stepsign.engine.messages import BadRequest
from stepsign.outbound.errors import FetchError
from stepsign.protocols.a2a.push_sender import notification
from stepsign.store import cases, outbox, webhooks
from stepsign.store.webhooks import Webhook

MAX_CONFIGS = 10  # of one caller on one task

_ID = re.compile(r"[^\x00-\x1f/]{0,256}")
_SCHEME = re.compile(r"[\w.+-]{0,64}", re.ASCII)
_SECRET = re.compile(r"[ -~]{0,8000}")


async def read_config(
    engine: Engine, config: pb.TaskPushNotificationConfig, caller: str, version: str, base_url: str
) -> Webhook:
    """With no id it is named after its URL, so that a resent config is still one."""
    url, token = config.url.strip(), config.token.strip()
    scheme = config.authentication.scheme.strip()
    credentials = config.authentication.credentials.strip()
    if not _ID.fullmatch(config.id):
        raise BadRequest("id: give at most 256 characters with no slash, or leave it out.")
    if not _SCHEME.fullmatch(scheme) or (credentials and not scheme):
        raise BadRequest("authentication.scheme: give one word, such as Bearer.")
    for name, secret in (("token", token), ("authentication.credentials", credentials)):
        if not _SECRET.fullmatch(secret):
            raise BadRequest(f"{name}: give one line of at most 8,000 ASCII characters.")
    try:
        await engine.http.check(url)
    except FetchError as error:
        # A host that does not resolve now may do so later, and each delivery checks again.
        if error.reason not in ("unreachable", "timeout"):
            raise BadRequest(f"url: {error}") from None
    name = config.id or fingerprint(url)[:32]
    return Webhook(config.task_id, caller, name, url, token, scheme, credentials, version, base_url)


def as_config(hook: Webhook) -> pb.TaskPushNotificationConfig:
    config = pb.TaskPushNotificationConfig(
        task_id=hook.case_id, id=hook.id, url=hook.url, token=hook.token
    )
    if hook.scheme:
        config.authentication.scheme = hook.scheme
        config.authentication.credentials = hook.credentials
    return config


async def keep(engine: Engine, hook: Webhook, seen: CaseState, *, catch_up: bool = False) -> None:
    """With `catch_up`, a new webhook is told of the case as seen, and as it is if it has moved."""
    hook = replace(hook, case_id=seen.id)

    def write(connection: Connection) -> None:
        case, _ = cases.take(connection, seen)
        others = webhooks.of_caller(connection, case.id, hook.caller)
        is_new = hook.id not in others
        if is_new and len(others) >= MAX_CONFIGS:
            raise BadRequest(
                f"You have {MAX_CONFIGS} push notification configs on this task. Delete one."
            )
        webhooks.put(connection, hook)
        if catch_up and is_new:
            missed = [seen] if case.position == seen.position else [seen, case]
            jobs = [notification(hook, each, engine.clock()) for each in missed]
            outbox.add(connection, case.process, jobs)

    await engine.database.write(write)
    engine.worker.wake()


async def owned(engine: Engine, case_id: str, caller: str) -> dict[str, Webhook]:
    return await engine.database.read(lambda db: webhooks.of_caller(db, case_id, caller))


async def drop(engine: Engine, case_id: str, caller: str, id: str) -> None:
    await engine.database.write(lambda db: webhooks.remove(db, case_id, caller, id))
