"""Through a real server: blocking sends, the inbox, the calendar file and a lone specialist."""

from datetime import datetime
from uuid import uuid4

import httpx
import pytest
from icalendar import Calendar

from tests.processes.travel.trips import GO, TRIP
from tests.servers import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("travel"), "travel", "travel.flight") as server:
        server.token = server.add_user("traveller")
        yield server


@pytest.fixture
def http(server):
    headers = {"Authorization": f"Bearer {server.token}"}
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as http:
        yield http


def send(http, agent, data, task=None, id=None):
    message = {"messageId": id or uuid4().hex, "role": "ROLE_USER", "parts": [{"data": data}]}
    params = {"message": message | ({"taskId": task["id"]} if task else {})}
    call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}
    reply = http.post(f"/agents/{agent}/a2a", json=call, headers={"A2A-Version": "1.0"})
    return reply.json()["result"]["task"]


def gate(task):
    return next(part["data"] for part in task["status"]["message"]["parts"] if "data" in part)


def test_a_trip_ends_in_a_calendar_file(server, http):
    name = "旅客" * 30 + "; A, B\\C\nEND:VEVENT"
    task = send(http, "travel", TRIP | {"traveller": name, "destination": "Frankfurt"})
    assert gate(task)["preview"]["recommended"] == "PEK-FRA-1"
    hotel = send(http, "travel", GO, task, id="first")
    assert gate(hotel)["preview"]["recommended"] == "FRA-H1"
    for _ in range(3):
        task = send(http, "travel", GO, task)
    assert gate(send(http, "travel", GO, task, id="first")) == gate(hotel)

    record = http.get(f"/api/cases/{task['id']}").json()
    content = http.get(record["documents"][0]["url"]).content
    assert all(len(line) <= 75 and line.decode() for line in content.split(b"\r\n")[:-1])
    calendar = Calendar.from_ical(content)
    assert {zone.tz_name for zone in calendar.timezones} == {"Asia/Shanghai", "Europe/Berlin"}
    for event, leg in zip(calendar.events, record["results"]["itinerary"]["bookings"], strict=True):
        assert event.start == datetime.fromisoformat(leg["starts_at"])
        assert event.end == datetime.fromisoformat(leg["ends_at"])
        assert event["DTEND"].params["TZID"] == leg["end_zone"]
        assert event["DESCRIPTION"].startswith(f"{name}\n{leg['reference']}")
    server.run("audit", "verify")


def test_the_inbox_shows_the_offers(http):
    task = send(http, "travel", TRIP)
    assert "PEK-PVG-3" in http.get(f"/inbox/{task['id']}/flight").text


def test_a_specialist_is_an_agent_of_its_own(http):
    assert http.get("/agents/flight/.well-known/agent-card.json").json()["name"] == "Flight"
    task = send(http, "flight", {name: TRIP[name] for name in TRIP if name != "nights"})
    assert send(http, "flight", GO, task)["status"]["state"] == "TASK_STATE_COMPLETED"
