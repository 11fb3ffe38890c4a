import asyncio
import json
from datetime import timedelta

import pytest

from stepsign.auth.did import documents
from stepsign.auth.did.keys import BadDid
from tests.auth.peers import Host, Peer, admit

pytestmark = pytest.mark.anyio


@pytest.fixture
def peer(site):
    peer = Peer(path=())
    peer.host = Host(site, peer)
    peer.resolve = lambda name="key-1": site.engine.auth.resolver.key(
        peer.did, f"{peer.did}#{name}"
    )
    admit(site, "supplier", peer.did)
    return peer


async def test_calls_share_one_fetch_and_warming_spares_them_the_next(site, peer):
    assert await asyncio.gather(*(peer.resolve() for _ in range(9))) == [peer.key.public_key()] * 9
    site.ahead = timedelta(minutes=4)
    await site.engine.auth.resolver.upkeep()
    assert peer.host.fetches == ["/.well-known/did.json"]
    site.ahead = timedelta(minutes=6)
    await site.engine.auth.resolver.upkeep()
    assert len(peer.host.fetches) == 2
    await peer.resolve()
    assert len(peer.host.fetches) == 2


async def test_the_last_good_document_serves_at_once_and_for_a_bounded_time(site, peer):
    await peer.resolve()
    peer.host.answering.clear()
    site.ahead = timedelta(hours=23)
    assert await peer.resolve() == peer.key.public_key()
    peer.host.status = 503
    peer.host.answering.set()
    await site.engine.auth.resolver.upkeep()
    assert await peer.resolve() == peer.key.public_key()
    site.ahead = timedelta(hours=25)
    for _ in range(3):
        with pytest.raises(BadDid, match="503"):
            await peer.resolve()
    assert len(peer.host.fetches) == 3
    peer.host.status, site.ahead = 200, timedelta(hours=25, minutes=1)
    assert await peer.resolve() == peer.key.public_key()


async def test_a_new_key_is_learnt_and_a_withdrawn_document_is_dropped(site, peer):
    await peer.resolve()
    peer.host.document = json.loads(json.dumps(peer.document).replace("#key-1", "#next"))
    site.ahead = timedelta(minutes=1)
    assert await peer.resolve("next") == peer.key.public_key()
    for name in ("key-1", "key-2"):  # dropped; listed, but not to authenticate
        with pytest.raises(BadDid, match="no such key"):
            await peer.resolve(name)
    peer.host.status, site.ahead = 410, timedelta(minutes=7)
    await site.engine.auth.resolver.upkeep()
    with pytest.raises(BadDid, match="410"):
        await peer.resolve("next")


async def test_the_server_serves_and_stops_while_a_peer_hangs(site, peer):
    peer.host.answering.clear()
    upkeep = asyncio.create_task(site.engine.auth.resolver.serve())
    assert (await site.client().get("/healthz")).status_code == 200
    async with asyncio.timeout(30):
        while not peer.host.fetches:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    upkeep.cancel()
    await asyncio.wait([upkeep])
    assert upkeep.cancelled()


def test_a_host_cannot_swap_the_key_of_a_did_that_names_it():
    for profile in ("e1", "k1"):
        real, fake = Peer(did_profile=profile), Peer(did_profile=profile)
        swapped = json.dumps(fake.document).replace(fake.did, real.did).encode()
        if profile == "k1":
            assert documents.keys_in(real.did, swapped) == {}
            continue
        extended = real.document | {"authentication": fake.document["verificationMethod"]}
        for source in (swapped, json.dumps(extended).encode()):
            with pytest.raises(BadDid, match="no proof"):
                documents.keys_in(real.did, source)


def test_a_did_web_document_may_use_relative_ids():
    peer, did = Peer(), "did:web:peer.test%3A8443:a:b"
    method = peer.document["verificationMethod"][0] | {"id": "#k"}
    source = json.dumps({"id": did, "verificationMethod": [method], "authentication": ["#k"]})
    assert documents.keys_in(did, source.encode()) == {f"{did}#k": peer.key.public_key()}
    assert documents.document_url(did) == "https://peer.test:8443/a/b/did.json"


@pytest.mark.parametrize(
    "source",
    [b"<html>", b"[]", b"[" * 9999, b'{"id": 1}', b'{"id": "did:web:a", "authentication": [1]}'],
    ids=range(5),
)
def test_what_is_no_document_is_refused(source):
    with pytest.raises(BadDid):
        documents.keys_in("did:web:a", source)


@pytest.mark.parametrize(
    "did",
    [
        *("", "did:x:y", "did:key:z6Mk", "did:web:", "did:web:127.0.0.1", "did:web:a.test#key-1"),
        *("did:web:a.test%3A99999", "did:web:a%40b.test", "did:web:a.test:%2E%2E:b"),
        "did:anp:" + "1" * 32,  # a key for which anyone can sign
    ],
)
def test_what_is_no_usable_did_is_refused(did):
    with pytest.raises(BadDid):
        documents.checked(did)
