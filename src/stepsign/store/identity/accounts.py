"""People, agents and their tokens. A token is stored only as its hash."""

import hashlib
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from secrets import token_urlsafe
from typing import Any, Literal, get_args

from sqlalchemy import Connection, Row, bindparam, or_, select

from stepsign.core.actors import Actor, Caller, shared_roles
from stepsign.store.backends.prepared import Statement
from stepsign.store.identity import deputies
from stepsign.store.tables.system import callers, dids, tokens

TokenKind = Literal["bearer", "link", "session"]

_person = callers.alias("person")
_select = select(callers, _person.c.roles.label("person_roles")).outerjoin(
    _person, _person.c.name == callers.c.acts_for
)
_by_token = Statement(
    _select.add_columns(tokens.c.kind.label("token_kind"))
    .join(tokens, tokens.c.caller == callers.c.name)
    .where(
        tokens.c.sha256 == bindparam("sha256"),
        or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > bindparam("now")),
    )
)
_by_did = _select.join(dids, dids.c.caller == callers.c.name).where(
    dids.c.did == bindparam("did"), dids.c.active
)
_holders = select(tokens.c.caller).where(tokens.c.kind == "bearer")
_signing = select(dids.c.caller).where(dids.c.active)
_active = _select.where(callers.c.name.in_(_holders.union(_signing))).order_by(callers.c.name)


def add(connection: Connection, caller: Caller, now: datetime) -> None:
    row = vars(caller.actor) | {"roles": _stored(caller.roles), "created_at": now}
    connection.execute(callers.insert(), row)


def set_roles(connection: Connection, name: str, roles: frozenset[str]) -> None:
    connection.execute(callers.update().where(callers.c.name == name), {"roles": _stored(roles)})


def everyone(connection: Connection) -> list[Caller]:
    return [_caller(row) for row in connection.execute(_select.order_by(callers.c.name))]


def active(connection: Connection) -> list[Caller]:
    """Those whose access has not been revoked."""
    return [_caller(row) for row in connection.execute(_active)]


def issue(
    connection: Connection,
    name: str,
    kind: TokenKind,
    now: datetime,
    expires_at: datetime | None = None,
) -> str:
    # The prefix keeps a token from starting with a dash, and lets a secret scanner find it.
    token = f"ss_{token_urlsafe(32)}"
    row = {"sha256": _hashed(token), "caller": name, "kind": kind}
    connection.execute(tokens.insert(), {**row, "created_at": now, "expires_at": expires_at})
    return token


def by_token(connection: Connection, token: str, kind: TokenKind, now: datetime) -> Caller | None:
    return _by_hash(connection, _hashed(token), [kind], now)


def as_now(connection: Connection, caller: Caller, now: datetime) -> Caller | None:
    """With today's roles, or None if its token or its access has ended since it was let in."""
    if caller.token:
        return _by_hash(connection, caller.token, get_args(TokenKind), now)
    found = by_name(connection, caller.actor.name)
    return found and as_deputy(connection, found, now)


def as_deputy(connection: Connection, caller: Caller, now: datetime) -> Caller:
    if caller.actor.kind != "person":
        return caller
    return replace(caller, deputy_for=deputies.stood_in_for(connection, caller.actor.name, now))


def by_name(connection: Connection, name: str) -> Caller | None:
    """None if it is revoked."""
    row = connection.execute(_active.where(callers.c.name == name)).first()
    return _caller(row) if row else None


def by_did(connection: Connection, did: str) -> Caller | None:
    row = connection.execute(_by_did, {"did": did}).first()
    return _caller(row) if row else None


def withdraw(connection: Connection, token: str) -> None:
    connection.execute(tokens.delete().where(tokens.c.sha256 == _hashed(token)))


def withdraw_all(connection: Connection, name: str) -> None:
    connection.execute(tokens.delete().where(tokens.c.caller == name))
    connection.execute(dids.update().where(dids.c.caller == name), {"active": False})


def withdraw_expired(connection: Connection, now: datetime) -> None:
    connection.execute(tokens.delete().where(tokens.c.expires_at <= now))


def _by_hash(
    connection: Connection, sha256: str, kinds: Collection[str], now: datetime
) -> Caller | None:
    rows = _by_token.read(connection, {"sha256": sha256, "now": now})
    if not rows or rows[0].token_kind not in kinds:
        return None
    return as_deputy(connection, replace(_caller(rows[0]), token=sha256), now)


def _stored(roles: frozenset[str]) -> str:
    return " ".join(sorted(roles))


def _hashed(token: str) -> str:
    # A token is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()


def _caller(row: Row[*tuple[Any, ...]]) -> Caller:
    roles = frozenset(row.roles.split())
    if row.acts_for:
        roles = shared_roles(roles, frozenset(row.person_roles.split()))
    return Caller(Actor(row.name, row.kind, row.acts_for), roles)
