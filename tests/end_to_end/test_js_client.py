"""The official JavaScript client finishes the order. `make test-more` installs it, given npm."""

import json
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from tests.scenario import Reply, play

JS = Path(__file__).with_name("js")


class JsClient:
    def __init__(self, relay):
        self._relay = relay

    def send(self, case_id, answer):
        part = {"text" if isinstance(answer, str) else "data": answer}
        message = {"role": "ROLE_USER", "messageId": str(uuid.uuid4()), "taskId": case_id}
        return self._ask(message | {"parts": [part]})

    def get(self, case_id):
        return self._ask(case_id)

    def _ask(self, request):
        print(json.dumps(request), file=self._relay.stdin, flush=True)
        line = self._relay.stdout.readline()
        assert line, "The client failed: see its standard error."
        task = json.loads(line)
        state = task["status"]["state"].removeprefix("TASK_STATE_").lower().replace("_", "-")
        parts = [part["data"] for part in task["status"]["message"]["parts"] if "data" in part]
        results = {a["name"]: a["parts"][0]["data"] for a in task.get("artifacts", ())}
        return Reply.of(task["id"], state, parts, results)


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
@pytest.mark.more
def test_the_javascript_client_runs_the_order(server, token, sign, moves, binding):
    if not (shutil.which("node") and (JS / "node_modules").exists()):
        pytest.skip("@a2a-js/sdk is not installed. With Node 20 or later, run: make js-client")
    command = ["node", JS / "relay.js", server.url, token, binding]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
    ) as relay:
        last = play(moves, JsClient(relay), sign)
    assert (relay.returncode, len(last.results)) == (0, 16)
