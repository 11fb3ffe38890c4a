"""Clients and grants, for the routes and pages."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module

from stepsign.auth.oauth import grants
from stepsign.auth.oauth.grants import Tokens
from stepsign.core.actors import Caller
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.store.database import Store
from stepsign.store.identity import accounts, oauth
from stepsign.store.identity.oauth import Grant, Terms


async def load_sdk() -> None:
    """Await it before importing `provider`, which would hold up every other request."""
    await asyncio.to_thread(import_module, "stepsign.auth.oauth.provider")


@dataclass
class Assistants:
    _store: Store
    _clock: Callable[[], datetime]
    http: SafeHttpClient

    async def register(self, id: str, document: str, secret: str | None) -> None:
        await self._store.write(
            lambda db: oauth.put_client(db, id, document, secret, self._clock())
        )

    async def client(self, id: str) -> tuple[str, str | None] | None:
        return await self._store.read(lambda db: oauth.client(db, id))

    async def consent(self, person: Caller, client_id: str, terms: Terms) -> str:
        return await self._store.write(
            lambda db: grants.consent(db, person, client_id, terms, self._clock())
        )

    async def by_code(self, code: str) -> Grant | None:
        return await self._store.read(lambda db: grants.by_code(db, code, self._clock()))

    async def by_refresh_token(self, token: str) -> Grant | None:
        return await self._store.read(lambda db: grants.by_refresh_token(db, token, self._clock()))

    async def by_access_token(self, token: str) -> Grant | None:
        return await self._store.read(lambda db: grants.by_access_token(db, token, self._clock()))

    async def redeem(self, code: str) -> Tokens | None:
        return await self._store.write(lambda db: grants.redeem(db, code, self._clock()))

    async def refresh(self, token: str) -> Tokens | None:
        return await self._store.write(lambda db: grants.refresh(db, token, self._clock()))

    async def revoke(self, agent: str, by: str) -> None:
        await self._store.write(lambda db: grants.revoke(db, agent, by, self._clock()))

    async def of(self, person: str) -> list[tuple[Grant, Caller]]:
        """Each with its agent, who has the roles that it can use today."""
        now = self._clock()
        return await self._store.read(
            lambda db: [
                (grant, agent)
                for grant in oauth.find(db, now, person=person)
                if grant.agent and (agent := accounts.by_name(db, grant.agent, now))
            ]
        )
