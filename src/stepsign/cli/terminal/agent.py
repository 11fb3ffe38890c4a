"""The line to one agent: the official SDK's client, with retries and errors fit for a person."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import TypeVar

import httpx
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.client.errors import AgentCardResolutionError
from a2a.types import a2a_pb2 as pb
from a2a.utils.errors import A2AError, TaskNotFoundError
from google.protobuf.json_format import ParseError

from stepsign.cli.display import plain
from stepsign.core.errors import StepsignError

T = TypeVar("T")

PAUSES = (0.5, 1, 2, 4, 8, 15, 30)  # seconds before each new try
_CARDS = (".well-known/agent-card.json", ".well-known/agent.json")
_PASSING = (429, 502, 503, 504)
_BELOW_THE_AGENT = re.compile(r"/(\.well-known/agent(-card)?\.json|a2a|rest)$")


class Agent:
    def __init__(self, url: str, token: str, note: Callable[[str], None]) -> None:
        self._url, self._token, self._note = url.strip().rstrip("/"), token, note
        try:
            self._home = httpx.URL(self._url)
        except httpx.InvalidURL:
            self._home = httpx.URL()
        if self._home.scheme not in ("http", "https") or not self._home.host:
            raise _error("Give the agent's whole URL, such as http://127.0.0.1:10002.")
        if not re.fullmatch("[!-~]*", token):
            raise _error("The token has a space or a character that is not ASCII. Copy it again.")
        self._runner = asyncio.Runner()
        self._http = httpx.AsyncClient(auth=self._sign, timeout=httpx.Timeout(660, connect=10))

    def connect(self) -> pb.AgentCard:
        card = self._runner.run(self._card())
        config = ClientConfig(
            httpx_client=self._http, supported_protocol_bindings=["JSONRPC", "HTTP+JSON"]
        )
        try:
            self._client = ClientFactory(config).create(card)
        except ValueError:
            raise _error("The agent's card offers neither JSON-RPC nor HTTP+JSON.") from None
        return card

    def send(self, message: pb.Message, heard: Callable[[pb.StreamResponse], None]) -> None:
        """Each try carries the same message id, by which the agent knows a repeat."""

        async def attempt() -> None:
            async for event in self._client.send_message(pb.SendMessageRequest(message=message)):
                heard(event)

        self._runner.run(self._persist(attempt))

    def get(self, task_id: str) -> pb.Task:
        request = pb.GetTaskRequest(id=task_id)
        return self._runner.run(self._persist(lambda: self._client.get_task(request)))

    def close(self) -> None:
        self._runner.run(self._http.aclose())
        self._runner.close()

    def _sign(self, request: httpx.Request) -> httpx.Request:
        if self._token and self._is_home(request.url):
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _is_home(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc) == (self._home.scheme, self._home.netloc)

    async def _card(self) -> pb.AgentCard:
        for base in dict.fromkeys([self._url, _BELOW_THE_AGENT.sub("", self._url)]):
            for path in _CARDS:
                try:
                    resolver = A2ACardResolver(self._http, base)
                    return await resolver.get_agent_card(path, {"timeout": 20})
                except AgentCardResolutionError as error:
                    if isinstance(error.__cause__, httpx.RequestError):
                        raise _error(f"Nothing answers at {self._url}. Check the URL.") from None
                    if error.status_code in (401, 403):
                        raise self._turned_away(self._home) from None
        raise _error(f"There is no agent card at {self._url}. Check the URL.")

    async def _persist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        pauses = iter(PAUSES)
        while True:
            try:
                return await attempt()
            except TaskNotFoundError:
                raise _error("The agent has no such case that you may see.") from None
            except (A2AError, ParseError, ValueError, httpx.InvalidURL) as error:
                self._raise_unless_passing(error)
            if (pause := next(pauses, None)) is None:
                raise _error(f"The agent at {self._url} no longer answers.")
            self._note(f"No answer. Trying again in {pause} s.")
            await asyncio.sleep(pause)

    def _raise_unless_passing(self, error: Exception) -> None:
        cause = error.__cause__ or error.__context__
        if isinstance(cause, httpx.HTTPStatusError):
            status = cause.response.status_code
            if status in (401, 403):
                raise self._turned_away(cause.request.url) from None
            if status == 413:
                raise _error("The message is too large for the agent. Attach less.") from None
            if status in _PASSING:
                return
        elif isinstance(cause, httpx.RequestError):
            return
        raise _error(f"The agent gave an error: {error}") from None

    def _turned_away(self, url: httpx.URL) -> StepsignError:
        if not self._token:
            return _error("The agent needs a token. Give --token, or set STEPSIGN_TOKEN.")
        if self._is_home(url):
            return _error("The agent refused the token. Check --token or STEPSIGN_TOKEN.")
        return _error(
            f"The card points to {url}, so your token was not sent. If you trust that address, "
            "give it as the URL."
        )


def _error(text: str) -> StepsignError:
    return StepsignError(plain(" ".join(text.split())[:500]).plain)
