"""What waits for a caller: asked for, reserved, and sent to a webhook."""

import asyncio
import hmac
import json
from base64 import b64encode
from datetime import timedelta
from queue import Queue

import pytest
from pydantic import BaseModel

from stepsign import Process, Signer
from stepsign.core.errors import BadRequest, StepsignError
from stepsign.protocols.operations import OPERATIONS
from stepsign.testing import Harness
from tests.engine.delegation.parts import listener
from tests.web.site import URL, running

KEY = b"k" * 32


class Note(BaseModel):
    text: str


ticket = Process("ticket")
ticket.ask("report", Note)
ticket.ask("triage", Note, role="support", trigger="agent", signers=[Signer("manager")])


@pytest.fixture(params=["sqlite", "postgres"])
async def site(request, tmp_path):
    on_postgres = request.param == "postgres"
    db = request.getfixturevalue("postgres_db") if on_postgres else tmp_path / "test.db"
    with running(ticket, db=db) as site:
        tokens = {
            "user": site.add("user", "person"),
            "bot": site.add("bot", "agent", "support"),
            "boss": site.add("boss", "person", "manager"),
        }

        async def call(name, operation, **given):
            caller = await site.engine.auth.identify(tokens[name])
            return (await OPERATIONS[operation](site.engine, caller, URL, given)).data

        async def report():
            case = await call("user", "start_case", process="ticket", answer={"text": "help"})
            return case["case_id"]

        site.call, site.report = call, report
        async with site.app.lifespan():
            yield site


def steps(page):
    return [(c["case_id"], w["step"], w["awaits"]) for c in page["cases"] for w in c["waiting"]]


@pytest.mark.anyio
async def test_a_wait_ends_when_a_step_opens_for_the_caller(site):
    async def mine(name, **more):
        return await site.call(name, "list_cases", mine=True, **more)

    assert steps(await mine("bot", wait=0.01)) == []
    waiting = asyncio.create_task(mine("bot", wait=600))
    await asyncio.sleep(0.05)
    first = await site.report()
    page = await waiting
    assert steps(page) == [(first, "triage", "answer")]
    assert steps(await mine("user")) == steps(await mine("bot", triggers=["search"])) == []

    waiting = asyncio.create_task(mine("bot", wait=600, seen=page["mark"]))
    await asyncio.sleep(0.05)
    second = await site.report()
    assert [id for id, *_ in steps(await waiting)] == [first, second]
    token = (await mine("bot", limit=1))["next_page"]
    assert steps(await mine("bot", page=token)) == [(second, "triage", "answer")]

    await site.call("bot", "answer_step", case_id=first, answer={"text": "done"})
    assert steps(await mine("bot")) == [(second, "triage", "answer")]
    assert steps(await mine("boss")) == [(first, "triage", "signature")]
    with pytest.raises(BadRequest, match="mine"):
        await site.call("bot", "list_cases", wait=1)


@pytest.mark.anyio
async def test_one_worker_at_a_time_has_a_step(site):
    id = await site.report()

    async def reserve(worker, name="bot", **more):
        given = {"case_id": id, "step": "triage", "worker": worker}
        return (await site.call(name, "reserve_work", **given, **more))["reserved"]

    assert not await reserve("a", "user")
    won = await asyncio.gather(*map(reserve, "abcd"))
    assert sum(won) == 1
    winner = "abcd"[won.index(True)]
    await reserve("e", seconds=0)
    assert [await reserve("e"), await reserve(winner)] == [False, True]
    site.ahead += timedelta(seconds=61)
    assert [await reserve("e"), await reserve(winner)] == [True, False]
    await reserve("e", seconds=0)
    assert await reserve("f")
    await site.call("bot", "answer_step", case_id=id, answer={"text": "done"})
    assert not await reserve("f")


@pytest.fixture
def receiver():
    got, statuses = Queue(), iter([503])

    def respond(request):
        got.put((request.headers, request.body))
        return next(statuses, 204), b"", {}

    with listener(respond) as server:
        yield {"url": server.url, "secret": f"whsec_{b64encode(KEY).decode()}"}, got


def test_a_role_s_webhook_is_signed_and_tried_again(receiver):
    hook, got = receiver
    hooks = {"support": hook, "ticket:manager": hook}
    with Harness(ticket, step_webhooks=hooks, allow_hosts=["127.0.0.1"]) as office:
        id = office.person("user").open({"text": "secret"}).case_id
        office.advance(timedelta())
        office.advance(timedelta(seconds=5))
        office.agent("bot", "support").send(id, {"text": "done"}).accepted()
        office.advance(timedelta(seconds=5))
    failed, retried, signing = sent = list(got.queue)
    assert failed[0]["webhook-id"] == retried[0]["webhook-id"] != signing[0]["webhook-id"]
    for headers, body in sent:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        signature = b64encode(hmac.digest(KEY, signed, "sha256")).decode()
        assert headers["webhook-signature"] == f"v1,{signature}"
        assert b"secret" not in body
    fields = ("case_id", "process", "step", "role", "awaits")
    assert [[json.loads(body)[name] for name in fields] for _, body in sent[1:]] == [
        [id, "ticket", "triage", "support", "answer"],
        [id, "ticket", "triage", "manager", "signature"],
    ]


def test_a_private_host_is_not_reached_unless_allowed(receiver):
    hook, got = receiver
    with Harness(ticket, step_webhooks={"support": hook}) as office:
        office.person("user").open({"text": "help"})
        office.advance(timedelta(seconds=5))
        assert office.sql("SELECT kind FROM outbox") == [{"kind": "step webhook"}]
    assert got.empty()
    with pytest.raises(StepsignError, match="openssl rand"):
        Harness(ticket, step_webhooks={"support": hook | {"secret": "short"}})
