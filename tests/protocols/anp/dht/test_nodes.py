import asyncio
import json
import random

import pytest
import umsgpack
from typer.testing import CliRunner

from stepsign.cli import app
from stepsign.core.errors import StepsignError
from stepsign.protocols.anp.dht.node import bind
from stepsign.protocols.anp.dht.records import key_of
from stepsign.protocols.anp.dht.service import look_up
from tests.protocols.anp.dht.nodes import ANY_PORT, Publisher, bad_records, network

pytestmark = pytest.mark.usefixtures("impatient")


def dids(records):
    return sorted(each.did for each in records)


def test_ten_publishers_among_thirty_nodes_are_found_also_after_eight_stop():
    async def scene():
        async with network(30) as nodes:
            publishers = [Publisher() for _ in range(10)]
            for node, publisher in zip(nodes, publishers, strict=False):
                await node.publish(publisher.record())
            assert dids(await look_up([nodes[-1].address], "quote")) == dids(publishers)
            # The worst eight to lose: those that hold the most.
            others = sorted(nodes[10:], key=lambda node: -len(node.storage.under(key_of("quote"))))
            for node in others[:8]:
                node.close()
            lookups = [look_up([others[-1].address], "quote")]
            lookups += [node.find("quote") for node in others[8::4]]
            for found in await asyncio.gather(*lookups):
                assert dids(found) == dids(publishers)

    asyncio.run(scene())


def test_the_command_lists_more_publishers_than_fit_a_datagram():
    async def scene():
        async with network(2) as (first, second):
            publishers = [Publisher() for _ in range(60)]
            for publisher in publishers:
                await first.publish(publisher.record())
            first.close()
            words = ["discover", "--capability", " Quote", "--bootstrap", str(second.address)]
            done = await asyncio.to_thread(CliRunner().invoke, app, [*words, "--json"])
            assert [each["did"] for each in json.loads(done.stdout)["agents"]] == dids(publishers)

    asyncio.run(scene())


def test_bad_records_that_a_node_hands_out_are_dropped():
    async def scene():
        async with network(1) as [liar]:
            honest = Publisher()
            liar.storage.under = lambda _: [*bad_records().values(), honest.record()]
            assert dids(await look_up([liar.address], "quote")) == [honest.did]

    asyncio.run(scene())


def test_malformed_datagrams_neither_stop_a_node_nor_reach_the_log(caplog):
    chance, an_id = random.Random(8), b"i" * 20
    bodies = [b"", b"\xc1", b"\x91" * 1400, b"\xdd\xff\xff\xff\xff", b"x" * 9000]
    bodies += [chance.randbytes(chance.randrange(60)) for _ in range(50)]
    calls = [7, [], ["stun", []], ["ping", [b""]], ["ping", [b"i" * 99]], ["ping", {0: an_id}]]
    calls += [["find_node", [an_id, "x"]], ["store", [an_id, [], 1]], ["records", [an_id, 1, -1]]]
    bodies += map(umsgpack.packb, calls)

    async def scene():
        async with network(2) as (node, other):
            with bind(ANY_PORT) as stranger:
                for body in bodies:
                    for head in (b"", b"\0" + an_id, b"\1" + an_id):
                        stranger.sendto(head + body, node.address)
                        await asyncio.sleep(0)
            await other.publish((publisher := Publisher()).record())
            assert len(node.storage.under(key_of("quote"))) == 1
            assert dids(await look_up([node.address], "quote")) == [publisher.did]

    asyncio.run(scene())
    assert not caplog.records


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--capability", "quote"], "None is built in"),
        (["--capability", "", "--bootstrap", "127.0.0.1:1"], "--capability: "),
        (["--capability", "quote", "--bootstrap", "udp://x"], "--bootstrap: write HOST:PORT"),
        (["--bootstrap", "127.0.0.1:1"], "one of two ways"),
    ],
)
def test_the_command_says_what_is_wrong(words, said):
    with pytest.raises(StepsignError, match=said):
        CliRunner().invoke(app, ["discover", *words], catch_exceptions=False)


def test_a_silent_bootstrap_node_is_an_error_and_not_an_empty_list():
    with bind(ANY_PORT) as silent, pytest.raises(StepsignError, match="No node answers at"):
        asyncio.run(look_up([ANY_PORT._replace(port=silent.getsockname()[1])], "quote"))
