"""People, agents and their tokens. A token is stored only as its hash."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from secrets import token_urlsafe
from typing import Any, Literal, get_args
from uuid import uuid4

from sqlalchemy import Connection, Row, bindparam, func, or_, select

from stepsign.core.actors import Actor, Caller, Kind, shared_roles
from stepsign.core.hashing import Json
from stepsign.store.backends.prepared import Statement
from stepsign.store.identity import deputies, ledger, oauth
from stepsign.store.identity.ledger import COMMAND_LINE
from stepsign.store.identity.oauth import hashed
from stepsign.store.tables.system import callers, dids, tokens

TokenKind = Literal["bearer", "link", "mailed", "session"]

_ROLES = ("roles", "group_roles", "group_roles_until")
_person = callers.alias("person")
_select = select(
    *(callers.c[c] for c in ("name", "kind", "acts_for", "display_name", "language", *_ROLES)),
    *(_person.c[c].label(f"person_{c}") for c in _ROLES),
).outerjoin(_person, _person.c.name == callers.c.acts_for)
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
_all_active = Statement(_active)


@dataclass(frozen=True)
class Account:
    """A row of `callers`. Its `id` and `name` never change."""

    id: str
    name: str
    kind: Kind
    acts_for: str | None
    roles: str
    display_name: str | None
    email: str | None
    language: str | None
    issuer: str | None
    subject: str | None
    group_roles: str | None
    group_roles_until: datetime | None


def add(connection: Connection, caller: Caller, now: datetime, by: str = COMMAND_LINE) -> None:
    row: Json = vars(caller.actor) | {"id": str(uuid4()), "roles": stored(caller.roles)}
    connection.execute(callers.insert(), row | {"created_at": now})
    ledger.append(connection, "added", row.pop("name"), by, row, now)


def change(connection: Connection, name: str, values: Json, by: str, now: datetime | None) -> Json:
    """Sets columns of an account. Gives those that differed."""
    [before] = find(connection, name=name)
    if new := {key: value for key, value in values.items() if getattr(before, key) != value}:
        connection.execute(callers.update().where(callers.c.name == name), new)
        ledger.append(connection, "changed", name, by, new, now)
    return new


def find(connection: Connection, **columns: str) -> list[Account]:
    """Revoked ones too."""
    query = select(*(callers.c[name] for name in Account.__dataclass_fields__))
    found = connection.execute(query.filter_by(**columns).order_by(callers.c.name))
    return [Account(*row) for row in found]


def display_names(db: Connection) -> dict[str, str]:
    query = select(callers.c.name, callers.c.display_name).where(callers.c.display_name.isnot(None))
    return {row.name: row.display_name for row in db.execute(query)}


def everyone(connection: Connection) -> list[Caller]:
    return [_caller(row) for row in connection.execute(_select.order_by(callers.c.name))]


def active(connection: Connection) -> list[Caller]:
    """Those whose access has not been revoked."""
    return [_caller(row) for row in _all_active.read(connection, {})]


def issue(
    connection: Connection,
    name: str,
    kind: TokenKind,
    now: datetime,
    expires_at: datetime | None = None,
    by: str = COMMAND_LINE,
) -> str:
    # The prefix keeps a token from starting with a dash, and lets a secret scanner find it.
    token = f"ss_{token_urlsafe(32)}"
    row = {"sha256": hashed(token), "kind": kind, "expires_at": expires_at}
    connection.execute(tokens.insert(), {**row, "caller": name, "created_at": now})
    ledger.append(connection, "token_issued", name, by, row, now)
    return token


def by_token(connection: Connection, token: str, kind: TokenKind, now: datetime) -> Caller | None:
    return _by_hash(connection, hashed(token), [kind], now)


def as_now(connection: Connection, caller: Caller, now: datetime) -> Caller | None:
    """With today's roles, or None if its token or its access has ended since it was let in."""
    if caller.token:
        return _by_hash(connection, caller.token, get_args(TokenKind), now)
    found = by_name(connection, caller.actor.name, now)
    return found and as_deputy(connection, found, now)


