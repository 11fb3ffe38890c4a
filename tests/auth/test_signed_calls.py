import json
import time
from datetime import timedelta

import httpx
import pytest
from anp.authentication.http_signatures import build_content_digest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import text
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.routing import Mount

from stepsign.auth import accounts
from stepsign.auth.bearer import bearer
from stepsign.auth.did import did_key
from stepsign.auth.did.http_signatures import Signing
from stepsign.core.errors import StepsignError, Unauthenticated
from stepsign.store.identity import accounts as stored_accounts
from tests.auth.peers import RPC, Host, Peer, admit, maker, opening
from tests.web.site import URL, running

pytestmark = pytest.mark.anyio

REST = "/agents/maker/rest"


@pytest.fixture
def peer(site):
    peer = Peer()
    peer.host = Host(site, peer)
    admit(site, "supplier", peer.did)
    return peer


def signing_client(site, name, *roles):
    key, client = Ed25519PrivateKey.generate(), site.client()
    client.auth = Signing(key, admit(site, name, did_key(key.public_key()), *roles))
    return client


def count(site, table):
    with site.engine.store.reading() as connection:
        return connection.scalar(text(f"SELECT count(*) FROM {table}"))


@pytest.mark.parametrize("profile", ["e1", "k1", "plain_legacy"])
async def test_each_kind_of_the_sdks_identities_opens_a_case(site, profile):
    peer = Peer(did_profile=profile)
    Host(site, peer)
    admit(site, "supplier", peer.did)
    task = (await peer.call(site)).json()["result"]["task"]
    assert task["artifacts"][0]["parts"][0]["data"] == {"item": "bolt"}


async def test_what_is_not_wholly_and_freshly_signed_is_refused(site, peer):
    body, other, now = opening(), opening("gold"), int(time.time())
    digest = {"Content-Digest": build_content_digest(other.encode())}
    impostor = Peer()
    impostor.document = peer.document
    refusals = [
        ("does not match the message body", other, peer.headers(body)),
        ("does not hold", other, peer.headers(body) | digest),
        ("requires a signed Content-Digest", other, peer.headers()),
        ("requires a signed Content-Digest", other, peer.headers() | digest),
        ("does not match the message body", "", peer.headers(body)),
        ("expired", body, peer.headers(body, created=now - 20, expires=now - 2)),
        ("expired", body, peer.headers(body, created=now - 400, expires=now + 9000)),
        ("future", body, peer.headers(body, created=now + 600)),
        ("was not covered", body, peer.headers(body, covered_components=["@method"])),
        ("was not covered", body, peer.headers(body, covered_components=["@target-uri"])),
        ("does not hold", body, peer.headers(body, method="PUT")),
        ("does not hold", body, peer.headers(body, url=f"{RPC}?x=1")),
        ("does not hold", body, impostor.headers(body)),
    ]
    for host in ("other.test", "127.0.0.2", "localhost:81"):  # a call that another server got
        elsewhere = peer.headers(body, url=RPC.replace("localhost", host))
        refusals += [("does not hold", body, elsewhere)]
        refusals += [("--public-url", body, elsewhere | {"Host": host})]
    for reason, content, headers in refusals:
        reply = await site.client().post(RPC, content=content, headers=headers)
        assert (reply.status_code, reason in reply.text) == (401, True), (reason, reply.text)
    assert count(site, "cases") == count(site, "nonces") == 0


async def test_misshapen_headers_get_401(site, peer):
    good = peer.headers(body := opening())
    given = good["Signature-Input"]
    inputs = ["", "(", "a=1", b"\xff", given * 40, f"{given}, b=()", f"{given};alg=1"]
    inputs += [f"{given};{more}" for more in ("nonce", "keyid=1", 'created="x"', "created=1.5")]
    inputs += [f"{given};expires=999999999999999", f'{given};alg="hmac-sha256"']
    inputs += [given.replace('"@authority"', odd) for odd in ('"@signature-params"', "1", '"no"')]
    changes = [{"Signature-Input": each} for each in inputs]
    changes += [{"Signature": each} for each in ("", "sig1=1", "sig1=::", "b=:AA==:")]
    for change in changes:
        reply = await site.client().post(RPC, content=body, headers=good | change)
        assert reply.status_code == 401, change


