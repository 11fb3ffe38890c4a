"""Callers' webhooks. Their secrets must be sent again, so they are encrypted and not hashed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, bindparam, select

from stepsign.settings.cipher import Cipher
from stepsign.store.backends.prepared import Statement
from stepsign.store.tables.system import webhooks

_of_case = Statement(select(webhooks).where(webhooks.c.case_id == bindparam("case")))


@dataclass(frozen=True)
class Webhook:
    case_id: str
    caller: str
    id: str
    url: str = field(repr=False)
    token: str = field(repr=False)
    scheme: str
    credentials: str = field(repr=False)
    version: str
    base_url: str

    def with_secrets(self, turn: Callable[[str], str]) -> "Webhook":
        """`turn` seals or opens each."""
        url, token, credentials = map(turn, (self.url, self.token, self.credentials))
        return replace(self, url=url, token=token, credentials=credentials)


def of_case(connection: Connection, case_id: str) -> list[Webhook]:
    return [Webhook(**row._asdict()) for row in _of_case.read(connection, {"case": case_id})]


def of_caller(connection: Connection, case_id: str, caller: str) -> dict[str, Webhook]:
    """By id, in its order."""
    found = sorted(of_case(connection, case_id), key=lambda webhook: webhook.id)
    return {webhook.id: webhook for webhook in found if webhook.caller == caller}


def put(connection: Connection, webhook: Webhook) -> None:
    remove(connection, webhook.case_id, webhook.caller, webhook.id)
    connection.execute(webhooks.insert(), vars(webhook))


def reseal(connection: Connection, cipher: Cipher) -> None:
    for row in connection.execute(select(webhooks)).all():
        put(
            connection, Webhook(**row._asdict()).with_secrets(cipher.open).with_secrets(cipher.seal)
        )


def remove(connection: Connection, case_id: str, caller: str, id: str) -> None:
    connection.execute(webhooks.delete().filter_by(case_id=case_id, caller=caller, id=id))