def as_deputy(connection: Connection, caller: Caller, now: datetime) -> Caller:
    if caller.actor.kind != "person":
        return caller
    return replace(caller, deputy_for=deputies.stood_in_for(connection, caller.actor.name, now))


def by_name(connection: Connection, name: str, now: datetime | None = None) -> Caller | None:
    """None if it is revoked."""
    row = connection.execute(_active.where(callers.c.name == name)).first()
    return _caller(row, now) if row else None


def by_did(connection: Connection, did: str, now: datetime) -> Caller | None:
    row = connection.execute(_by_did, {"did": did}).first()
    return _caller(row, now) if row else None


def withdraw(connection: Connection, token: str, now: datetime | None = None) -> None:
    which = {"sha256": hashed(token)}
    if name := connection.scalar(tokens.delete().filter_by(**which).returning(tokens.c.caller)):
        ledger.append(connection, "token_withdrawn", name, name, which, now)


def withdraw_all(
    connection: Connection, name: str, by: str = COMMAND_LINE, now: datetime | None = None
) -> None:
    connection.execute(tokens.delete().where(tokens.c.caller == name))
    connection.execute(dids.update().where(dids.c.caller == name), {"active": False})
    ledger.append(connection, "access_ended", name, by, {}, now)
    for assistant in oauth.remove_of(connection, name):  # whoever had the token may have let it in
        withdraw_all(connection, assistant, by, now)


def withdraw_kind(db: Connection, name: str, kind: TokenKind, by: str, now: datetime) -> None:
    gone = tokens.delete().filter_by(caller=name, kind=kind).returning(tokens.c.sha256)
    for sha256 in db.scalars(gone).all():
        ledger.append(db, "token_withdrawn", name, by, {"sha256": sha256}, now)


def count_unexpired(db: Connection, name: str, kind: TokenKind, now: datetime) -> int:
    query = select(func.count()).select_from(tokens).filter_by(caller=name, kind=kind)
    return db.execute(query.where(tokens.c.expires_at > now)).scalar_one()


def token_ends(db: Connection) -> dict[str, datetime | None]:
    """When each one's bearer token expires. One that was never valid is left out."""
    rows = db.execute(select(tokens).filter_by(kind="bearer"))
    return {row.caller: row.expires_at for row in rows if row.expires_at != row.created_at}


def withdraw_expired(connection: Connection, now: datetime) -> None:
    """A bearer token stays, since an account without one counts as revoked."""
    connection.execute(tokens.delete().where(tokens.c.expires_at <= now, tokens.c.kind != "bearer"))


def _by_hash(
    connection: Connection, sha256: str, kinds: Collection[str], now: datetime
) -> Caller | None:
    rows = _by_token.read(connection, {"sha256": sha256, "now": now})
    if not rows or rows[0].token_kind not in kinds:
        return None
    return as_deputy(connection, replace(_caller(rows[0], now), token=sha256), now)


def stored(roles: frozenset[str]) -> str:
    return " ".join(sorted(roles))


def _caller(row: Row[*tuple[Any, ...]], now: datetime | None = None) -> Caller:
    """With `now`, as one who acts: roles from groups count only while the last login vouches.

    Without it they stay, so that one who is away keeps their signatures and still gets mail.
    """

    def held(own: str, of_groups: str | None, until: datetime | None) -> frozenset[str]:
        lapsed = now and (until is None or until <= now)
        return frozenset(own.split() + ([] if lapsed or not of_groups else of_groups.split()))

    roles = held(row.roles, row.group_roles, row.group_roles_until)
    if row.acts_for:
        person = held(row.person_roles, row.person_group_roles, row.person_group_roles_until)
        roles = shared_roles(roles, person)
    actor = Actor(row.name, row.kind, row.acts_for)
    return Caller(actor, roles, display_name=row.display_name, language=row.language)
