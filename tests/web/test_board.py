import asyncio
import re
from datetime import timedelta

import httpx
import pytest
from pydantic import BaseModel

from stepsign import Process, Signer
from stepsign.app import routed
from stepsign.engine.messages import Message
from stepsign.http.base_url import MOUNT_PATH
from stepsign.store.identity import accounts
from stepsign.store.tables.system import tokens
from stepsign.testing import Harness
from stepsign.web.board import lists, timeline


class Note(BaseModel):
    text: str


errand = Process("errand", title="Errand")
errand.ask("wish", Note)
errand.when(lambda case: False).ask("detour", Note)
errand.ask("plan", Note, signers=[Signer("manager")])
errand.ask("report", Note)


class Board:
    def __init__(self, harness):
        self.harness, self.engine = harness, harness._engine
        self.ann, self.bob = harness.person("ann"), harness.person("bob")
        self.boss = harness.person("boss", "manager")
        self.routes = routed(self.engine)

    async def app(self, scope, receive, send):
        await self.routes({**scope, MOUNT_PATH: ""}, receive, send)

    def headers(self, name):
        with self.engine.store.writing() as db:
            token = accounts.issue(db, name, "bearer", self.harness.now)
        return {"host": "127.0.0.1", "authorization": f"Bearer {token}"}

    def get(self, path, name="boss"):
        client = httpx.AsyncClient(transport=httpx.ASGITransport(self.app))
        return self.harness._run(client.get(f"http://127.0.0.1{path}", headers=self.headers(name)))

    def statuses(self, case):
        return re.findall(r'data-status="(\w+)"', self.get(f"/ui/cases/{case}").text)


@pytest.fixture
def board():
    with Harness(errand) as harness:
        yield Board(harness)


def test_cards_follow_a_case_to_its_rejection(board):
    case = board.ann.open({"text": "Tea"}).case_id
    assert board.statuses(case) == ["done", "skipped", "current", "later"]
    board.ann.send(case, {"text": "Walk"})
    assert board.statuses(case) == ["done", "skipped", "signature", "later"]
    board.boss.sign(case, "reject", comment="Too far")
    assert board.statuses(case) == ["done", "skipped", "failed", "later"]


def test_a_page_keeps_refusals_and_superseded_rounds_as_text(board):
    case = board.ann.open({"text": "<i>Tea</i>"}).case_id
    (problem,) = board.ann.send(case, {"step": "plan"}).errors
    board.ann.send(case, {"text": "Walk"})
    board.boss.sign(case, "send_back", to="wish", comment="Which tea?")
    html = board.get(f"/ui/cases/{case}").text
    assert board.statuses(case) == ["current", "later", "later", "later"]
    for text in ("Refused", problem.message, "Which tea?", "superseded", "&lt;i&gt;Tea"):
        assert text in html
    assert "<i>" not in html
    assert "已退回" in board.get(f"/ui/cases/{case}?lang=zh-TW").text


def test_the_list_filters_and_pages(board, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    first, *_ = [board.ann.open({"text": text}).case_id for text in ("Tea", "Ink", "Oil")]
    board.ann.send(first, {"text": "Walk"})

    def titles(path):
        return re.findall(r"<bdi>(Tea|Ink|Oil)</bdi>", board.get(path).text)

    assert titles("/ui") == ["Tea", "Oil"]
    assert titles(re.search(r'rel="next" href="(.*?)"', board.get("/ui").text)[1]) == ["Ink"]
    assert titles("/ui?q=ink") == ["Ink"]
    assert titles("/ui?state=auth-required&step=errand:plan") == ["Tea"]
    assert titles("/ui?step=errand:report") == []
    assert board.get("/ui?after=nonsense").status_code == 400


def test_the_overview_counts_and_times_what_the_reader_may_see(board):
    first, *_ = [board.ann.open({"text": "Tea"}).case_id for _ in range(3)]
    board.harness.advance(timedelta(hours=5))
    board.ann.send(first, {"text": "Walk"})
    board.boss.sign(first)
    html = board.get("/ui/overview").text
    assert re.findall(r'step=errand%3A(\w+)"><b>(\d+)', html) == [("plan", "2"), ("report", "1")]
    assert "<span>5 hours</span>" in html
    assert "No cases yet" in board.get("/ui/overview", "bob").text
    for path in (f"/ui/cases/{first}", f"/ui/cases/{first}/events"):
        assert board.get(path, "bob").status_code == 404


def test_a_stream_sends_only_the_readers_cases_and_ends_with_their_access(board):
    headers = [(k.encode(), v.encode()) for k, v in board.headers("bob").items()]
    scope = {"type": "http", "method": "GET", "scheme": "http", "path": "/ui/events"}

    async def open_case(client, text):
        await board.engine.commands.send(
            client._caller, Message("errand", text, data={"text": text})
        )

    async def watch():
        sent = asyncio.Queue()
        request = scope | {"query_string": b"", "headers": headers}
        stream = asyncio.create_task(board.app(request, asyncio.Future, sent.put))
        assert (await sent.get())["status"] == 200
        assert b"No cases yet" in (await sent.get())["body"]
        await open_case(board.ann, "Secret")
        await open_case(board.bob, "Ink")
        event = (await sent.get())["body"]
        assert b"Ink" in event
        assert b"Secret" not in event
        revoke = tokens.delete().where(tokens.c.caller == "bob")
        await board.engine.store.write(lambda db: db.execute(revoke))
        await open_case(board.ann, "Oil")
        await stream
        assert not (await sent.get())["body"]

    board.harness._run(asyncio.wait_for(watch(), 30))


def test_an_unknown_kind_of_event_gets_a_readable_line():
    event = {"seq": 1, "at": "2026-01-01T00:00:00+00:00", "step": None, "actor": None}
    line = timeline.line(event | {"kind": "deadline_passed", "data": {"reason": "Late", "n": 3}})
    assert (line.label, line.reason) == ("Deadline passed", "Late")
