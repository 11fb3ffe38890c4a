"""Webhooks in A2A's terms: push notification configs, and the requests that they get."""

import json
import re

from a2a.compat.v0_3.conversions import to_compat_task
from a2a.types import a2a_pb2 as pb
from google.protobuf.json_format import MessageToDict

from stepsign.core.errors import BadRequest
from stepsign.core.hashing import fingerprint
from stepsign.engine.engine import Engine
from stepsign.engine.messages import Outcome
from stepsign.engine.webhooks import Webhook
from stepsign.protocols.a2a import responses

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
    await engine.webhooks.check(url)
    name = config.id or fingerprint(url)[:32]
    return Webhook(config.task_id, caller, name, url, token, scheme, credentials, version, base_url)


def as_config(webhook: Webhook) -> pb.TaskPushNotificationConfig:
    config = pb.TaskPushNotificationConfig(
        task_id=webhook.case_id, id=webhook.id, url=webhook.url, token=webhook.token
    )
    if webhook.scheme:
        config.authentication.scheme = webhook.scheme
        config.authentication.credentials = webhook.credentials
    return config


def push_request(webhook: Webhook, outcome: Outcome) -> tuple[dict[str, str], bytes]:
    """The headers and body that tell a webhook of a task."""
    task = responses.as_got(outcome, webhook.base_url)
    if webhook.version == "0.3":
        headers = {"Content-Type": "application/json"}
        body = to_compat_task(task).model_dump(mode="json", by_alias=True, exclude_none=True)
    else:
        headers = {"Content-Type": "application/a2a+json"}
        body = MessageToDict(pb.StreamResponse(task=task))
    if webhook.token:
        headers["X-A2A-Notification-Token"] = webhook.token
    if webhook.credentials:
        headers["Authorization"] = f"{webhook.scheme} {webhook.credentials}"
    return headers, json.dumps(body, ensure_ascii=False).encode()
