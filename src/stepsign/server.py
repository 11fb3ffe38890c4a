"""Running the app under uvicorn."""

import logging
import socket
from collections.abc import Sequence

import uvicorn

from stepsign.app import App
from stepsign.core.errors import StepsignError
from stepsign.core.process import Process
from stepsign.settings import Settings

SHUTDOWN_SECONDS = 10


def run(processes: Sequence[Process], settings: Settings) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # The SDK logs a traceback for each malformed request, and the client has been told.
    logging.getLogger("a2a").setLevel(logging.CRITICAL)
    app = App(processes, settings)
    with _listen(settings) as listener:
        settings.port = listener.getsockname()[1]
        app.open()
        names = ", ".join(process.name for process in processes)
        print(f"Serving {names} at {settings.url}", flush=True)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, timeout_graceful_shutdown=SHUTDOWN_SECONDS
        )
        uvicorn.Server(config).run([listener])


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise StepsignError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from None
