"""`stepsign serve --reload`: a server that is started anew at each save."""

import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import watchfiles

from stepsign.core.errors import StepsignError

TICK_MILLISECONDS = 200


class _Sources(watchfiles.DefaultFilter):
    def __call__(self, change: watchfiles.Change, path: str) -> bool:
        name = Path(path).name
        ours = name.endswith((".py", ".toml", ".env")) and not name.startswith("test_")
        return ours and super().__call__(change, path)


def serve_reloading(names: Sequence[str], words: Sequence[str], options: dict[str, Any]) -> None:
    """The server is a child, so that no mistake in a process can end the watch."""
    files = [Path(name) for name in names if name.endswith(".py")]
    if not files or not all(file.is_file() for file in files):
        raise StepsignError("--reload needs a .py file that exists. Make one: stepsign new NAME")
    if options.get("port") == 0:  # every start must get the same one
        with socket.create_server(("127.0.0.1", 0)) as probe:
            options = options | {"port": probe.getsockname()[1]}
    command = [sys.executable, "-P", "-m", "stepsign", "serve", *words]
    for name, value in options.items():
        command.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    saves = watchfiles.watch(
        *{file.resolve().parent for file in files},
        watch_filter=_Sources(),
        stop_event=stop,
        rust_timeout=TICK_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    next(saves, None)  # the watch begins before the server reads anything
    server: subprocess.Popen[bytes] | None = subprocess.Popen(command)
    try:
        for changes in saves:
            if changes:
                saved = ", ".join(sorted({Path(path).name for _, path in changes}))
                print(f"{saved} changed. Restarting.", flush=True)
                _end(server)
                server = subprocess.Popen(command)
            elif server and server.poll() is not None:
                server = None
                print("Not serving. Your cases are kept: mend that, and save again.", flush=True)
    finally:
        _end(server)


def _end(server: "subprocess.Popen[bytes] | None") -> None:
    if server:
        server.terminate()
        server.wait()
