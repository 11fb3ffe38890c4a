"""Sample clients against `stepsign serve expense --open`."""

import json

import httpx
import pytest

from tests.servers import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("expense"), "expense", "--open") as running:
        yield running


def test_a_stream_at_the_root_shows_progress_and_the_ledger_verifies(server):
    def stream(task_id, *parts):
        message = {"role": "user", "messageId": "1", "taskId": task_id, "parts": parts}
        call = {"jsonrpc": "2.0", "id": 1, "method": "message/stream"}
        reply = httpx.post(server.url, json=call | {"params": {"message": message}}, timeout=60)
        events = (line[5:] for line in reply.text.splitlines() if line.startswith("data:"))
        results = [json.loads(event)["result"] for event in events]
        return [result for result in results if result["kind"] == "status-update"]

    receipt = {"kind": "file", "file": {"name": "taxi.txt", "bytes": "VGF4aQ=="}}
    _, form = stream(None, {"kind": "text", "text": "$30 for a taxi"}, receipt)
    working, done = stream(form["taskId"], {"kind": "text", "text": "yesterday"})
    states = [event["status"]["state"] for event in (form, working, done)]
    assert states == ["input-required", "working", "completed"]
    assert working["status"]["message"]["parts"][0]["text"] == "Checking: Claim"
    assert "taxi.txt" in server.run("expense", "export")
    server.run("audit", "verify")
