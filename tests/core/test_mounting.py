import re

import pytest
from fastapi import FastAPI
from starlette.applications import Starlette
from starlette.testclient import TestClient

from examples.leave import leave
from stepsign import create_app
from stepsign.core.errors import StepsignError

HOST = "http://127.0.0.1:8000"
URL = f"{HOST}/work"


@pytest.mark.parametrize(("outer", "lifespan"), [(FastAPI, True), (Starlette, False)])
def test_all_works_under_a_prefix(outer, lifespan, tmp_path, capsys):
    work = create_app(leave, db=tmp_path / "w.db", **({"public_url": URL} if lifespan else {}))
    app = outer(lifespan=work.lifespan if lifespan else None)
    app.mount("/work", work)
    with TestClient(app, HOST, client=("127.0.0.1", 1)) as client:
        card = client.get(f"{URL}/.well-known/agent-card.json").json()
        printed = capsys.readouterr().out
        assert all(link.startswith(f"{URL}/") for link in re.findall(r"http://\S+", printed))
        token = re.search(r"does the work\) +(\S+)", printed)[1]
        agent = {"Authorization": f"Bearer {token}", "A2A-Version": "1.0"}

        def call(url, method, params):
            body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            accept = {"Accept": "application/json, text/event-stream"}
            return client.post(url, json=body, headers=agent | accept).raise_for_status()

        a2a = card["supportedInterfaces"][0]["url"]
        assert a2a == f"{URL}/agents/leave/a2a"
        parts = [{"data": {"first_day": "2099-02-04", "days": 2}}]
        message = {"messageId": "1", "role": "ROLE_USER", "parts": parts}
        task = call(a2a, "SendMessage", {"message": message}).json()["result"]["task"]
        signoff = task["status"]["message"]["parts"][-1]["data"]
        assert client.get(f"{URL}/agents/leave/rest/tasks/{task['id']}", headers=agent).is_success

        assert client.get(signoff["url"]).url.path == "/work/login"
        assert client.get(re.search(r"\S+login\?link=\S+", printed)[0]).url.path == "/work/ui"
        for url in (f"{URL}/ui", f"{URL}/inbox", signoff["url"]):
            page = client.get(url).raise_for_status().text
            links = re.findall(r'(?:href|src|action)="(/[^"]*)"', page)
            assert links and all(link.startswith("/work/") for link in links)
            assert client.get(next(link for link in links if ".css" in link)).is_success
        fields = dict(re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', page))
        assert client.post(signoff["url"], data=fields | {"decision": "approve"}).is_success

        arguments = {"case_id": task["id"], "answer": {"proceed": True}}
        done = call(f"{URL}/mcp", "tools/call", {"name": "answer_step", "arguments": arguments})
        assert "completed" in done.text and "SIMULATED" in done.text
        assert (tmp_path / "w.db-wal").exists()
    if lifespan:  # SQLite removes its log when the last connection closes
        assert not (tmp_path / "w.db-wal").exists()


def test_a_mounted_app_asks_for_its_address(tmp_path):
    app = Starlette(lifespan=create_app(leave, db=tmp_path / "w.db").lifespan)
    with pytest.raises(StepsignError, match="public_url"), TestClient(app):
        pass
