"""Running the app under uvicorn."""

import gc
import logging
import signal
import socket
from collections.abc import Callable, Sequence
from functools import partial

import uvicorn

from stepsign.app import App
from stepsign.core.definition.process import Process
from stepsign.core.errors import StepsignError
from stepsign.http.connections import LimitedProtocol, raise_open_files
from stepsign.ops import logs
from stepsign.settings.model import Settings
from stepsign.workers import check_workers, run_workers

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 10
# A collection stops every thread. Young ones are kept short, and full ones rare.
GC_THRESHOLDS = (5_000, 0, 500)


def run(processes: Sequence[Process], settings: Settings, workers: int = 1) -> None:
    if workers > 1:
        check_workers(settings)
    logs.configure(settings)
    raise_open_files()
    app = App(processes, settings)
    with _listen(settings) as listener:
        settings.port = listener.getsockname()[1]
        engine, _ = app.open()
        names = ", ".join(process.name for process in processes)
        started = partial(print, f"Serving {names} at {settings.url}", flush=True)
        if workers > 1:
            engine.store.close()  # the database is ready, and each worker opens it for itself
            run_workers(workers, lambda: _serve(App(processes, settings), listener), started)
        else:
            _serve(app, listener, started)
    log.info("Stopped.")


def _serve(app: App, listener: socket.socket, started: Callable[[], None] = lambda: None) -> None:
    app.open()
    config = uvicorn.Config(
        app,
        http=LimitedProtocol,
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    server = uvicorn.Server(config)
    # Once it has stopped, uvicorn raises the signal again, which by default kills the process.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    # What the start has built lasts, and a message's many small objects form no cycles.
    gc.freeze()
    gc.set_threshold(*GC_THRESHOLDS)
    started()
    server.run([listener])


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise StepsignError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from None
