"""Reading what another server says of its agents. All of it is untrusted."""

import asyncio
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

import httpx
from pydantic import AfterValidator, AliasChoices, BaseModel, Field, ValidationError

from stepsign.core.errors import StepsignError
from stepsign.http.body import parse_json
from stepsign.outbound.http.address_policy import parse_url
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.protocols.anp.description import WELL_KNOWN

MAX_BYTES = 1_000_000  # of one document
MAX_PAGES = 20
MAX_AGENTS = 200
MAX_INTERFACES = 20  # of one agent
MAX_METHODS = 500  # of one interface
MAX_TEXT = 500
REQUEST_SECONDS = 10
SECONDS = 60
AT_ONCE = 8


@dataclass(frozen=True)
class Agent:
    name: str
    summary: str
    did: str  # as claimed: only a signature would prove it
    url: str
    endpoints: list[str]
    methods: list[str]
    human_authorization: bool


@dataclass(frozen=True)
class Skipped:
    url: str
    message: str


@dataclass
class Found:
    agents: list[Agent] = field(default_factory=list)
    problems: list[Skipped] = field(default_factory=list)


def _line(text: str) -> str:
    """One short line, which cannot pass for more rows of a listing."""
    return " ".join(text.split())[:MAX_TEXT]


Line = Annotated[str, AfterValidator(_line)]
M = TypeVar("M", bound=BaseModel)


class _Item(BaseModel):
    url: str = Field(alias="@id")


class _Page(BaseModel):
    type: Literal["CollectionPage"] = Field(alias="@type")
    items: list[Any]
    next: str | None = None


class _Server(BaseModel):
    url: str


class _Method(BaseModel):
    name: Line


class _OpenRpc(BaseModel):
    methods: list[_Method] = Field(max_length=MAX_METHODS)
    servers: list[_Server] = Field([], max_length=MAX_INTERFACES)


class _Interface(BaseModel):
    protocol: str = ""
    url: str | None = None
    content: Any = None
    human_authorization: bool = Field(False, alias="humanAuthorization")


class _Description(BaseModel):
    """ANP has a plain form and a JSON-LD one."""

    type: Literal["AgentDescription", "ad:AgentDescription", "Product"] = Field(
        validation_alias=AliasChoices("type", "@type")
    )  # the official SDK's servers call themselves a Product
    name: Line = Field(min_length=1)
    description: str | None = None
    did: Line | None = None
    interfaces: list[_Interface] = Field([], max_length=MAX_INTERFACES)


async def crawl(typed: str, allow_hosts: Iterable[str] = ()) -> Found:
    """The host that was typed may be a private one. The hosts that it links to may not."""
    start = parse_url(typed if "://" in typed else f"https://{typed.strip()}")
    if not (start.query or start.path.endswith((".json", WELL_KNOWN))):
        start = start.copy_with(path=start.path.rstrip("/").removesuffix(WELL_KNOWN) + WELL_KNOWN)
    crawler = _Crawler(SafeHttpClient([*allow_hosts, start.raw_host.decode()]))
    try:
        async with asyncio.timeout(SECONDS):
            await crawler.run(_link(str(start), ""))
    except TimeoutError:
        crawler.skip(str(start), f"Stopped after {SECONDS} seconds.")
    return crawler.found()


class _Crawler:
    def __init__(self, http: SafeHttpClient) -> None:
        self._http = http
        self._agents: dict[str, Agent | None] = {}  # in the order of the list; None until read
        self._problems: list[Skipped] = []

    def found(self) -> Found:
        return Found([agent for agent in self._agents.values() if agent], self._problems)

    def skip(self, url: str, message: str) -> None:
        self._problems.append(Skipped(_line(url), _line(message)))

    async def run(self, url: str) -> None:
        seen: set[str] = set()
        while url not in seen and len(seen) < MAX_PAGES:
            seen.add(url)
            following = None
            with self._trying(url):
                following = await self._page(url)
            if following is None:
                return
            url = following
        why = "its pages run in a circle" if url in seen else f"it has over {MAX_PAGES} pages"
        self.skip(url, f"Stopped reading the list: {why}.")

    async def _page(self, asked: str) -> str | None:
        """Reads a page's agents, and gives the next page."""
        url, document = await self._get(asked)
        if not self._agents and isinstance(document, dict) and "items" not in document:
            self._agents[url] = await self._agent(url, document)
            return None
        page, waiting = _read(_Page, document, "list of agents"), deque[str]()
        room = max(0, MAX_AGENTS - len(self._agents))
        for item in page.items[:room]:
            with self._trying(url):
                link = _link(url, _read(_Item, item, "entry").url)
                if link not in self._agents:
                    self._agents[link] = None
                    waiting.append(link)
        await asyncio.gather(*(self._read_agents(waiting) for _ in range(AT_ONCE)))
        if len(page.items) > room:
            raise StepsignError(f"Stopped reading the list: it has over {MAX_AGENTS} agents.")
        return _link(url, page.next) if page.next else None

    async def _read_agents(self, waiting: deque[str]) -> None:
        while waiting:
            with self._trying(url := waiting.popleft()):
                self._agents[url] = await self._agent(*await self._get(url))

    async def _agent(self, url: str, document: object) -> Agent:
        described = _read(_Description, document, "agent description")
        endpoints: list[str] = []
        methods: list[str] = []
        for interface in described.interfaces:
            if interface.protocol.lower() != "openrpc":
                continue
            with self._trying(url):
                source, content = url, interface.content
                if not content and interface.url:
                    source, content = await self._get(_link(url, interface.url))
                offered = _read(_OpenRpc, content, "OpenRPC interface")
                endpoints += [_link(source, server.url) for server in offered.servers]
                methods += [method.name for method in offered.methods]
        return Agent(
            described.name,
            _line((described.description or "").strip().partition("\n\n")[0]),
            described.did or "",
            url,
            list(dict.fromkeys(endpoints))[:MAX_INTERFACES],
            list(dict.fromkeys(methods))[:MAX_METHODS],
            any(interface.human_authorization for interface in described.interfaces),
        )

    async def _get(self, url: str) -> tuple[str, Any]:
        """The address after redirects, and the document."""
        accept = {"Accept": "application/json, application/ld+json"}
        reply = await self._http.request(
            "GET", url, headers=accept, max_bytes=MAX_BYTES, timeout=REQUEST_SECONDS
        )
        if reply.status != 200:
            raise StepsignError(f"No ANP document here: the server answers HTTP {reply.status}.")
        return reply.url, parse_json(reply.content)

    @contextmanager
    def _trying(self, url: str) -> Iterator[None]:
        """One bad document does not hide the others."""
        try:
            yield
        except StepsignError as error:
            self.skip(url, str(error))


def _read(model: type[M], document: object, what: str) -> M:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        why = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        raise StepsignError(f"Not a valid {what}. {where}{where and ': '}{why}.") from None


def _link(base: str, link: str) -> str:
    try:
        return str(parse_url(httpx.URL(base).join(link).copy_with(fragment=None)))
    except (httpx.InvalidURL, ValueError, StepsignError):
        raise StepsignError("It holds a link that is no plain http(s) URL.") from None
