"""Real nodes, on loopback."""

import time
from contextlib import AsyncExitStack, asynccontextmanager

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from stepsign.auth.did.keys import did_key
from stepsign.protocols.anp.dht.node import bind, node_on
from stepsign.protocols.anp.dht.records import signed
from stepsign.settings.network import Address

ANY_PORT = Address("127.0.0.1", 0)


class Publisher:
    def __init__(self):
        self.key = Ed25519PrivateKey.generate()
        self.did = did_key(self.key.public_key())

    def record(self, word="quote", endpoint="http://127.0.0.1:1/agents/quote", lasts=600):
        return signed(self.key, [word], endpoint, time.time() + lasts)


def bad_records():
    genuine, other = Publisher(), Publisher()
    return {
        "changed": genuine.record().replace(b":1/", b":2/"),
        "impersonated": other.record().replace(other.did.encode(), genuine.did.encode()),
        "expired": Publisher().record(lasts=-1),
        "far future": Publisher().record(lasts=86_400),
        "oversized": Publisher().record(endpoint="http://127.0.0.1:1/" + "a" * 650),
        "another capability": Publisher().record("freight"),
        "not a record": b"x" * 200,
    }


@asynccontextmanager
async def network(count):
    async with AsyncExitStack() as stack:
        nodes = [await stack.enter_async_context(node_on(bind(ANY_PORT))) for _ in range(count)]
        for node in nodes[1:]:
            assert await node.join([nodes[0].address])
        yield nodes
