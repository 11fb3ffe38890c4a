"""What one sender can hold of a server, over real connections."""

import re
import select
import socket
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from stepsign import create_app
from stepsign.http import body, connections, quota
from tests.ops.conftest import Site
from tests.ops.waiting import eventually
from tests.protocols.a2a.trip import trip


@pytest.fixture
def site(db):
    app = create_app(trip, db=db)
    config = uvicorn.Config(app, log_config=None, http=connections.LimitedProtocol)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:
        address = listener.getsockname()
        url = f"http://127.0.0.1:{address[1]}"
        site = Site(app, stack.enter_context(httpx.Client(base_url=url, trust_env=False)))

        def begin(sent):
            connection = stack.enter_context(socket.create_connection(address, timeout=20))
            connection.sendall(sent.encode())
            return connection

        site.begin = begin
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        eventually(lambda: server.started)
        yield site
        stack.close()
        server.should_exit = True
        thread.join()


def upload(token=None, sent="{"):
    path, header = ("/mcp", f"Authorization: Bearer {token}\r\n") if token else ("/login", "")
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{header}Content-Length: 2000\r\n\r\n{sent}"


def until_closed(connection):
    with connection.makefile("rb") as reply:
        return reply.read()


@pytest.mark.parametrize("proved", [True, False])
@pytest.mark.parametrize(
    ("resource", "most"), [("requests", 2), ("slow bodies", 2), ("bytes", 2_500)]
)
def test_past_a_quota_only_that_sender_is_refused(site, monkeypatch, proved, resource, most):
    monkeypatch.setattr(body, "SLOW_SECONDS", 0.1)
    monkeypatch.setitem(quota.FOR_A_CALLER if proved else quota.FOR_AN_ADDRESS, resource, most)
    request = upload(site.token("agent", "clerk") if proved else None, "x" * 1_000)
    held = [site.begin(request) for _ in range(3)]
    [refused], _, _ = select.select(held, [], [], 20)
    assert until_closed(refused).startswith(b"HTTP/1.1 429")
    assert site.agent("clerk").result("list")["totalSize"] == 0

    for connection in held:
        connection.close()
    eventually(lambda: site.begin(request + "x" * 1_000).recv(12) != b"HTTP/1.1 429")


def test_a_body_that_never_ends_is_cut_off(site, monkeypatch):
    monkeypatch.setattr(body, "SLOW_SECONDS", 0.05)
    monkeypatch.setattr(body, "BODY_SECONDS", 0.1)
    for token in (site.token("agent", "clerk"), None):
        assert until_closed(site.begin(upload(token))).startswith(b"HTTP/1.1 408")


def test_a_head_that_never_ends_is_cut_off(site, monkeypatch):
    endless = site.begin("GET / HTTP/1.1\r\nX: " + "x" * 3 * connections.MAX_HEAD)
    with endless.makefile("rb") as reply:
        assert reply.readline().startswith(b"HTTP/1.1 400")
    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.3)
    assert until_closed(site.begin("")) == until_closed(site.begin("GET / HT")) == b""
    refused = site.begin(upload("wrong"))
    assert refused.recv(12) == b"HTTP/1.1 401"
    refused.sendall(b"more")
    assert until_closed(refused)


@pytest.mark.parametrize("field", ["q", "step", "process"])
def test_a_long_filter_is_refused_by_name(serve, field):
    site = serve()
    site.http.post("/login", data={"token": site.token("person", "clerk")})
    assert site.http.get("/api/cases", params={field: "x" * 1_000}).status_code == 200
    for path in ("/ui", "/api/cases"):
        reply = site.http.get(path, params={field: "x" * 60_000})
        assert reply.status_code == 400
        assert re.search("at most 1,?000 characters", reply.text)
    assert reply.json()["errors"][0]["field"] == field
