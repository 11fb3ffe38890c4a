"""A process that delegates, one to delegate to, and a listener that plays any agent."""

import json
import threading
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic import BaseModel

from stepsign import LiveCase, Process

GO = {"proceed": True}


class Job(BaseModel):
    item: str


class Made(BaseModel):
    text: str


class Done(BaseModel):
    task_id: str
    text: str


buyer = Process("buyer")
job = buyer.ask("job", Job)


async def call_off(case: LiveCase, key: str, done: Done | None) -> None:
    await case.cancel_delegated()


@buyer.effect("work", undo=call_off)
async def work(case: LiveCase, key: str) -> Done:
    done = await case.delegate("maker", {"item": case[job].item}, Made)
    return Done(task_id=done.task_id, text=done.result.text)


def start(harness, item="bolt"):
    agent = harness.agent("bot")
    return agent, agent.send(agent.open({"item": item}).case_id, GO)


def settle(harness, agent, reply):
    for _ in range(30):
        if reply.state != "working":
            break
        harness.advance(timedelta(seconds=61))
        reply = agent.get(reply.case_id)
    return reply


def card(url):
    interface = {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    return 200, {"name": "maker", "supportedInterfaces": [interface]}, {}


def result(value):
    return 200, {"jsonrpc": "2.0", "id": 1, "result": value}, {}


def task(state, text="", **more):
    status = {"state": f"TASK_STATE_{state}", "message": {"parts": [{"text": text}]}}
    return result({"task": {"id": "t1", "status": status, **more}})


@contextmanager
def listener(respond):
    """`respond(request)` gives (status, body, headers), or None to drop the connection."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            self.rpc = json.loads(self.body or "{}")
            server.seen.append(self)
            if reply := respond(self):
                status, body, headers = reply
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"content-length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
