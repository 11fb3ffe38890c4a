"""The only place that wires services together, and the ASGI application that runs them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import httpx
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from starlette.applications import Starlette
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from stepsign.auth.accounts import anonymous
from stepsign.auth.authenticator import Authenticator
from stepsign.auth.company.identity import Authenticate
from stepsign.auth.company.logins import CompanyLogin
from stepsign.auth.company.openid import Provider
from stepsign.auth.did import own_did
from stepsign.auth.did.resolver import Resolver
from stepsign.auth.oauth.assistants import Assistants
from stepsign.auth.passkeys import Passkeys
from stepsign.core.definition.process import Process
from stepsign.core.errors import DefinitionError, StepsignError
from stepsign.engine import events, webhooks
from stepsign.engine.agents import queue
from stepsign.engine.change_feed import ChangeFeed
from stepsign.engine.commands import Commands
from stepsign.engine.configure import configure
from stepsign.engine.engine import Engine
from stepsign.engine.jobs import children, documents, notifications, signer_mail, step_webhooks
from stepsign.engine.jobs.effects import Effects
from stepsign.engine.jobs.schedules import Schedules
from stepsign.engine.jobs.ungated import Ungated
from stepsign.engine.jobs.worker import Worker
from stepsign.engine.letters import delivery
from stepsign.engine.letters.links import Links
from stepsign.engine.live_case import LiveServices
from stepsign.engine.messages import Outcome
from stepsign.engine.outbound import Outbound
from stepsign.engine.people import People, enter_hand_overs
from stepsign.engine.queries import Queries
from stepsign.engine.record_import import RecordImport
from stepsign.engine.signers import review_proposals
from stepsign.engine.transaction import CommitHook, Transactions
from stepsign.extras import require
from stepsign.first_run import start_signing, warn_of_unknown_roles, welcome
from stepsign.http import errors
from stepsign.http.base_url import MOUNT_PATH, is_loopback
from stepsign.ops import logs
from stepsign.ops.health import Health
from stepsign.ops.metrics import Metrics
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.outbound.llm.providers import chat_model
from stepsign.outbound.llm.spans import LanguageModel
from stepsign.outbound.mcp.client import Tools
from stepsign.protocols.anp.dht.service import DhtService
from stepsign.settings.model import Settings, cipher_of, load_settings
from stepsign.store import records
from stepsign.store.case_cache import CaseCache
from stepsign.store.database import Store
from stepsign.store.identity.secrets import reseal, secret, signing_key
from stepsign.store.jobs import scheduling
from stepsign.store.upgrade.install import install

Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, eq=False)
class Services(Engine):
    """The engine, and what only its owner may touch."""

    store: Store
    worker: Worker
    schedules: Schedules
    outbound: Outbound
    network: DhtService
    hooks: list[CommitHook]
    tasks: list[Callable[[], Coroutine[None, None, None]]]

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """The background tasks run for as long as this lasts."""
        running = [asyncio.create_task(task()) for task in self.tasks]
        try:
            yield
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            await self.outbound.tools.close()


def wire(
    declared: Sequence[Process],
    settings: Settings,
    clock: Clock = system_clock,
    authenticate: Authenticate | None = None,
) -> Services:
    """Opens the database and brings it up to date."""
    http, tools = SafeHttpClient(settings.allow_hosts), Tools(settings.mcp_servers)
    network, model = DhtService(settings), language_model(settings)
    processes = configure(declared, settings)
    notifications.check_urls(settings)
    if any(agent.sign for agent in settings.agents.values()):
        require("http_message_signatures", "anp")
    cipher = cipher_of(settings)
    login = settings.login
    with ExitStack() as on_error:
        store = Store(settings.db, cipher)
        on_error.callback(store.close)
        tables = install(store, processes.values(), clock())
        with store.writing() as db:
            reseal(db, cipher)
            salt, mcp_key = secret(db, "case ids", cipher), secret(db, "mcp request state", cipher)
            key, link_key = signing_key(db, cipher), secret(db, "links", cipher)
            provider = Provider(login, secret(db, "logins", cipher)) if login else None
        on_error.pop_all()

    feed, cache, guest = ChangeFeed(), CaseCache(), anonymous(processes.values())
    worker = Worker(store, processes, clock, timedelta(seconds=settings.lease_seconds))
    notifier = notifications.Notifications(store, processes, settings)
    hooks: list[CommitHook] = [scheduling.jobs_for, notifier.jobs_for]
    hooks += [records.keep_version, documents.jobs_for, delivery.jobs_for]
    role_webhooks = step_webhooks.StepWebhooks(settings, http, clock)
    to_signers = signer_mail.SignerMail(store, processes, settings)
    hooks += [role_webhooks.jobs_for, to_signers.jobs_for, enter_hand_overs]
    transactions = Transactions(store, processes, tables, clock, cache, feed, hooks, worker.wake)
    for process in processes.values():
        review_proposals(transactions, process)
    signing = partial(_signing, key, settings)
    outbound = Outbound(http, tools, model, settings.agents, signing, network.find)
    live, queries = LiveServices(transactions, outbound), Queries(store, processes, cache)
    callers_webhooks = webhooks.Webhooks(
        store, processes, clock, outbound, guest if settings.open else None, worker.wake, _push
    )
    commands, incoming = Commands(transactions, queries, live, salt), events.Events(live, guest)
    schedules = Schedules(store, processes.values(), commands, clock)
    effects = Effects(live, children.Children(transactions, commands))
    resolver, papers = Resolver(store, http, clock), documents.Documents(store, processes)
    links = Links(transactions, commands, link_key)
    letters = delivery.Delivery(transactions, links, papers, outbound, settings)
    worker.handlers |= {
        "effect": effects.run,
        "undo": effects.undo,
        "preview": effects.preview,
        "deadline": effects.fire,
        "step": Ungated(live).run,
        "event": incoming.take_kept,
        "question": effects.watch_question,
        "child": effects.resume_parent,
        "signers": effects.void_signatures,
        documents.KIND: papers.keep,
        delivery.KIND: letters.deliver,
        notifications.KIND: notifier.deliver,
        signer_mail.KIND: to_signers.deliver,
        step_webhooks.KIND: role_webhooks.deliver,
        queue.RESERVATION: queue.expire,
        webhooks.KIND: callers_webhooks.deliver,
    }
    company = CompanyLogin(store, clock, provider, authenticate)
    return Services(
        settings=settings,
        processes=processes,
        clock=clock,
        key=key,
        mcp_key=mcp_key,
        assistants=Assistants(store, clock, http),
        auth=Authenticator(store, settings, clock, resolver, guest, company),
        commands=commands,
        events=incoming,
        people=People(transactions, settings.timezone),
        passkeys=Passkeys(store, clock),
        imports=RecordImport(transactions, commands),
        schedules=schedules,
        queries=queries,
        queue=queue.Queue(store, processes, clock, feed),
        documents=papers,
        links=links,
        webhooks=callers_webhooks,
        feed=feed,
        store=store,
        worker=worker,
        outbound=outbound,
        network=network,
        hooks=hooks,
        tasks=[
            worker.serve,
            partial(store.listen, feed.publish, feed.wake_all),
            resolver.serve,
            schedules.serve,
        ],
    )


def routed(services: Services) -> ASGIApp:
    from stepsign.routes import router  # the protocols' SDKs are slow to import

    metrics = Metrics(services, services.store)
    services.hooks.extend([metrics.count, logs.trace])
    return router(services, Health(services.store), metrics)


def create_app(
    *processes: Process, authenticate: Authenticate | None = None, **settings: Any
) -> "App":
    """An app that serves these processes, on its own or mounted in another.

    Keyword arguments are settings. The database is opened when the app starts. To mount it,
    give it `public_url`, and give the outer app its `lifespan`. `authenticate` takes a request,
    and gives the `Identity` of whoever is logged in to the outer app, or None.
    """
    if not processes:
        raise DefinitionError("Give create_app at least one process.")
    return App(processes, load_settings(processes, settings), authenticate=authenticate)


class App:
    def __init__(
        self,
        processes: Sequence[Process],
        settings: Settings,
        clock: Clock = system_clock,
        authenticate: Authenticate | None = None,
    ) -> None:
        if authenticate and settings.login:
            raise StepsignError("Give authenticate or the setting login, not both.")
        if settings.open and not is_loopback(settings.host):
            raise StepsignError("--open lets anyone in, so it needs --host 127.0.0.1.")
        configure(processes, settings)  # so that a mistake shows at import
        self._processes = processes
        self._settings = settings
        self._clock = clock
        self._authenticate = authenticate
        self._running: tuple[Services, ASGIApp] | None = None
        self._serving: AsyncExitStack | None = None
        self._starting = asyncio.Lock()
        self._lifespan = Router(lifespan=self.lifespan)

    def open(self, url: str | None = None) -> tuple[Services, ASGIApp]:
        if self._running is None:
            engine = wire(self._processes, self._settings, self._clock, self._authenticate)
            engine.tasks.extend(engine.network.services(self._processes, engine.key))
            self._running = engine, routed(engine)
            start_signing(engine, engine.store)
            warn_of_unknown_roles(engine)
            welcome(engine, engine.store, url or self._settings.url)
        return self._running

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(scope, receive, send)
            return
        # Where the outer app does not run our lifespan, the first request starts it.
        running = self._running if self._serving else None
        _, routes = running or await self._start(self._reached_at(scope))
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            routes = errors.NUL_IN_URL
        await routes({**scope, MOUNT_PATH: scope.get("root_path", "")}, receive, send)

    async def _start(self, url: str | None = None) -> tuple[Services, ASGIApp]:
        async with self._starting:
            engine, routes = await asyncio.to_thread(self.open, url)
            if self._serving is None:
                self._serving = AsyncExitStack()
                await self._serving.enter_async_context(engine.serving())
            return engine, routes

    def _reached_at(self, scope: Scope) -> str | None:
        """From the socket: a login link must not go to whatever host a stranger's header names."""
        host, port = scope.get("server") or ("", None)
        if self._settings.public_url or port is None:
            return None
        host = f"[{host}]" if ":" in host else host
        return f"{scope['scheme']}://{host}:{port}{scope.get('root_path', '')}"

    @asynccontextmanager
    async def lifespan(self, outer: object = None) -> AsyncIterator[None]:
        """Opens the database and runs effects and deadlines; at the end, lets effects finish."""
        if isinstance(outer, Starlette) and not self._settings.public_url:
            raise StepsignError(
                "A mounted app needs its address for the links that it prints and sends. Give "
                'create_app one with the prefix, such as public_url="http://127.0.0.1:8000/work".'
            )
        engine, _ = await self._start()
        try:
            yield
        finally:
            if self._serving:
                await self._serving.aclose()
            self._running = self._serving = None
            engine.store.close()


def language_model(settings: Settings) -> LanguageModel | None:
    chat, url = settings.model, str(settings.model_url) if settings.model_url else None
    if chat is None:
        if url:
            raise StepsignError("STEPSIGN_MODEL_URL needs STEPSIGN_MODEL, the model's name there.")
        return None
    if isinstance(chat, str):
        chat = chat_model(chat, url, settings.model_key, settings.model_timeout)
    return LanguageModel(chat, settings.model_timeout)


def _signing(key: Ed25519PrivateKey, settings: Settings) -> httpx.Auth:
    from stepsign.auth.did.http_signatures import Signing  # of an extra

    return Signing(key, own_did(key, settings.url))


def _push(hook: webhooks.Webhook, outcome: Outcome) -> tuple[dict[str, str], bytes]:
    from stepsign.protocols.a2a.push import push_request  # the SDK is slow to import

    return push_request(hook, outcome)
