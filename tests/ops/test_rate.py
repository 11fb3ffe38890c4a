from functools import partial

import pytest

from stepsign.http.rate_limit import RateLimit, TooFast
from tests.protocols.a2a.wire import TRIP, Wire


def test_a_caller_has_a_burst_and_then_the_rate():
    now = 0
    limit = RateLimit(4, lambda: now)
    for now, allowed in ((0, 8), (0.5, 2), (1000, 8)):  # noqa: B007 - the clock reads it
        for _ in range(allowed):
            limit.take("bot")
        with pytest.raises(TooFast):
            limit.take("bot")
        limit.take("other")


def test_every_door_says_429_and_when_to_come_back(serve, monkeypatch):
    monkeypatch.setattr("stepsign.routes.RateLimit", partial(RateLimit, clock=lambda: 0))
    site = serve(rate_limit=2)
    token = site.token("person", "clerk")
    site.http.post("/login", data={"token": token})
    assert [site.http.get("/ui").status_code for _ in range(4)] == [200] * 4

    wires = [Wire(site.http, token, binding) for binding in ("1.0", "0.3", "rest")]
    replies = [wire.call("send", message=wire.message(TRIP)) for wire in wires]
    replies += [site.http.get(path) for path in ("/ui", "/inbox", "/api/cases", "/ui/events")]
    for reply in replies:
        assert (reply.status_code, reply.headers["retry-after"]) == (429, "1")
        assert "Too many requests" in reply.text
    assert site.http.get("/healthz").status_code == 200
    assert site.agent("clerk").result("list")["totalSize"] == 0
