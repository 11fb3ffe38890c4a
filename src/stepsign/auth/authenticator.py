"""From a token, a session or a DID to the caller."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection

from stepsign.auth.accounts import log_in
from stepsign.auth.admin import Admin
from stepsign.auth.company.logins import CompanyLogin
from stepsign.auth.did.resolver import Resolver
from stepsign.auth.mailed_links import MailedLinks
from stepsign.core.actors import Caller
from stepsign.settings.model import Settings
from stepsign.store.backends.dialect import lock
from stepsign.store.database import Store
from stepsign.store.identity import accounts, dids, ledger
from stepsign.store.identity.accounts import Account, TokenKind

__all__ = ["Account", "Authenticator", "TokenKind"]


@dataclass
class Authenticator:
    _store: Store
    settings: Settings
    clock: Callable[[], datetime]
    resolver: Resolver
    anonymous: Caller
    company: CompanyLogin
    _display_names: tuple[int, dict[str, str]] = field(default=(0, {}), init=False)

    @property
    def admin(self) -> Admin:
        return Admin(self._store, self.clock)

    @property
    def mailed(self) -> MailedLinks:
        return MailedLinks(self._store, self.settings, self.clock)

    async def identify(self, token: str, kind: TokenKind = "bearer") -> Caller | None:
        return await self._store.look_up(
            lambda db: accounts.by_token(db, token, kind, self.clock())
        )

    async def identify_did(self, did: str) -> Caller | None:
        return await self._store.read(lambda db: accounts.by_did(db, did, self.clock()))

    async def spend_nonce(self, did: str, nonce: str, keep_until: datetime) -> bool:
        return await self._store.write(lambda db: dids.spend(db, did, nonce, keep_until))

    async def log_in(self, token: str, kind: TokenKind) -> str | None:
        return await self._store.write(lambda db: log_in(db, token, kind, self.clock()))

    async def log_out(self, session: str) -> None:
        def write(db: Connection) -> None:
            lock(db, "callers")
            accounts.withdraw(db, session, self.clock())

        await self._store.write(write)

    async def account(self, name: str) -> Account | None:
        return next(iter(await self._store.read(lambda db: accounts.find(db, name=name))), None)

    async def display_names(self) -> dict[str, str]:
        """Every page asks, so they are read again only once an account has changed."""
        last = await self._store.look_up(lambda db: ledger.last_of_kind(db, "changed"))
        if last != self._display_names[0]:
            self._display_names = last, await self._store.read(accounts.display_names)
        return self._display_names[1]

    async def set_language(self, name: str, language: str) -> None:
        def write(db: Connection) -> None:
            lock(db, "callers")
            accounts.change(db, name, {"language": language}, name, self.clock())

        await self._store.write(write)
