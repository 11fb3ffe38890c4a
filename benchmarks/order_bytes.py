"""The bytes that one order makes a model read over MCP. docs/guides/agent/brief.md has them."""

import json
import tempfile
from dataclasses import dataclass

import httpx

from tests.scenario import AGENT_ROLES, ENVIRONMENT, Reply, Signers, play, steel_plate, vendor_site
from tests.servers import Server

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "order_bytes", "version": "1"},
}


@dataclass(frozen=True)
class Sizes:
    """Each has the server's instructions and the tool list in it."""

    text: int
    structured: int
    both: int


def size(value):
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


class Reader:
    """A client for `play` that keeps all it is told, and gathers the results as a model would."""

    def __init__(self, http, detail):
        self._http, self._detail, self._results = http, detail, {}
        self.start = [self._ask("initialize", HELLO)["instructions"], self._ask("tools/list", {})]
        self.replies = []

    def send(self, case_id, answer):
        if case_id:
            return self._call("answer_step", case_id=case_id, answer=answer)
        return self._call("start_case", process="procurement", answer=answer)

    def get(self, case_id):
        return self._call("get_case", case_id=case_id, detail=self._detail)

    @property
    def sizes(self):
        start = size(self.start)
        text = sum(len(reply["content"][0]["text"].encode()) for reply in self.replies)
        structured = sum(size(reply["structuredContent"]) for reply in self.replies)
        return Sizes(start + text, start + structured, start + text + structured)

    def _call(self, tool, **arguments):
        self.replies.append(self._ask("tools/call", {"name": tool, "arguments": arguments}))
        case = self.replies[-1]["structuredContent"]
        self._results = self._results | case["results"]
        codes = tuple(error["code"] for error in case.get("errors", ()))
        at = case["open"][0]["step"]["name"] if case["open"] else None
        return Reply(case["case_id"], case["state"], at, self._results, codes)

    def _ask(self, method, params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self._http.post(f"/mcp?detail={self._detail}", json=request).json()["result"]


def order(server, token, sign, detail, *, mistakes):
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    with (
        httpx.Client(base_url=server.url, headers=headers, timeout=60, trust_env=False) as http,
        vendor_site() as site,
    ):
        reader = Reader(http, detail)
        play([m for m in steel_plate(site) if mistakes or not m.refused], reader, sign)
        return reader


def main():
    print("| Replies | Refusals | Text, kB | Structured, kB | Both, kB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, Server(folder, env=ENVIRONMENT) as server:
        token, sign = server.add_agent("bot", *AGENT_ROLES), Signers(server)
        for detail in ("brief", "full"):
            for mistakes in (False, True):
                reader = order(server, token, sign, detail, mistakes=mistakes)
                refusals = sum("errors" in reply["structuredContent"] for reply in reader.replies)
                sizes = " | ".join(f"{n / 1000:.1f}" for n in vars(reader.sizes).values())
                print(f"| {detail.capitalize()} | {refusals} | {sizes} |")


if __name__ == "__main__":
    main()
