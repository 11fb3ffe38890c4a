"""An effect as its caller's stream, the board and the inbox show it."""

import asyncio

from pydantic import BaseModel
from starlette.testclient import TestClient

from stepsign import Case, LiveCase, Process, create_app
from stepsign.auth.accounts import add_caller
from tests.protocols.a2a.wire import PROCEED, Wire, events, part, results, state, unwrapped
from tests.web.test_inbox import send, waiting


class Note(BaseModel):
    text: str


trip = Process("trip")
request = trip.ask("request", Note)


def wished(case: Case) -> Note:
    return case[request]


@trip.effect("payment", plan=wished, repeatable=False)
async def payment(case: LiveCase, key: str, plan: Note) -> Note:
    await case.progress("Calling the bank")
    await asyncio.sleep(0.3)
    raise ConnectionResetError


def test_progress_streams_and_a_doubt_is_resolved_in_the_inbox(db):
    app = create_app(trip, db=db)
    with TestClient(app, base_url="http://127.0.0.1") as http:
        engine, _ = app.open()
        with engine.store.writing() as connection:
            agent = Wire(http, add_caller(connection, "bot", "agent", [], engine.clock()))
            admin = add_caller(connection, "root", "person", ["admin"], engine.clock())
        task = agent.send({"text": "Oslo"})
        stream = agent.call("stream", message=agent.message(PROCEED, taskId=task["id"]))
        *progress, last = map(unwrapped, events(stream.text.splitlines()))
        assert part(progress[-1])["progress"] == "Calling the bank"
        assert (state(last), part(last)["errors"][0]["code"]) == ("auth-required", "in_doubt")

        login = http.post("/login", data={"token": admin})
        assert login.url.path != "/login"
        wall = http.get(f"/ui/cases/{task['id']}").text
        assert "In doubt" in wall and 'data-status="failed"' in wall
        assert '<span class="badge red">In doubt' in http.get("/ui").text
        assert "in_doubt 1.0" in http.get("/metrics", headers=agent.headers).text
        (address,) = waiting(http)
        asked = http.get(address, headers={"Accept-Language": "de"}).text
        assert "Oslo" in asked.partition("Das wurde versucht")[2]
        assert "Der Schlüssel war" in asked and "Wie Sie es geprüft haben." in asked
        verdict = {"happened": "true", "result.text": "Paid", "comment": "On the statement"}
        assert send(http, http.get(address), verdict).url.path == "/inbox"
        assert results(agent.get(task))["payment"] == {"text": "Paid"}
