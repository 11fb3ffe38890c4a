"""Several server processes on one port. Each is a replica."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import wait

from stepsign.core.errors import StepsignError
from stepsign.settings.model import Settings
from stepsign.store.database import sqlite_path


def check_workers(settings: Settings) -> None:
    if sqlite_path(settings.db):
        raise StepsignError(
            "--workers needs PostgreSQL, since a SQLite file has one server. Leave it out, or "
            "move the data with: stepsign db copy URL"
        )
    if settings.network.bind:
        raise StepsignError(
            "--workers cannot share the port of network.bind. Give that node a server of its own."
        )
    if not hasattr(os, "fork"):
        raise StepsignError("--workers needs Linux or macOS.")


def run_workers(count: int, serve: Callable[[], None], started: Callable[[], None]) -> None:
    """Until a signal comes. If one ends before that, all do, so that a service manager sees it."""
    context = multiprocessing.get_context("fork")
    workers = [context.Process(target=_work, args=(serve,)) for _ in range(count)]
    asked = threading.Event()

    def stop(*_: object) -> None:
        asked.set()
        for worker in workers:
            worker.terminate()

    for worker in workers:
        worker.start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    started()
    wait([worker.sentinel for worker in workers])
    unasked = not asked.is_set()
    stop()
    for worker in workers:
        worker.join()
    if unasked:
        raise StepsignError("A worker has ended, so the others were stopped. Start again.")


def _work(serve: Callable[[], None]) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=end_with_parent, name="stepsign-parent", daemon=True).start()
    serve()
