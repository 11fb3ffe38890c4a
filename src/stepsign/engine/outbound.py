"""The ways out of the server that a step's code can use."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

import httpx

from stepsign.outbound.http.client import SafeHttpClient
from stepsign.outbound.llm.spans import LanguageModel
from stepsign.outbound.mcp.client import Tools
from stepsign.settings.model import RemoteAgent


@dataclass
class Outbound:
    http: SafeHttpClient
    tools: Tools
    model: LanguageModel | None
    agents: Mapping[str, RemoteAgent]
    signing: Callable[[], httpx.Auth]  # signs each request as this server
    # From a capability and the DIDs that may offer it, to each one's DID and endpoint.
    find: Callable[[str, Sequence[str]], Awaitable[list[tuple[str, str]]]]
