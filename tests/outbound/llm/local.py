"""The model that `make local-model` prepares, served by llama.cpp on loopback."""

import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.paths import ROOT

NAME = "SmolLM2-360M-Instruct"
CACHE = ROOT / ".model_cache"
SERVER = CACHE / "llama/bin/llama-server"
WEIGHTS = CACHE / "model.gguf"


def is_prepared():
    return SERVER.exists() and WEIGHTS.exists()


@contextmanager
def serving(reply_tokens=120, context=2048):
    """Gives the settings that use it."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = {
        "--model": WEIGHTS,
        "--chat-template-file": Path(__file__).with_name("chat.jinja"),
        "--host": "127.0.0.1",
        "--port": port,
        "--ctx-size": context,
        "--n-predict": reply_tokens,
        "--parallel": 1,
        "--threads": 1,  # its threads spin as they wait for each other, which a busy CPU punishes
    }
    command = [SERVER, "--offline", *(str(word) for option in options.items() for word in option)]
    url = f"http://127.0.0.1:{port}/v1"
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            if not _comes_up(server, url):
                log.seek(0)
                raise RuntimeError(f"llama-server did not start:\n{log.read()[-2000:]}")
            yield {"model": NAME, "model_url": url, "model_timeout": 120}
        finally:
            server.kill()


def _comes_up(server, url):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{url}/health", trust_env=False).is_success:
                return True
        time.sleep(0.1)
    return False
