"""The load generator. It shares the server's cores, so it uses bare sockets and parses little.

A workload is an async generator that runs one case through `post`, and yields after each step.
"""

import asyncio
import itertools
import json
import re
import time
import uuid

from tests.scenario import steel_plate

PATH = "/agents/bench/a2a"
STEPS = [f"step_{number:02}" for number in range(1, 17)]
ANSWERS = [
    {"step": step, "vendor": "Sample Steel", "quantity": 50, "note": "Hot-rolled plate, 6 mm"}
    for step in STEPS
]
LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
DIGEST = re.compile(rb'"digest": ?"([^"]+)"')


class Lane:
    """One case after another. A case that a round leaves unfinished goes on in the next."""

    def __init__(self, workload, ports):
        self._workload, self._ports = workload, ports
        self._case = None
        self._done = 0

    async def connect(self):
        self._streams = [await asyncio.open_connection("127.0.0.1", port) for port in self._ports]
        self._turns = itertools.cycle(zip(self._ports, self._streams, strict=True))

    def close(self):
        for _, writer in self._streams:
            writer.close()

    async def step(self):
        self._case = self._case or self._workload(self._post)
        await anext(self._case)
        self._done += 1
        if self._done == len(STEPS):
            await self._case.aclose()
            self._case, self._done = None, 0

    async def finish(self):
        while self._case:
            await self.step()

    async def run(self, seconds):
        """The time that each step took."""
        marks = [time.perf_counter()]
        while marks[-1] - marks[0] < seconds:
            await self.step()
            marks.append(time.perf_counter())
        return [after - before for before, after in itertools.pairwise(marks)]

    async def _post(self, path, token, payload):
        port, (reader, writer) = next(self._turns)
        body = json.dumps(payload)
        writer.write(
            f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer {token}\r\n"
            "A2A-Version: 1.0\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        reply = await reader.readexactly(int(LENGTH.search(head)[1]))
        expect(head.startswith(b"HTTP/1.1 200"), "status 200", reply)
        return reply


def expect(holds, wanted, reply):
    if not holds:
        raise RuntimeError(f"Expected {wanted}, but the reply was {reply.decode()[:2000]}")


async def a2a_forms(post, token="none"):
    case = None
    for answer, following in itertools.zip_longest(ANSWERS, STEPS[1:]):
        reply = await post(PATH, token, _message(case, answer))
        _check_task(reply, following)
        case = case or json.loads(reply)["result"]["task"]["id"]
        yield


async def plain_forms(post):
    case = None
    for answer, following in itertools.zip_longest(ANSWERS, STEPS[1:]):
        reply = await post(PATH, "none", {"case": case, "answer": answer})
        moved = following.encode() in reply if following else json.loads(reply)["completed"]
        expect(moved, following or "a completed case", reply)
        case = case or json.loads(reply)["case"]
        yield


async def order(post, token, signers, site):
    """The steel plate order, less the moves that leave it where it was."""
    moves = [move for move in steel_plate(site) if not move.refused and isinstance(move.send, dict)]
    case = None
    for move in moves:
        reply = await post("/agents/procurement/a2a", token, _message(case, move.send))
        if move.signed_by:
            expect(digest := DIGEST.search(reply), "a proposal", reply)
            verdict = {"step": move.send["step"], "digest": digest[1].decode()}
            path = f"/api/cases/{case}/signatures"
            await post(path, signers[move.signed_by], verdict | {"decision": "approve"})
        else:
            _check_task(reply, move.at)
        case = case or json.loads(reply)["result"]["task"]["id"]
        yield


def _message(case, answer):
    message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [{"data": answer}]}
    params = {"message": message | ({"taskId": case} if case else {})}
    return {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}


def _check_task(reply, following):
    if following:
        asked = b"TASK_STATE_INPUT_REQUIRED" in reply and following.encode() in reply
        expect(asked, following, reply)
    else:
        expect(b"TASK_STATE_COMPLETED" in reply, "a completed task", reply)
        results = json.loads(reply)["result"]["task"]["artifacts"]
        expect(len(results) == len(STEPS), "a result for each step", reply)
