"""Limits on a connection before the app sees a request on it. uvicorn has none."""

import asyncio
import logging
import sys
from contextlib import suppress

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

log = logging.getLogger(__name__)

HEAD_SECONDS = 10
MAX_HEAD = 128 * 1024
OPEN_FILES = 65_536
FEW_OPEN_FILES = 4_096


class LimitedProtocol(HttpToolsProtocol):
    """Closes a connection that brings no whole head in time, from its start or its last response.

    That also ends a body that goes on after its request was refused.
    """

    _timer: asyncio.TimerHandle | None = None
    _head_size: int | None = None  # while one is arriving

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._head_size is not None:
            self._head_size += len(data)
        super().data_received(data)
        if (self._head_size or 0) > MAX_HEAD and not self.transport.is_closing():
            self.send_400_response(f"The URL and headers are over {MAX_HEAD // 1024} KB.")

    def on_message_begin(self) -> None:
        self._head_size = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_size = None
        self._stop_timer()
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline and not self.transport.is_closing():
            self._start_timer()
        super().on_response_complete()

    def _start_timer(self) -> None:
        self._stop_timer()
        self._timer = self.loop.call_later(HEAD_SECONDS, self.transport.close)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()


def raise_open_files() -> None:
    """Each connection is an open file, and the usual 1,024 are fewer than one caller may hold."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
                soft = wanted
        if 0 <= soft < FEW_OPEN_FILES:
            log.warning("Only %d files may be open at once. Raise `ulimit -n`.", soft)
