"""Delegation to agents that are found. The nodes are real; the agents are listeners."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from anyio.from_thread import start_blocking_portal
from starlette.testclient import TestClient

from stepsign import create_app
from stepsign.core.errors import StepsignError
from stepsign.protocols.anp.dht.node import bind, node_on
from stepsign.protocols.anp.dht.records import key_of
from stepsign.protocols.anp.dht.service import look_up
from stepsign.testing import Harness
from tests.engine.delegation.parts import buyer, listener, settle, start
from tests.ops.waiting import eventually
from tests.protocols.anp.dht.nodes import ANY_PORT, Publisher, network


@pytest.fixture
def market():
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        [node] = stack.enter_context(portal.wrap_async_context_manager(network(1)))

        def maker(publisher, name, lasts=600):
            def respond(request):
                if server.down:
                    return None
                if request.command == "GET":
                    interface = {"url": server.url, "protocolBinding": "JSONRPC"}
                    return (
                        200,
                        {"supportedInterfaces": [interface | {"protocolVersion": "1.0"}]},
                        {},
                    )
                task = {"id": "t", "status": {"state": f"TASK_STATE_{server.state}"}}
                task["artifacts"] = [{"artifactId": "a", "parts": [{"text": name}]}]
                result = {"task": task} if request.rpc["method"] == "SendMessage" else task
                return 200, {"jsonrpc": "2.0", "id": request.rpc["id"], "result": result}, {}

            server = stack.enter_context(listener(respond))
            server.down, server.state = False, "COMPLETED"
            portal.call(node.publish, publisher.record("make", server.url, lasts))
            return server

        def harness(*trusted, allow_hosts=("127.0.0.1",)):
            entry = {"capability": "make", "trusted": [each.did for each in trusted], "sign": True}
            settings = {"agents": {"maker": entry}, "network": {"bootstrap": str(node.address)}}
            return stack.enter_context(Harness(buyer, allow_hosts=allow_hosts, **settings))

        yield SimpleNamespace(maker=maker, harness=harness)


def test_the_first_trusted_agent_that_answers_gets_a_signed_call(market):
    absent, down, up = Publisher(), Publisher(), Publisher()
    stranger, chosen = market.maker(Publisher(), "stranger"), market.maker(up, "up")
    market.maker(down, "down").down = True
    _, reply = start(market.harness(absent, down, up))
    assert reply.results["work"]["text"] == "up"
    assert not stranger.seen
    assert "signature" in chosen.seen[-1].headers
    assert "authorization" not in chosen.seen[-1].headers


def test_an_effect_stays_with_its_choice_and_follows_it_to_a_new_address(market):
    preferred, second = Publisher(), Publisher()
    old = market.maker(second, "old")
    old.state = "WORKING"
    harness = market.harness(preferred, second)
    agent, reply = start(harness)
    assert reply.state == "working"
    latecomer, old.down = market.maker(preferred, "preferred"), True
    moved = market.maker(second, "moved", lasts=700)
    assert settle(harness, agent, reply).results["work"]["text"] == "moved"
    assert [request.rpc["method"] for request in moved.seen if request.rpc] == ["GetTask"]
    assert not latecomer.seen


def test_a_private_endpoint_is_not_called_unless_it_is_allowed(market):
    server = market.maker(trusted := Publisher(), "private")
    harness = market.harness(trusted, allow_hosts=())
    assert "STEPSIGN_ALLOW_HOSTS" in settle(harness, *start(harness)).text
    assert not server.seen


def test_with_no_trusted_publisher_the_caller_is_told(market):
    market.maker(Publisher(), "stranger")
    harness = market.harness(Publisher())
    assert "No DID of agents.maker.trusted publishes make" in settle(harness, *start(harness)).text


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"trusted": []}, "DIDs that are trusted"),
        ({"url": "http://127.0.0.1:1"}, "either a url"),
        ({"token": "secret"}, "never sent a token"),
        ({"trusted": ["did:wba:example.com"]}, "give a did:key"),
        ({}, "needs network.bootstrap"),
    ],
)
def test_a_bad_entry_is_refused(entry, said):
    with pytest.raises(StepsignError, match=said):
        Harness(buyer, agents={"maker": {"capability": "make", "trusted": Publisher().did} | entry})


@pytest.mark.usefixtures("impatient")
def test_a_server_starts_with_its_peer_down_and_publishes_once_it_is_up(tmp_path, caplog):
    silent = bind(ANY_PORT)
    peer = ANY_PORT._replace(port=silent.getsockname()[1])
    settings = {"bind": "127.0.0.1:0", "bootstrap": str(peer), "publish": True}
    app = create_app(buyer, db=tmp_path / "s.db", network=settings)
    with TestClient(app) as client, start_blocking_portal() as portal:
        assert client.get("/healthz").status_code == 200
        eventually(lambda: "keeps trying" in caplog.text)
        with portal.wrap_async_context_manager(node_on(silent)) as node:
            eventually(lambda: node.storage.under(key_of("buyer")))
            [record] = portal.call(look_up, [peer], "buyer")
    assert record.endpoint.endswith("/agents/buyer")


def test_a_taken_port_stops_the_start(tmp_path):
    with bind(ANY_PORT) as taken:
        settings = {"bind": f"127.0.0.1:{taken.getsockname()[1]}"}
        with pytest.raises(StepsignError, match=r"Choose another network\.bind"):
            create_app(buyer, db=tmp_path / "s.db", network=settings).open()
