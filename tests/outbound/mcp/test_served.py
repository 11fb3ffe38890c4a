import json

import httpx

from tests.outbound.mcp.test_processes import RIDES
from tests.processes.travel.test_served import send
from tests.processes.travel.trips import GO, TRIP
from tests.servers import Server


def test_a_real_server_retries_a_tool_within_one_blocking_send(toolbox, tmp_path):
    table = "\n".join(f'{name} = "{value}"' for name, value in RIDES.items())
    (tmp_path / "stepsign.toml").write_text(f"[travel.providers.ride]\n{table}")
    env = {"STEPSIGN_MCP_SERVERS": json.dumps({"box": toolbox})}
    with Server(tmp_path, "travel", "--open", env=env) as server:
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http:
            task = send(http, "travel", TRIP | {"nights": 0})
            for _ in range(3):
                task = send(http, "travel", GO, task)
        assert task["status"]["state"] == "TASK_STATE_COMPLETED" and "JOB-1" in json.dumps(task)
        server.stop()
