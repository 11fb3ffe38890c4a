"""The servers that a demo runs inside its own process, on loopback."""

import re
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email import message_from_bytes, policy
from email.message import EmailMessage
from queue import Empty, Queue
from types import SimpleNamespace
from typing import Any

import uvicorn
from starlette.responses import HTMLResponse
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from stepsign.core.errors import StepsignError
from stepsign.demo.subprocesses import LOOPBACK, START_SECONDS
from stepsign.extras import require


@contextmanager
def serving(app: ASGIApp, listener: socket.socket) -> Iterator[str]:
    """Gives its address."""
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def vendor_site(pages: Mapping[str, str]) -> Iterator[str]:
    """Serves the invented pages, and gives their address."""
    app = Router([Route(path, HTMLResponse(page)) for path, page in pages.items()])
    with socket.create_server((LOOPBACK, 0)) as listener, serving(app, listener) as url:
        yield url


@contextmanager
def mail_server() -> Iterator[tuple[dict[str, object], Queue[EmailMessage]]]:
    """Gives the setting `smtp` for it, and what it is sent."""
    mails: Queue[EmailMessage] = Queue()

    async def keep(server: object, session: object, envelope: Any) -> str:
        mails.put(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    server = require("aiosmtpd.controller", "demo").Controller(
        SimpleNamespace(handle_DATA=keep), LOOPBACK, port, server_hostname="demo", ready_timeout=60
    )
    server.start()
    try:
        yield {"host": LOOPBACK, "port": port, "sender": "purchasing@mill.example"}, mails
    finally:
        server.stop()


def next_mail(mails: Queue[EmailMessage]) -> tuple[EmailMessage, str]:
    """Waits for it. Gives its link too."""
    try:
        mail = mails.get(timeout=START_SECONDS)
    except Empty:
        raise StepsignError("The demo's letter was not mailed.") from None
    body = mail.get_body()
    assert body
    return mail, re.findall(r"http://\S+", body.get_content())[0]
