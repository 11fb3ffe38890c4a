"""The keys of the DIDs that an admin let in. Only a DID with no usable document waits for one."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

from stepsign.auth.did import documents
from stepsign.auth.did.documents import PublicKey
from stepsign.auth.did.fetch import Withdrawn, fetch_document
from stepsign.auth.did.keys import BadDid, public_key_of
from stepsign.core.errors import Unavailable
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.store.database import Store
from stepsign.store.identity import dids

log = logging.getLogger(__name__)

TTL = timedelta(minutes=5)
LAST_GOOD = timedelta(hours=24)
RETRY = timedelta(seconds=30)  # between fetches for one DID, whatever came of the last
UPKEEP_SECONDS = 30
WARMERS = 8

_keys_in = lru_cache(maxsize=1024)(documents.keys_in)


class Resolver:
    """Documents are kept in the database, so they outlast a restart and serve every replica."""

    def __init__(
        self, database: Store, http: SafeHttpClient, clock: Callable[[], datetime]
    ) -> None:
        self._database = database
        self._http = http
        self._clock = clock
        self._fetches: dict[str, tuple[datetime, asyncio.Task[str | None]]] = {}

    async def key(self, did: str, key_id: str) -> PublicKey:
        if not documents.is_hosted(did):
            return public_key_of(did)
        found, fresh = await self._kept(did)
        if key_id not in found:  # it may be a new one
            # Shielded, as other calls wait for the same fetch.
            cause = await asyncio.shield(self._fetch(did))
            found, _ = await self._kept(did)
            if key_id not in found:
                raise BadDid(cause or f"The document of {did} lists no such key to authenticate.")
        elif not fresh:
            self._fetch(did)
        return found[key_id]

    async def serve(self) -> None:
        try:
            while True:
                with suppress(Unavailable):
                    await self.upkeep()
                await asyncio.sleep(UPKEEP_SECONDS)
        finally:
            for _, task in self._fetches.values():
                task.cancel()

    async def upkeep(self) -> None:
        """Drops old nonces, and fetches each document that is missing or past its TTL."""
        now = self._clock()
        if await self._database.read(lambda db: dids.has_old_nonces(db, now)):
            await self._database.write(lambda db: dids.drop_old_nonces(db, now))
        stale = await self._database.read(lambda db: dids.fetched_before(db, now - TTL))
        due = filter(documents.is_hosted, stale)

        async def warm() -> None:
            for did in due:
                await asyncio.shield(self._fetch(did))

        await asyncio.gather(*(warm() for _ in range(WARMERS)))

    async def _kept(self, did: str) -> tuple[dict[str, PublicKey], bool]:
        kept = await self._database.read(lambda db: dids.document(db, did))
        if kept is None or (age := self._clock() - kept[1]) > LAST_GOOD:
            return {}, False
        return _keys_in(did, kept[0]), age <= TTL

    def _fetch(self, did: str) -> asyncio.Task[str | None]:
        """The fetch that is under way or has just ended, else a new one. It gives why it failed."""
        now, last = self._clock(), self._fetches.get(did)
        if last is None or (last[1].done() and now - last[0] >= RETRY):
            last = self._fetches[did] = now, asyncio.create_task(self._refresh(did))
        return last[1]

    async def _refresh(self, did: str) -> str | None:
        try:
            try:
                document = await fetch_document(self._http, did)
            except Withdrawn:
                await self._database.write(lambda db: dids.keep(db, did, None, None))
                raise
            await self._database.write(lambda db: dids.keep(db, did, document, self._clock()))
        except (BadDid, Unavailable) as error:
            log.warning("%s", error)
            return str(error)
        return None
