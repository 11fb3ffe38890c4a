"""How far `stepsign work` gets with the model of `make local-model`. It takes some minutes.

Where it leaves step 3, a person answers that, so that it is tried on step 4 too.
"""

import json
import subprocess
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import httpx

from tests.agent import market
from tests.outbound.llm import local
from tests.scenario import ENVIRONMENT
from tests.servers import STEPSIGN, Server

SECONDS = 1800


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, "procurement", env=ENVIRONMENT) as server,
        market.serving(market.Market) as site,
        local.serving(reply_tokens=300, context=8192) as model,
    ):
        headers = {"Authorization": f"Bearer {server.add_user('a-buyer', 'buyer')}"}

        def person(method, **params):
            url, call = f"{server.url}/agents/procurement/anp", {"method": method, "params": params}
            request = {"jsonrpc": "2.0", "id": 1, **call}
            reply = httpx.post(url, json=request, headers=headers, timeout=60, trust_env=False)
            return reply.json()["result"]

        def work():
            with suppress(subprocess.TimeoutExpired):
                subprocess.run(command, cwd=folder, env=env, timeout=end - time.monotonic())
            results = person("get_case", case_id=id)["results"]
            print("On record:", json.dumps({k: v for k, v in results.items() if k > "s03"}))
            return results

        due = str(datetime.now(UTC).date() + timedelta(days=45))
        id = person("start_case", answer=market.REQUISITION | {"need_by": due})["case_id"]
        env = server.env | {
            "STEPSIGN_TOKEN": server.add_agent("bot", "buyer"),
            "STEPSIGN_MODEL_URL": model["model_url"],
            "STEPSIGN_MODEL_TIMEOUT": str(SECONDS // 3),  # on one core, a long prompt takes minutes
            "STEPSIGN_MCP_SERVERS": json.dumps({"market": {"url": f"{site.url}/mcp"}}),
        }
        command = [*STEPSIGN, "work", server.url, "--model", model["model"], "--gates"]
        end = time.monotonic() + SECONDS
        if "s03_vendors" not in work() and time.monotonic() < end:
            vendors = [{"name": n, "source": f"{site.url}/{n[-1]}/prices"} for n in market.PRICES]
            person("answer_step", case_id=id, answer={"vendors": vendors})
            print("A person answered s03_vendors.", flush=True)
            work()
        print(f"Time left: {max(0, end - time.monotonic()):.0f} s")


if __name__ == "__main__":
    main()
