"""`stepsign discover URL`, against a site that serves what each test gives it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from stepsign.cli import app
from stepsign.protocols.anp import client

LIST = "/.well-known/agent-descriptions"
STALLS = object()


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STEPSIGN_ALLOW_HOSTS", raising=False)
    ended = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            document = server.pages.get(self.path)
            if document is STALLS:
                ended.wait()
                return
            self.send_response(404 if document is None else 200)
            self.end_headers()
            self.wfile.write(
                document if isinstance(document, bytes) else json.dumps(document).encode()
            )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        ended.set()
        server.shutdown()


def page(*links, **more):
    return {"@type": "CollectionPage", "items": [{"@id": link} for link in links], **more}


def agent(name, **more):
    return {"type": "AgentDescription", "name": name, **more}


def discover(url):
    found = json.loads(CliRunner().invoke(app, ["discover", url, "--json"]).stdout)
    return found["agents"], " ".join(problem["message"] for problem in found["problems"])


def names(agents):
    return [each["name"] for each in agents]


def test_pages_are_followed_and_a_circle_ends(site):
    site.pages = {
        LIST: page("/a.json", next="?page=2"),
        f"{LIST}?page=2": page("/b.json", "/a.json#again", next=LIST),
        "/a.json": agent("A"),
        "/b.json": {"@type": "ad:AgentDescription", "name": "B"},
    }
    agents, problems = discover(site.url)
    assert names(agents) == ["A", "B"]
    assert "circle" in problems
    assert len(site.asked) == 4


@pytest.mark.parametrize("path", ["", "/", LIST, f"{LIST}/", "/x/ad.json"])
def test_a_site_its_list_or_one_description_may_be_typed(site, path):
    interface = {"protocol": "openrpc", "url": "rpc.json", "humanAuthorization": True}
    site.pages = {
        LIST: page("/x/ad.json"),
        "/x/ad.json": agent("A", interfaces=[interface, {"protocol": "YAML", "url": "/no"}]),
        "/x/rpc.json": {"methods": [{"name": "quote"}], "servers": [{"url": "/rpc"}]},
    }
    (found,), problems = discover(site.url + path)
    assert (found["methods"], found["endpoints"]) == (["quote"], [f"{site.url}/rpc"])
    assert found["human_authorization"]
    assert not problems


@pytest.mark.parametrize(
    ("document", "said"),
    [
        (None, "HTTP 404"),
        (b"<html>", "not valid JSON"),
        (b"[" * 9999, "nested"),
        (b" " * (client.MAX_BYTES + 1), "bytes"),
        ([], "should be an object"),
        (agent(7), "name:"),
        (agent("B", interfaces=[{}] * 99), "interfaces:"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_description_does_not_hide_the_rest(site, document, said):
    site.pages = {LIST: page("/bad", "/a"), "/bad": document, "/a": agent("A")}
    agents, problems = discover(site.url)
    assert names(agents) == ["A"]
    assert said in problems


def test_only_the_typed_host_may_be_private(site):
    site.pages = {LIST: page(f"{site.url}/a", "ftp://localhost/a", 7), "/a": agent("A")}
    agents, problems = discover(f"http://localhost:{site.server_port}")
    assert (agents, site.asked) == ([], [LIST])
    assert all(said in problems for said in ("not a public address", "no plain http", "@id:"))


def test_the_number_of_pages_and_of_agents_is_capped(site, monkeypatch):
    site.pages = {f"/{n}.json": page(f"/a{n}", next=f"/{n + 1}.json") for n in range(99)}
    site.pages |= {f"/a{n}": agent(str(n)) for n in range(99)}
    agents, problems = discover(f"{site.url}/0.json")
    assert len(agents) == client.MAX_PAGES
    assert "over 20 pages" in problems
    monkeypatch.setattr(client, "MAX_AGENTS", 3)
    agents, problems = discover(f"{site.url}/0.json")
    assert names(agents) == ["0", "1", "2"]
    assert "over 3 agents" in problems


def test_a_site_that_stalls_is_left(site, monkeypatch):
    monkeypatch.setattr(client, "SECONDS", 0.2)
    site.pages = {LIST: STALLS}
    assert discover(site.url) == ([], "Stopped after 0.2 seconds.")


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_remote_text_is_shown_as_text(site, flags):
    text = "[red]鋼\x1b]0;title\x07\x9b2J\u202e\rrow"
    site.pages = {LIST: page("/a", "/\x1b[2J"), "/a": agent(text, description=text, did=text)}
    done = CliRunner().invoke(app, ["discover", site.url, *flags], color=True)
    assert done.exit_code == 0
    assert "[red]" in done.stdout
    assert not set("\x1b\x07\x9b\u202e\r") & set(done.output)


def test_a_site_with_no_list_fails_and_says_why(site):
    done = CliRunner().invoke(app, ["discover", site.url])
    assert done.exit_code == 1
    assert f"{site.url}{LIST}: No ANP document here" in done.stderr
