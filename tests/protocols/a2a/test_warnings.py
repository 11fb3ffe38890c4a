"""A step that nobody signs still tells its caller what it warns of."""

from tests.protocols.a2a.wire import TRIP

LONG_STAY = TRIP | {"nights": 99}
WARNINGS = [{"text": "That is a long stay.", "acknowledge": None}]


def test_a_task_has_the_warning_in_its_text_and_artifact(agent):
    sent = agent.send(LONG_STAY)
    for task in (sent, agent.get(sent)):
        assert "Warning: That is a long stay." in task["status"]["message"]["parts"][0]["text"]
        assert task["artifacts"][0]["metadata"] == {"warnings": WARNINGS}


def test_a_tools_result_has_the_warning(http, token):
    params = {"name": "start_case", "arguments": {"process": "trip", "answer": LONG_STAY}}
    reply = http.post(
        "/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        headers={"Authorization": f"Bearer {token('agent')}", "Accept": "application/json"},
    )
    assert reply.json()["result"]["structuredContent"]["warnings"] == {"request": WARNINGS}
