"""The company login that this server has, if any."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection
from starlette.requests import HTTPConnection

from stepsign.auth.accounts import SESSION_LIFETIME
from stepsign.auth.company import identity
from stepsign.auth.company.identity import HOST, Authenticate, Identity, NotLetIn
from stepsign.auth.company.openid import Answer, Provider
from stepsign.core.actors import Caller
from stepsign.i18n.text import Text
from stepsign.store.database import Store
from stepsign.store.identity import accounts


@dataclass(frozen=True)
class CompanyLogin:
    _store: Store
    _clock: Callable[[], datetime]
    provider: Provider | None
    _authenticate: Authenticate | None

    @property
    def issuer(self) -> str | None:
        if self.provider:
            return self.provider.settings.issuer
        return HOST if self._authenticate else None

    async def of_host(self, request: HTTPConnection) -> Identity | None:
        """Who is logged in to the host application."""
        found = self._authenticate(request) if self._authenticate else None
        who = await found if inspect.isawaitable(found) else found
        if not isinstance(who, Identity | None):
            raise TypeError("authenticate must return a stepsign.Identity or None.")
        return who

    async def confirmed(self, request: HTTPConnection, holder: Caller) -> Caller | None:
        """A session's holder, with the roles that the host has now. None if they left the host."""
        if not self._authenticate:
            return holder
        name = holder.actor.name
        linked = await self._store.look_up(lambda db: accounts.find(db, name=name, issuer=HOST))
        if not linked:
            return holder
        who, account, now = await self.of_host(request), linked[0], self._clock()
        if who is None or who.subject != account.subject:
            return None
        in_force = now < (account.group_roles_until or now)
        if in_force and identity.roles_of(who) == account.group_roles:
            return holder

        def write(db: Connection) -> Caller | None:
            identity.update(db, HOST, who, now + SESSION_LIFETIME, now)
            return accounts.as_now(db, holder, now)

        return await self._store.write(write)

    async def log_in_from_host(self, who: Identity) -> str:
        return await self._store.write(
            lambda db: identity.log_in(db, HOST, who, SESSION_LIFETIME, self._clock())
        )

    async def log_in(self, answer: Answer) -> str:
        assert self.provider
        settings, who, now = self.provider.settings, answer.who, self._clock()
        if settings.require_group and not answer.in_a_group:
            await self._store.write(lambda db: identity.update(db, settings.issuer, who, now, now))
            raise NotLetIn(Text("You are in no group that may use this server. Ask an admin."))
        lasts = timedelta(hours=settings.hours)
        return await self._store.write(
            lambda db: identity.log_in(db, settings.issuer, who, lasts, now)
        )
