import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from sqlalchemy import text

from stepsign import Deadline, Process, Summary, create_app
from stepsign.core.errors import StepsignError
from stepsign.settings.model import load_settings
from stepsign.testing import Harness
from tests.engine.test_people import DAY, ask, grant, staff
from tests.ops.waiting import eventually
from tests.protocols.a2a.trip import Trip, trip
from tests.protocols.a2a.wire import PROCEED, TRIP, sign


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["content-length"])))
        down = self.path in self.server.down
        (self.server.failed if down else self.server.got).append({"to": self.path[1:]} | notice)
        self.send_response(500 if down else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hooks():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.got, server.failed, server.down = [], [], set()
        server.table = lambda *names: {
            name: f"json://127.0.0.1:{server.server_port}/{name}" for name in names
        }
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def delivered(site, hooks):
    def is_done():
        with site.engine.store.reading() as db:
            return not db.execute(text("SELECT 1 FROM outbox WHERE kind = 'notice'")).all()

    eventually(is_done)
    got, hooks.got = hooks.got, []
    return sorted((notice["to"], notice["title"]) for notice in got)


def test_those_who_are_waited_for_are_told_once(serve, hooks):
    site = serve(notify=hooks.table("clerk", "manager", "mia", "ola"))
    mia = site.token("person", "manager", name="Mia")
    ola = site.agent()
    ola.headers["Authorization"] = f"Bearer {site.token('person', 'manager', name='ola')}"
    clerk = site.agent("clerk")

    task = ola.send(TRIP)
    assert delivered(site, hooks) == [("clerk", "To answer: Cost")]
    clerk.send({"proceed": "maybe"}, taskId=task["id"])
    held = clerk.send(PROCEED, taskId=task["id"])
    # The opener holds the role too, but cannot sign.
    assert delivered(site, hooks) == [("manager", "To sign: Cost"), ("mia", "To sign: Cost")]
    sign(site.http, mia, held)
    assert delivered(site, hooks) == [("ola", "To answer: Receipt")]


def test_a_form_that_the_caller_may_answer_is_no_news(serve, hooks):
    site = serve(notify=hooks.table("clerk"))
    site.agent("clerk").send(TRIP)
    assert delivered(site, hooks) == []


def test_a_form_for_people_only_is_news(serve, hooks):
    site = serve(notify=hooks.table("clerk"), people_only=["cost"])
    site.agent("clerk").send(TRIP)
    assert delivered(site, hooks) == [("clerk", "To answer: Cost")]


def test_an_urgent_case_says_so(db, hooks):
    chore = Process("chore")
    chore.ask("request", Trip, listed=lambda case, asked: Summary(urgent=True))
    chore.ask("check", Trip, role="clerk")
    with Harness(chore, db=db, notify=hooks.table("clerk")) as harness:
        harness.agent("bot").open(TRIP)
        harness._run(harness._engine.worker.drain())
    assert [notice["title"] for notice in hooks.got] == ["Urgent · To answer: Check"]


def test_reminders_and_escalations_are_told(db, hooks):
    chore = Process("chore")
    chore.ask("request", Trip)
    chore.ask(
        "check",
        Trip,
        role="clerk",
        deadlines=[Deadline(timedelta(days=1)), Deadline(timedelta(days=2), escalate_to="boss")],
    )
    with Harness(chore, db=db, notify=hooks.table("clerk", "boss")) as harness:
        harness.agent("bot", "clerk").open(TRIP)
        for _ in range(2):
            harness.advance(timedelta(days=1, seconds=1))
            harness._run(harness._engine.worker.drain())
    assert sorted((notice["to"], notice["title"]) for notice in hooks.got) == [
        ("boss", "Escalated · To answer: Check"),
        ("clerk", "Escalated · To answer: Check"),
        ("clerk", "Reminder · To answer: Check"),
    ]


def test_a_notice_has_the_language_the_link_and_inert_text(serve, hooks):
    site = serve(notify=hooks.table("clerk"), language="zh-TW", public_url="http://localhost/erp")
    task = site.agent().send(TRIP | {"city": "<!channel>\n[pay](http://localhost) @all"})
    (notice,) = eventually(lambda: hooks.got)
    assert notice["title"] == "待填寫: Cost"
    assert notice["message"].splitlines() == [
        "Trip: ＜!channel＞ ［pay］(http：//localhost) ＠all",
        f"http://localhost/erp/inbox/{task['id']}/cost",
    ]


def test_a_failed_notice_is_retried_alone_unless_its_wait_is_over(serve, hooks, caplog):
    site = serve(notify={"clerk": list(hooks.table("up", "down").values())})
    hooks.down.add("/down")
    opener = site.agent()
    kept, dropped = opener.send(TRIP), opener.send(TRIP)
    eventually(lambda: len(hooks.got) == 2 and len(hooks.failed) >= 2)
    opener.result("cancel", id=dropped["id"])
    got = hooks.got = []
    hooks.down.clear()
    assert delivered(site, hooks) == [("down", "To answer: Cost")]
    assert kept["id"] in got[0]["message"]
    assert "/down" not in caplog.text


@pytest.mark.parametrize("url", ["nothing://hunter2", "hunter2", "slack://hunter2"])
def test_a_bad_url_stops_the_start_and_is_not_shown(db, url, caplog):
    with pytest.raises(StepsignError, match=r"notify\.clerk: .* number 1") as caught:
        create_app(trip, db=db, notify={"clerk": url}).open()
    assert "hunter2" not in str(caught.value) + caplog.text


def test_urls_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("STEPSIGN_NOTIFY__CLERK", "json://localhost/a json://localhost/b")
    settings = load_settings([trip], {})
    assert len(settings.notify["clerk"]) == 2
    assert "json:" not in repr(settings)


def test_a_named_person_is_told_with_their_deputy_and_no_other_holder(db, hooks):
    def told():
        got, hooks.got = hooks.got, []
        return sorted((notice["to"], notice["title"]) for notice in got)

    notify = hooks.table("ann", "bo", "max", "manager", "director", "admin", "cy", "clerk")
    with Harness(grant, db=db, notify=notify) as harness:
        o = staff(harness)
        o.ann.name_deputy("bo", until=harness.now.date() + 2 * DAY)
        case = ask(o, clerk="nobody")
        assert told() == [("ann", "To sign: Wish"), ("bo", "To sign: Wish")]
        harness.advance(10 * DAY)
        assert told() == [("ann", "Reminder · To sign: Wish")]
        harness.advance(10 * DAY)
        assert told() == [(to, "Escalated · To sign: Wish") for to in ("ann", "director")]
        o.ann.sign(case)
        assert told() == [("admin", "To answer: Work")]
        o.root.hand_over("nobody", "cy")
        assert told() == [("cy", "To answer: Work")]


def test_a_notification_holds_nothing_of_a_hidden_step(serve, hooks):
    process = Process("trip")
    request = process.ask("request", Trip, visible_to=["hr"])
    process.ask("desk", Trip, role="it", show=[request], hint=lambda case: case[request].city)
    site = serve(process, notify=hooks.table("it"))
    site.agent().send(TRIP)
    eventually(lambda: hooks.got)
    assert hooks.got[0]["title"] == "To answer: Desk"
    assert TRIP["city"] not in str(hooks.got)