@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
async def test_a_replay_fails_here_and_on_a_later_server_until_the_signature_is_dead(db):
    peer, body = Peer(), opening()
    request = {"content": body, "headers": peer.headers(body)}
    with running(maker, db=db) as first:
        Host(first, peer)
        admit(first, "supplier", peer.did)
        replies = [await first.client().post(RPC, **request) for _ in range(2)]
        assert [reply.status_code for reply in replies] == [200, 401]
    with running(maker, db=db) as second:
        Host(second, peer).status = 503
        await second.engine.auth.resolver.upkeep()
        assert "nonce has been used" in (await second.client().post(RPC, **request)).text
        assert (await peer.call(second)).status_code == 200  # by the document that the first kept
        second.ahead = timedelta(minutes=16)
        await second.engine.auth.resolver.upkeep()
        assert count(second, "nonces") == 0
        assert "expired" in (await second.client().post(RPC, **request)).text


async def test_nothing_is_fetched_for_an_unknown_or_revoked_did(site, peer):
    site.admin(accounts.revoke, "supplier", "agent")
    await site.engine.auth.resolver.upkeep()
    for caller in (Peer(), peer):
        reply = await caller.call(site)
        assert reply.status_code == 401
        assert f"--did {caller.did}" in reply.text
    assert peer.host.fetches == []


async def test_a_did_sees_its_own_cases_and_never_signs_or_logs_in(site, peer):
    case = (await peer.call(site)).json()["result"]["task"]["id"]
    for answer in ({"millimetres": 3}, {"text": "matt"}):
        message = {"messageId": "m", "role": "ROLE_USER", "taskId": case}
        body = json.dumps({"message": message | {"parts": [{"data": answer}]}})
        url = f"{URL}{REST}/message:send"
        reply = await site.client().post(url, content=body, headers=peer.headers(body, url))
    digest = reply.json()["task"]["status"]["message"]["parts"][-1]["data"]["digest"]
    stranger, manager = signing_client(site, "stranger"), signing_client(site, "boss", "manager")
    assert (await stranger.get(f"{REST}/tasks/{case}")).status_code == 404
    assert (await manager.get(f"{REST}/tasks/{case}?historyLength=1")).status_code == 200
    verdict = {"step": "finish", "digest": digest, "decision": "approve"}
    assert (await manager.post(f"/api/cases/{case}/signatures", json=verdict)).status_code == 403
    assert (await manager.post("/login", data={"token": peer.did})).status_code == 401
    assert not manager.cookies


async def test_a_stream_asks_again_without_a_new_nonce_and_learns_of_a_revocation(site, peer):
    headers = peer.headers(url=f"{URL}/", method="GET") | {"Host": "localhost"}
    scope = {"type": "http", "method": "GET", "scheme": "http", "path": "/", "query_string": b""}
    scope |= {"server": ("127.0.0.1", 80), "stepsign.mount_path": ""}
    scope["headers"] = [(name.lower().encode(), value.encode()) for name, value in headers.items()]

    async def receive():
        return {"type": "http.request"}

    request = Request(scope, receive)
    assert (await bearer(request, site.engine.auth)).actor.name == "supplier"
    site.ahead = timedelta(hours=1)
    assert (await bearer(request, site.engine.auth)).actor.name == "supplier"
    site.admin(accounts.revoke, "supplier", "agent")
    with pytest.raises(Unauthenticated):
        await bearer(request, site.engine.auth)


async def test_revoking_and_rotating(site, peer):
    def able():
        return "supplier" in {caller.actor.name for caller in site.admin(stored_accounts.active)}

    now = site.engine.clock()
    assert able()
    assert (await peer.call(site)).status_code == 200
    site.admin(accounts.revoke, "supplier", "agent")
    assert not able()
    with pytest.raises(StepsignError, match="supplier has this DID"):
        admit(site, "twin", peer.did)
    assert site.admin(accounts.rotate, "supplier", "agent", now) == peer.did
    assert (await peer.call(site)).status_code == 200
    successor = Peer()
    Host(site, successor)
    site.admin(accounts.rotate, "supplier", "agent", now, successor.did)
    assert [(await each.call(site)).status_code for each in (peer, successor)] == [401, 200]


@pytest.mark.parametrize("public", [None, "https://mill.test/buy"])
async def test_the_target_is_under_the_public_address(db, public):
    with running(maker, db=db, public_url=public) as site:
        peer, body, inside = Peer(), opening(), f"{URL}/inner/agents/maker/a2a"
        Host(site, peer)
        admit(site, "supplier", peer.did)
        transport = httpx.ASGITransport(Starlette(routes=[Mount("/inner", site.app)]))
        client = httpx.AsyncClient(transport=transport)
        for url, status in ((RPC, 401), (f"{public}/agents/maker/a2a" if public else inside, 200)):
            reply = await client.post(inside, content=body, headers=peer.headers(body, url))
            assert reply.status_code == status
