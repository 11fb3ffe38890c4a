"""What an admin does to accounts on the pages. Each act checks the admin in its own transaction."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from sqlalchemy import Connection

from stepsign.auth import accounts, profiles
from stepsign.core import permissions
from stepsign.core.actors import ANONYMOUS, ROLE, Caller, Kind, name_key, same_name
from stepsign.core.errors import NotFound, Unauthenticated, refusal
from stepsign.core.hashing import Json
from stepsign.i18n.text import Text
from stepsign.store.backends.dialect import lock
from stepsign.store.database import Store
from stepsign.store.identity import accounts as stored
from stepsign.store.identity import dids, ledger
from stepsign.store.identity.accounts import Account

T = TypeVar("T")

MAX_HISTORY = 50


@dataclass(frozen=True)
class Entry:
    account: Account
    active: bool
    has_token: bool
    expires_at: datetime | None
    did: str | None


@dataclass(frozen=True)
class Admin:
    _store: Store
    _clock: Callable[[], datetime]

    async def everyone(self, caller: Caller) -> list[Entry]:
        permissions.require(permissions.why_cannot_manage_accounts(caller))

        def read(db: Connection) -> list[Entry]:
            active = {each.actor.name for each in stored.active(db)}
            ends, did = stored.token_ends(db), dids.by_name(db)
            return [
                Entry(each, name in active, name in ends, ends.get(name), did.get(name))
                for each in stored.find(db)
                for name in [each.name]
            ]

        return await self._store.read(read)

    async def history(self, caller: Caller, name: str) -> list[Json]:
        permissions.require(permissions.why_cannot_manage_accounts(caller))
        return await self._store.read(lambda db: ledger.latest(db, name, MAX_HISTORY))

    async def add(
        self, caller: Caller, kind: Kind, name: str, roles: str, acts_for: str, days: str
    ) -> tuple[str, str]:
        """Gives the account's id and token."""

        def write(db: Connection, by: str, now: datetime) -> tuple[str, str]:
            if not accounts.NAME.fullmatch(tidy := accounts.tidy(name)):
                fix = Text("A name is 1 to 64 letters, digits, spaces or . @ ' + - _ characters.")
                raise refusal("name", "invalid", fix)
            if name_key(tidy) in {ANONYMOUS, *(name_key(each.name) for each in stored.find(db))}:
                fix = Text("The name {name} is taken. Choose another.", name=tidy)
                raise refusal("name", "invalid", fix)
            person = _active_person(db, acts_for) if kind == "agent" and acts_for.strip() else None
            token = accounts.add_caller(
                db, tidy, kind, _roles(roles), now, person, by=by, expires_at=_end(days, now)
            )
            return stored.find(db, name=tidy)[0].id, token

        return await self._write(caller, write)

    async def edit(self, caller: Caller, id: str, typed: dict[str, str]) -> None:
        await self._write(
            caller, lambda db, by, now: profiles.edit(db, _person(db, id), typed, by, now)
        )

    async def link(self, caller: Caller, id: str, issuer: str, subject: str) -> None:
        await self._write(
            caller, lambda db, by, now: accounts.link(db, _person(db, id), issuer, subject, by, now)
        )

    async def set_roles(self, caller: Caller, id: str, roles: str) -> None:
        def write(db: Connection, by: str, now: datetime) -> None:
            account = _other(db, id, by)
            accounts.set_roles(db, account.name, account.kind, _roles(roles), now, by=by)

        await self._write(caller, write)

    async def rotate(self, caller: Caller, id: str, days: str) -> str:
        def write(db: Connection, by: str, now: datetime) -> str:
            account, end = _other(db, id, by), _end(days, now)
            if account.acts_for:
                _active_person(db, account.acts_for)
            return accounts.rotate(db, account.name, account.kind, now, by=by, expires_at=end)

        return await self._write(caller, write)

    async def login_link(self, caller: Caller, id: str, url: str) -> str:
        def write(db: Connection, by: str, now: datetime) -> str:
            name = _active_person(db, _other(db, id, by).name)
            return accounts.login_link(db, name, url, now, by=by)

        return await self._write(caller, write)

    async def revoke(self, caller: Caller, id: str) -> None:
        def write(db: Connection, by: str, now: datetime) -> None:
            account = _other(db, id, by)
            accounts.revoke(db, account.name, account.kind, now, by=by)

        await self._write(caller, write)

    async def _write(self, caller: Caller, work: Callable[[Connection, str, datetime], T]) -> T:
        def write(db: Connection) -> T:
            lock(db, "callers")
            if not (admin := stored.as_now(db, caller, now := self._clock())):
                raise Unauthenticated
            permissions.require(permissions.why_cannot_manage_accounts(admin))
            return work(db, admin.actor.name, now)

        return await self._store.write(write)


def _person(db: Connection, id: str) -> str:
    if not (found := stored.find(db, id=id, kind="person")):
        raise NotFound
    return found[0].name


def _other(db: Connection, id: str, admin: str) -> Account:
    """So that no one locks the last admin out, or makes a group's role their own."""
    if not (found := stored.find(db, id=id)):
        raise NotFound
    if found[0].name == admin:
        raise refusal("", "invalid", Text("Another admin must change your own access."))
    return found[0]


def _active_person(db: Connection, typed: str) -> str:
    for actor in (each.actor for each in stored.active(db)):
        if actor.kind == "person" and same_name(actor.name, typed):
            return actor.name
    raise refusal(
        "acts_for", "invalid", Text("There is no active person named {name}.", name=typed)
    )


def _roles(typed: str) -> list[str]:
    roles = name_key(typed).replace(",", " ").replace("、", " ").split()
    if wrong := next((role for role in roles if not ROLE.fullmatch(role)), None):
        fix = Text("Write the role {role} like manager or procurement:manager.", role=wrong)
        raise refusal("roles", "invalid", fix)
    return roles


def _end(days: str, now: datetime) -> datetime | None:
    if not (days := days.strip()):
        return None
    if not (days.isdecimal() and len(days) < 9 and 1 <= int(days) <= accounts.MAX_TOKEN_DAYS):
        fix = Text("Give 1 to {count} days, or leave it empty.", count=accounts.MAX_TOKEN_DAYS)
        raise refusal("days", "invalid", fix)
    return now + timedelta(days=int(days))
