"""The server's document, card and calls, as the official SDKs check them."""

import asyncio
import json
import os
import socket
import sys
from base64 import b64encode

import httpx
import jwt
import pytest
import uvicorn
from a2a.client.card_resolver import parse_agent_card
from a2a.utils.signing import InvalidSignaturesError, create_signature_verifier
from anp.authentication import DIDWbaAuthHeader
from anp.authentication.did_resolver import build_did_resolution_url
from anp.authentication.did_wba import validate_did_document_binding

from stepsign.auth.did import did_key, documents, own_did
from stepsign.auth.did.http_signatures import Received, Signing, claim_in, verify
from stepsign.auth.did.keys import base64url
from stepsign.engine.agents import delegation
from stepsign.outbound.a2a import AgentError, Peer, connect
from stepsign.outbound.http.client import SafeHttpClient
from tests.auth.peers import admit, maker
from tests.engine.delegation.parts import card, listener, result
from tests.outbound.test_tls import certificate
from tests.web.site import running

pytestmark = pytest.mark.anyio

# In a process of its own, since aiohttp reads SSL_CERT_FILE when it is imported.
SDK_VERIFIER = """
import asyncio, json, sys
from anp.authentication.did_wba import resolve_did_wba_document
from anp.authentication.did_wba_verifier import DidWbaVerifier, DidWbaVerifierConfig

async def main(did, requests):
    assert await resolve_did_wba_document(did, verify_proof=True)
    verifier = DidWbaVerifier(DidWbaVerifierConfig("s" * 32, "s" * 32, "HS256"))
    for request in requests:
        print((await verifier.verify_request(**request))["did"])

asyncio.run(main(*json.loads(sys.argv[1])))
"""


async def served(site, listener, **tls):
    server = uvicorn.Server(uvicorn.Config(site.app, lifespan="off", log_config=None, **tls))
    server.config.load()
    server.lifespan = server.config.lifespan_class(server.config)
    await server.startup([listener])
    return server


async def test_the_sdk_resolves_our_did_over_https_and_accepts_our_calls(db, tmp_path):
    pem, note = tmp_path / "localhost.pem", tmp_path / "note"
    pem.write_bytes(certificate("localhost"))
    note.write_bytes(b"hello")
    env = os.environ | {"SSL_CERT_FILE": str(pem), "STEPSIGN_ALLOW_HOSTS": "localhost"}

    async def python(*args):
        process = await asyncio.create_subprocess_exec(sys.executable, *args, env=env, stdout=-1)
        return (await process.communicate())[0].decode()

    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    with running(maker, db=db, public_url=f"https://localhost:{port}") as site:
        server, did = await served(site, listener, ssl_certfile=pem), f"did:wba:localhost%3A{port}"
        requests = []
        for method, body in (("POST", '{"item": "鋼板"}'), ("GET", "")):
            url = "https://peer.test/rpc?a=1"
            request = httpx.Request(method, url, content=body)
            headers = dict(next(site.engine.outbound.signing().auth_flow(request)).headers)
            requests.append({"method": method, "url": url, "headers": headers, "body": body})
        signature = b64encode(site.engine.key.sign(b"hello")).decode()
        try:
            theirs = await python("-c", SDK_VERIFIER, json.dumps([did, requests]))
            ours = await python("-m", "stepsign", "did", "verify", did, signature, note)
        finally:
            await server.shutdown()
    assert theirs.split() == [did, did]
    assert "holds" in ours


async def test_one_server_signs_its_calls_to_another(site, db):
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/agents/maker"
    server = await served(site, listener)
    try:
        with running(maker, db=db, agents={"maker": {"url": url, "sign": True}}) as caller:
            with pytest.raises(AgentError, match="stepsign did show"):
                await delegation.consult(caller.engine.outbound, "maker", {"item": "bolt"})
            admit(site, "buyer", did_key(caller.engine.key.public_key()))
            task = await delegation.consult(caller.engine.outbound, "maker", {"item": "bolt"})
    finally:
        await server.shutdown()
    assert task.said.data[0]["step"]["name"] == "size"


async def test_a_did_with_a_path_is_bound_to_our_key(db):
    with running(maker, db=db, public_url="https://mill.test/buy/") as site:
        did = own_did(site.engine.key, site.engine.settings.url)
        path = build_did_resolution_url(did).removeprefix("https://mill.test/buy")
        reply = await site.client().get(path)
        assert (await site.client().get("/e1_other/did.json")).status_code == 404
    assert did.startswith("did:wba:mill.test:buy:e1_")
    assert validate_did_document_binding(reply.json(), verify_proof=True)
    assert list(documents.keys_in(did, reply.content).values()) == [site.engine.key.public_key()]


async def test_the_cards_first_signature_is_over_the_json_as_served(site):
    card = (await site.client().get("/.well-known/agent-card.json")).json()
    signed = card.pop("signatures")[0]
    payload = json.dumps(card, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    token = f"{signed['protected']}.{base64url(payload.encode())}.{signed['signature']}"
    assert jwt.decode(token, site.engine.key.public_key(), ["EdDSA"])["url"] == card["url"]


async def test_a_challenge_with_a_nonce_is_answered_once(site):
    challenge = {"WWW-Authenticate": 'DIDWba realm="a", error="invalid_nonce", nonce="n-1/x="'}
    key = site.engine.key

    def respond(request):
        claim = claim_in(request.headers["signature-input"])
        received = Received(request.command, mock.url + request.path, request.headers)
        verify(received, request.body, claim, key.public_key())
        if claim.nonce != "n-1/x=" or request.path == "/never":
            return 401, b"", challenge
        return result({"message": {"parts": [{"text": "ok"}]}}) if request.rpc else card(mock.url)

    signing = Signing(key, did_key(key.public_key()))
    with listener(respond) as mock:
        guard = SafeHttpClient(["127.0.0.1"])
        async with connect(Peer("peer", mock.url, signing, 30), guard) as agent:
            assert (await agent.send("Hello", "1", "")).said.text == "ok"
        async with httpx.AsyncClient(auth=signing) as http:
            assert (await http.get(f"{mock.url}/never")).status_code == 401
    assert len(mock.seen) == 6


async def test_our_401_is_a_challenge_that_the_anp_sdk_reads(site):
    path = f"/agents/{next(iter(site.engine.processes))}/anp"
    for headers, error in [({}, "request"), ({"Authorization": "Bearer old"}, "access_token")]:
        reply = await site.client().post(path, json={}, headers=headers)
        challenge = reply.headers["www-authenticate"]
        assert reply.status_code == 401 and challenge.startswith("DIDWba realm=")
        assert DIDWbaAuthHeader._parse_www_authenticate(challenge)["error"] == f"invalid_{error}"
        assert "content-digest" in reply.headers["accept-signature"]


async def test_the_card_is_signed_by_the_key_of_the_document(site):
    client, path = site.client(), "/.well-known/agent-card.json"
    document = await client.get("/.well-known/did.json")
    assert document.json()["id"] == did_key(site.engine.key.public_key())
    keys = documents.keys_in(document.json()["id"], document.content)
    verify = create_signature_verifier(lambda kid, _: keys[kid], ["EdDSA"])
    verify(card := parse_agent_card((await client.get(path)).json()))
    card.supported_interfaces[0].url = "https://other.test"
    with pytest.raises(InvalidSignaturesError):
        verify(card)
    assert "signatures" not in (await client.get(path, headers={"Host": "other.test"})).json()
