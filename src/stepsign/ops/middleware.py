"""What happens around every request, whichever protocol or page it is for."""

import time

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stepsign.http.quota import USAGE, Totals, Usage
from stepsign.http.rate_limit import UNCHARGED, RateLimit
from stepsign.ops.metrics import Metrics

RETRY_SECONDS = {429: "1", 503: "2"}


class RequestMiddleware:
    def __init__(self, app: ASGIApp, limit: RateLimit, metrics: Metrics) -> None:
        self._app = app
        self._limit = limit
        self._metrics = metrics
        self._totals = Totals()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, streaming, ended = time.perf_counter(), False, False
        scope[UNCHARGED] = self._limit
        scope[USAGE] = usage = Usage(self._totals, scope)

        def answered(status: int) -> None:
            # The route's pattern, since its path would hold a case id.
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.answered(route, status, time.perf_counter() - began)

        async def watch(message: Message) -> None:
            nonlocal streaming, ended
            if message["type"] == "http.response.start":
                answered(status := message["status"])
                message = {**message, "headers": list(message.get("headers", ()))}
                headers = MutableHeaders(raw=message["headers"])
                if status in RETRY_SECONDS:
                    headers.setdefault("Retry-After", RETRY_SECONDS[status])
                if usage.refused or status == 408:
                    headers["Connection"] = "close"
                if streaming := headers.get("content-type", "").startswith("text/event-stream"):
                    self._metrics.streams.inc()
            else:
                ended = not message.get("more_body")
            await send(message)

        try:
            await self._app(scope, receive, watch)
        except Exception:
            answered(500)
            raise
        finally:
            usage.release()
            if streaming:
                self._metrics.streams.dec()
        if streaming and not ended:  # at shutdown; a client would take it for a broken connection
            await send({"type": "http.response.body"})
