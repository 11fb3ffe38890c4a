"""`/healthz`: whether this replica can do its work."""

import asyncio
import logging
import math
import secrets
import time

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from stepsign.core.errors import Unavailable
from stepsign.store.database import Store
from stepsign.store.tables import system

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 3
PAUSE_SECONDS = 1  # between trial writes, since anyone may ask for one
TRIAL_BYTES = 256 * 1024  # more than a step, or it would fit in the room that a failed one left
_TRIAL = "health trial "


class Health:
    """A read and an empty write show that the database is there. After a failure, a real write."""

    def __init__(self, database: Store) -> None:
        self._database = database
        self._failing = False
        self._tried = -math.inf
        database.on_failed_write = self._failed

    def _failed(self) -> None:
        if not self._failing:
            log.error("The database is unavailable. Callers are told to try again.")
        self._failing = True

    async def is_well(self) -> bool:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                await self._database.read(lambda db: db.exec_driver_sql("SELECT 1").all())
                await self._remove_trials()
                if self._failing and time.monotonic() - self._tried >= PAUSE_SECONDS:
                    self._tried = time.monotonic()
                    await self._try_writing()
                    self._failing = False
                    log.info("The database is available again.")
        except Unavailable:
            self._failed()
        except TimeoutError:
            return False
        return not self._failing

    async def endpoint(self, _: Request) -> Response:
        well = await self.is_well()
        status = {"status": "ok" if well else "unavailable"}
        return JSONResponse(status, 200 if well else 503, {"Cache-Control": "no-store"})

    async def _try_writing(self) -> None:
        table = system.secrets
        # Random, since PostgreSQL would compress anything else to nothing.
        row = {"name": _TRIAL + secrets.token_hex(8), "value": secrets.token_hex(TRIAL_BYTES // 2)}
        await self._database.write(lambda db: db.execute(table.insert(), row).close())
        await self._remove_trials()

    async def _remove_trials(self) -> None:
        """With none to remove this writes nothing, but still fails if it is locked or read-only."""
        table = system.secrets
        remove = table.delete().where(table.c.name.startswith(_TRIAL))
        await self._database.write(lambda db: db.execute(remove).close())
