"""Callers' webhooks. Their secrets are kept as given, since they must be sent again."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, select

from stepsign.store.backends.prepared import Statement
from stepsign.store.tables.system import webhooks

_this_case = select(webhooks).where(webhooks.c.case_id == bindparam("case"))
_of_case = Statement(_this_case)
_of_caller = _this_case.where(webhooks.c.caller == bindparam("caller"))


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


def of_case(connection: Connection, case_id: str) -> list[Webhook]:
    return [Webhook(**row._asdict()) for row in _of_case.read(connection, {"case": case_id})]


def of_caller(connection: Connection, case_id: str, caller: str) -> dict[str, Webhook]:
    """By id, in its order."""
    rows = connection.execute(_of_caller, {"case": case_id, "caller": caller}).mappings()
    return {row["id"]: Webhook(**row) for row in sorted(rows, key=lambda row: row["id"])}


def put(connection: Connection, hook: Webhook) -> None:
    remove(connection, hook.case_id, hook.caller, hook.id)
    connection.execute(webhooks.insert(), vars(hook))


def remove(connection: Connection, case_id: str, caller: str, id: str) -> None:
    connection.execute(webhooks.delete().filter_by(case_id=case_id, caller=caller, id=id))
