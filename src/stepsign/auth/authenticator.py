"""From a token, a session or a DID to the caller."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from stepsign.auth.accounts import log_in
from stepsign.auth.did.resolver import Resolver
from stepsign.core.actors import Caller
from stepsign.settings.model import Settings
from stepsign.store.database import Store
from stepsign.store.identity import accounts, dids
from stepsign.store.identity.accounts import TokenKind

__all__ = ["Authenticator", "TokenKind"]


@dataclass
class Authenticator:
    _store: Store
    settings: Settings
    clock: Callable[[], datetime]
    resolver: Resolver
    anonymous: Caller

    async def identify(self, token: str, kind: TokenKind = "bearer") -> Caller | None:
        return await self._store.look_up(
            lambda db: accounts.by_token(db, token, kind, self.clock())
        )

    async def identify_did(self, did: str) -> Caller | None:
        return await self._store.read(lambda db: accounts.by_did(db, did))

    async def spend_nonce(self, did: str, nonce: str, keep_until: datetime) -> bool:
        return await self._store.write(lambda db: dids.spend(db, did, nonce, keep_until))

    async def log_in(self, token: str, kind: TokenKind) -> str | None:
        return await self._store.write(lambda db: log_in(db, token, kind, self.clock()))

    async def log_out(self, session: str) -> None:
        await self._store.write(lambda db: accounts.withdraw(db, session))
