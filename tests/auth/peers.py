"""Callers that sign with the official ANP SDK, and a mock of the host of their documents."""

import asyncio
import json
import uuid

import httpx
from anp.authentication import create_did_wba_document
from anp.authentication.http_signatures import generate_http_signature_headers
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from stepsign.auth import accounts
from stepsign.auth.did.resolver import Resolver
from stepsign.outbound.http.client import SafeHttpClient
from tests.engine.delegation.maker import maker
from tests.web.site import URL

__all__ = ["RPC", "Host", "Peer", "admit", "maker", "opening"]

RPC = f"{URL}/agents/maker/a2a"


def opening(item="bolt"):
    message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER"}
    params = {"message": message | {"parts": [{"data": {"item": item}}]}}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params})


def admit(site, name, did, *roles):
    return site.admin(accounts.add_caller, name, "agent", roles, site.engine.clock(), did=did)


class Peer:
    def __init__(self, host="peer.test", path=("sales",), **options):
        self.document, keys = create_did_wba_document(host, path_segments=list(path), **options)
        self.did, self.key = self.document["id"], load_pem_private_key(keys["key-1"][0], None)

    def headers(self, body=None, url=RPC, method="POST", **options):
        more = [ec.ECDSA(hashes.SHA256())] if hasattr(self.key, "curve") else []
        signed = generate_http_signature_headers(
            self.document,
            url,
            method,
            lambda content, _: self.key.sign(content, *more),
            body=body,
            **options,
        )
        return signed | {"A2A-Version": "1.0"}

    async def call(self, site):
        body = opening()
        return await site.client().post(RPC, content=body, headers=self.headers(body))


class Host:
    """Takes the network's place for a site: nothing is looked up or connected to."""

    def __init__(self, site, peer):
        self.document, self.status, self.fetches = peer.document, 200, []
        self.answering = asyncio.Event()
        self.answering.set()
        http = SafeHttpClient(
            ["peer.test"], resolver=self._resolve, wire=httpx.MockTransport(self._reply)
        )
        site.engine.auth.resolver = Resolver(site.engine.store, http, site.engine.clock)

    async def _resolve(self, _):
        return ["127.0.0.1"]

    async def _reply(self, request):
        self.fetches.append(request.url.path)
        await self.answering.wait()
        return httpx.Response(self.status, json=self.document)
