"""`/metrics`, for Prometheus. Labels hold only names that the code declares."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Never

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from sqlalchemy import Connection, func, select
from starlette.requests import Request
from starlette.responses import Response

from stepsign.auth.bearer import bearer, from_this_machine
from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.errors import Unavailable
from stepsign.engine.engine import Engine
from stepsign.store.database import Store
from stepsign.store.tables.system import FOR_A_ROLE, TRIED, outbox, waiting

_SECONDS = (0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, engine: Engine, store: Store) -> None:
        self._store = store
        self._engine = engine
        self._registry = own = CollectorRegistry()
        self._stored: list[Metric] = []
        ProcessCollector(registry=own)
        counter = partial(Counter, namespace="stepsign", registry=own)
        self._steps = counter("steps", "Finished steps.", ["process", "step"])
        self._refusals = counter("refusals", "Refusals, by first error.", ["process", "code"])
        self._events = counter("events", "Ledger entries.", ["process", "kind"])
        self._requests = counter("requests", "Responses.", ["route", "status"])
        self._seconds = Histogram(
            "stepsign_request_seconds",
            "Time until a response starts.",
            ["route"],
            registry=own,
            buckets=_SECONDS,
        )
        # Finding a metric by its labels takes longer than counting does.
        self._of = cache(lambda metric, *labels: metric.labels(*labels))
        self.streams = Gauge("stepsign_open_streams", "Open event streams.", registry=own)

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._of(self._requests, route, status).inc()
        self._of(self._seconds, route).observe(seconds)

    def count(self, _: Connection, change: Change) -> Iterable[Never]:
        process = change.process.name
        for event in (entry.event for entry in change.ledger):
            self._of(self._events, process, event.kind).inc()
            if isinstance(event, events.Finished):
                self._of(self._steps, process, event.step).inc()
        if change.problems:
            self._of(self._refusals, process, change.problems[0].code).inc()
        return ()

    def collect(self) -> Iterable[Metric]:
        up = GaugeMetricFamily(
            "stepsign_database_up", "Whether the database can be read.", int(bool(self._stored))
        )
        return (*self._registry.collect(), up, *self._stored)

    async def endpoint(self, request: Request) -> Response:
        engine = self._engine
        # With a public URL there may be a proxy here, which makes every caller look local.
        if engine.settings.public_url or not from_this_machine(request, engine.auth):
            await bearer(request, engine.auth)
        stored = []
        with suppress(Unavailable):
            stored = await self._store.read(self._read)
        self._stored = stored
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self), media_type=media_type)

    def _read(self, connection: Connection) -> list[Metric]:
        now = self._engine.clock()
        backlog = GaugeMetricFamily(
            "stepsign_outbox_backlog", "Jobs that are due or being retried.", labels=["kind"]
        )
        # Each half has an index, so the deadlines of waiting cases are not read.
        job = select(outbox.c.kind, outbox.c.due_at)
        due, retried = job.where(outbox.c.due_at <= now), job.where(outbox.c.due_at > now, TRIED)
        behind = due.union_all(retried).subquery()
        jobs = select(behind.c.kind, func.count(), func.min(behind.c.due_at))
        oldest = now
        for kind, count, due_at in connection.execute(jobs.group_by(behind.c.kind)):
            backlog.add_metric([kind], count)
            oldest = min(oldest, due_at)
        late = (now - oldest).total_seconds()
        doubts = select(func.count()).where(FOR_A_ROLE, waiting.c.awaits == "resolution")
        return [
            backlog,
            GaugeMetricFamily("stepsign_outbox_age_seconds", "How late the oldest job is.", late),
            GaugeMetricFamily(
                "stepsign_effects_in_doubt",
                "Effects whose outcome a person must settle.",
                connection.execute(doubts).scalar_one(),
            ),
        ]
