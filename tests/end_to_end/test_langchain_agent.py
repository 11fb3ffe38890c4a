"""The example's loop and tools finish the order. The model and the search engine are scripted."""

import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from examples import langchain_agent
from tests.outbound.llm.scripted import Scripted, call
from tests.scenario import steel_plate, vendor_site


@pytest.fixture
def site():
    with vendor_site() as address:
        yield address


@pytest.fixture
def searxng(site):
    class Results(BaseHTTPRequestHandler):
        def do_GET(self):
            hits = [{"url": f"{site}/{page}", "title": "A vendor"} for page in range(5)]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"results": hits}).encode())

    with HTTPServer(("127.0.0.1", 0), Results) as engine:
        threading.Thread(target=engine.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{engine.server_port}"
        engine.shutdown()


def lazy_buyer(moves, site):
    """Yields the model's replies, and is sent what each tool returned."""
    form = {}
    for move in moves:
        text = move.send if isinstance(move.send, str) else json.dumps(move.send)
        if form.get("trigger") == "search" and "errors" not in form:
            assert "No search found" in (yield call("read_page", url=f"{site}/unlisted"))
            hits = json.loads((yield call("search", query=form["search"]["query"])))
            assert "5.32 RMB/kg" in (yield call("read_page", url=next(iter(hits))))
        if form.get("trigger") == "human" and "errors" not in form:
            assert "Not sent" in (yield call("send", text=text))
            assert (yield call("ask_user", question=form["step"]["title"])) == "As planned"
        status = json.loads((yield call("send", text=text)))
        form = next((part["data"] for part in status["message"]["parts"] if "data" in part), {})
        if move.refused:
            assert move.refused in [error["code"] for error in form["errors"]]
        else:
            assert form.get("step", {}).get("name") == move.at
    yield status["state"]


@pytest.mark.more
def test_the_agent_runs_the_order(server, token, sign, site, searxng):
    moves = steel_plate(site)
    signers = [move.signed_by for move in moves if move.signed_by]
    replies, questions = lazy_buyer(moves, site), []
    model = Scripted(lambda _: next(replies), lambda messages: replies.send(messages[-1].text))

    def user(question):
        if link := re.search(rf"{server.url}/\S*?([0-9a-f-]{{32,36}})", question):
            sign(signers.pop(0), link[1])
        else:
            questions.append(question)
        return "As planned"

    work = langchain_agent.run(server.url, model, searxng, moves[0].send, token, user)
    # On a thread of its own, since Playwright may keep a loop running on this one.
    with ThreadPoolExecutor() as thread:
        assert thread.submit(asyncio.run, work).result() == "TASK_STATE_COMPLETED"
    assert questions
    assert not signers
    assert f"{server.url}/agents/procurement/a2a" in model.asked[0][0].text
