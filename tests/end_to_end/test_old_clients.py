"""Clients on older a2a-sdk releases finish the order. `make test-more` installs them."""

import json
import re
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.paths import ROOT
from tests.scenario import Reply, play

HERE = Path(__file__).parent


class OldClient:
    def __init__(self, relay):
        self._relay = relay

    def send(self, case_id, answer):
        message = {"role": "user", "messageId": str(uuid.uuid4()), "taskId": case_id}
        return self._ask(message | {"parts": [self._part(answer)]})

    def get(self, case_id):
        return self._ask(case_id)

    def _ask(self, request):
        print(json.dumps(request), file=self._relay.stdin, flush=True)
        line = self._relay.stdout.readline()
        assert line, "The client failed: see its standard error."
        return self._reply(json.loads(line))

    def _part(self, answer):
        kind = "text" if isinstance(answer, str) else "data"
        return {"kind": kind, kind: answer}

    def _reply(self, task):
        status = task["status"]
        parts = [part["data"] for part in status["message"]["parts"] if part["kind"] == "data"]
        results = {a["name"]: a["parts"][0]["data"] for a in task.get("artifacts", ())}
        return Reply.of(task["id"], status["state"], parts, results)


class TextOnlyClient(OldClient):
    """Sends text parts only, and reads no data part or artifact either."""

    def __init__(self, relay):
        super().__init__(relay)
        self._results = {}

    def _part(self, answer):
        text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
        return {"kind": "text", "text": text}

    def _reply(self, task):
        status = task["status"]
        text = "\n".join(p["text"] for p in status["message"]["parts"] if p["kind"] == "text")
        if done := re.match(r"Done: (\w+) (.*)", text):
            self._results = self._results | {done[1]: json.loads(done[2])}
        at = re.search(r"^Step \d+ of 16, (\w+):", text, re.MULTILINE)
        errors = re.findall(r"^- \S+ \((\w+)\): ", text[: at.start()], re.MULTILINE) if at else ()
        return Reply(task["id"], status["state"], at and at[1], self._results, tuple(errors))


@contextmanager
def relay_on(release, server, token):
    python = ROOT / f".venv-a2a-{release}" / "bin" / "python"
    if not python.exists():
        pytest.skip(f"a2a-sdk {release} is not installed. Run: make old-clients")
    command = [python, HERE / "old_clients" / "relay.py", server.url, token]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as relay:
        yield relay
    assert relay.returncode == 0


@pytest.mark.parametrize("client", [OldClient, TextOnlyClient])
@pytest.mark.parametrize("release", ["0.2", "0.3"])
@pytest.mark.more
def test_an_old_client_runs_the_order(server, token, sign, moves, release, client):
    with relay_on(release, server, token) as relay:
        last = play(moves, client(relay), sign)
    assert len(last.results) == 16
