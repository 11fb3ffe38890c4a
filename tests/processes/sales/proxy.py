"""A loopback proxy in front of one test server, which spoils the next message sent through it."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Proxy(ThreadingHTTPServer):
    """`before` and `after` run once, around the next message. That one's reply is dropped,
    unless `after` returns True. `messages` counts those that came."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = httpx.Client(base_url=target, trust_env=False, timeout=60)
        self.before = self.after = None
        self.messages = 0
        self.rewrite = bytes  # applied to the body of every request

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.upstream.close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy, before, after = self.server, None, None
        body = proxy.rewrite(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        if b"SendMessage" in body:
            proxy.messages += 1
            before, after, proxy.before, proxy.after = proxy.before, proxy.after, None, None
        if before:
            before()
        with suppress(httpx.TransportError, OSError):  # either side may be gone
            # The Host header goes along, so the agent's card leads back to this proxy.
            reply = proxy.upstream.request(
                self.command, self.path, content=body, headers=dict(self.headers)
            )
            if after and not after():
                return
            self.send_response(reply.status_code)
            self.send_header("Content-Type", reply.headers.get("Content-Type", ""))
            self.send_header("Content-Length", str(len(reply.content)))
            self.end_headers()
            self.wfile.write(reply.content)

    do_POST = do_GET

    def log_message(self, *_):
        pass
