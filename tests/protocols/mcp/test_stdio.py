"""`stepsign mcp` as an assistant starts it."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.servers import STEPSIGN

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"elicitation": {}},
    "clientInfo": {"name": "test", "version": "1"},
}


def test_the_printed_config_runs_anywhere_with_only_protocol_on_stdout(tmp_path):
    shutil.copy(Path(__file__).with_name("loan.py"), tmp_path)
    (tmp_path / "stepsign.toml").write_text('currency = "CAD"')
    command = [*STEPSIGN, "mcp", "config", "loan.py", "--mcp-step-tools", "true"]
    entry = json.loads(subprocess.check_output(command, cwd=tmp_path))["mcpServers"]["stepsign"]
    assert {str(tmp_path / "loan.py"), str(tmp_path / "stepsign.db")} < set(entry["args"])

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([entry["command"], *entry["args"]], text=True, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline()) if "id" in message else None

        def call(name, **arguments):
            return send(id=1, method="tools/call", params={"name": name, "arguments": arguments})

        send(id=0, method="initialize", params=HELLO)
        send(method="notifications/initialized")
        case_id = call("start_loan", amount="$5")["result"]["structuredContent"]["case_id"]
        assert "NUL" in call("get_case", case_id="\0")["result"]["content"][0]["text"]
        question = call("ask_user", case_id=case_id)
        assert question["method"] == "elicitation/create"
        send(id=question["id"], result={"action": "accept", "content": {"months": 3}})
        done = call("loan_booking", case_id=case_id, proceed=True)["result"]["structuredContent"]
        rest, log = server.communicate()
    assert (done["state"], done["results"]["wish"]["amount"]) == ("completed", "5.00 CAD")
    assert (rest, log.split(), server.returncode) == ("", ["loading", "booking"], 0)


def test_a_wrong_token_is_not_taken_for_none(tmp_path):
    command = [*STEPSIGN, "mcp", "expense", "--token", "wrong"]
    done = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "STEPSIGN_TOKEN is not a token" in done.stderr


def test_a_server_that_is_down_is_an_error_and_no_hang():
    hello = json.dumps({"jsonrpc": "2.0", "id": 7, "method": "initialize", "params": HELLO})
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        out = subprocess.check_output(
            [*STEPSIGN, "mcp", "--url", url], input=f"{hello}\n", text=True
        )
    reply = json.loads(out)
    assert reply["id"] == 7 and f"No reply from {url}/mcp" in reply["error"]["message"]


def test_a_server_starts_without_the_sdk(tmp_path):
    program = """
import sys, stepsign.cli
from stepsign import create_app
from stepsign.cli.loader import load_processes
create_app(*load_processes([])).open()
assert not {"mcp", "mcp_types"} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
