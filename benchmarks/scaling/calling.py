"""A plain client, which adds little to what it times."""

import http.client
import json
import socket
import time
import uuid
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def timed(call: Callable[..., object], *arguments: Any) -> float:
    """Milliseconds."""
    start = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - start) * 1000


class Client:
    def __init__(self, port: int, token: str) -> None:
        self._port = port
        self._headers = {
            "Host": f"127.0.0.1:{port}",
            "Authorization": f"Bearer {token}",
            "A2A-Version": "1.0",
            "Content-Type": "application/json",
        }

    def request(self, path: str, body: str | None = None) -> tuple[int, bytes]:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=300)
        connection.request("POST" if body else "GET", path, body, self._headers)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        return response.status, content

    def call(self, path: str, body: str | None = None, expected: int = 200) -> bytes:
        status, content = self.request(path, body)
        assert status == expected, (path, status, content[:300])
        return content

    def rpc(self, process: str, method: str, params: Json) -> Any:
        reply = json.loads(self.call(f"/agents/{process}/a2a", _request(method, params)))
        assert "result" in reply, reply
        return reply["result"]

    def task(
        self, process: str, parts: list[Json], case_id: str = "", metadata: Json | None = None
    ) -> Any:
        """Sends a message, and gives the task, whether or not it was refused."""
        message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": parts}
        message |= {"taskId": case_id} if case_id else {}
        message |= {"metadata": metadata} if metadata else {}
        return self.rpc(process, "SendMessage", {"message": message})["task"]

    def send(
        self, process: str, answer: Json, case_id: str = "", metadata: Json | None = None
    ) -> str:
        """Answers a step, and gives the case's id."""
        task = self.task(process, [{"data": answer}], case_id, metadata)
        parts = task["status"]["message"]["parts"]
        assert not any(part.get("data", {}).get("errors") for part in parts), parts
        return str(task["id"])

    def subscribe(self, process: str, case_id: str) -> socket.socket:
        body = _request("SubscribeToTask", {"id": case_id})
        return self._stream(f"POST /agents/{process}/a2a", body)

    def watch(self, case_id: str) -> socket.socket:
        return self._stream(f"GET /ui/cases/{case_id}/events", "")

    def begin_upload(self, process: str) -> socket.socket:
        """A message whose last byte is not sent."""
        return self._stream(f"POST /agents/{process}/a2a", " " * 1000, unsent=1)

    def _stream(self, line: str, body: str, unsent: int = 0) -> socket.socket:
        stream = socket.create_connection(("127.0.0.1", self._port), timeout=60)
        headers = self._headers | {"Content-Length": len(body) + unsent}
        lines = [f"{line} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        stream.sendall("\r\n".join([*lines, "", body]).encode())
        return stream


def hear(stream: socket.socket, text: str) -> None:
    """Reads until the stream has sent this text."""
    heard = b""
    while text.encode() not in heard:
        more = stream.recv(1 << 20)
        assert more, f"The stream ended before it sent {text}"
        heard = heard[-len(text) :] + more


def _request(method: str, params: Json) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
