"""Invented vendors' pages on loopback, served for as long as the tests run."""

import itertools
import threading
from collections import Counter
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOOPBACK = "127.0.0.1"
visits = Counter()  # by URL, without its query

_pages = {}
_numbers = itertools.count()


def publish(body, media_type="text/html; charset=utf-8", status=200, held=None):
    """The URL of a new page. Its reply waits for the event `held`."""
    url = f"{_site()}/page{next(_numbers)}"
    _pages[url] = (status, media_type, body.encode() if isinstance(body, str) else body, held)
    return url


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = _site() + self.path.partition("?")[0]
        visits[url] += 1
        status, media_type, body, held = _pages[url]
        if held:
            held.wait()
            return
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@cache
def _site():
    server = _Server((LOOPBACK, 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{LOOPBACK}:{server.server_port}"
