"""A simulated authenticator, for tests that need no browser."""

import hashlib
import json
import os
import re
from html import unescape

import cbor2
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from webauthn.helpers import bytes_to_base64url as text

from tests.web.site import URL

PRESENT, VERIFIED, WITH_KEY = 0x01, 0x04, 0x40


class Device:
    def __init__(self):
        self.key, self.id = Ed25519PrivateKey.generate(), os.urandom(16)
        self.public_key = cbor2.dumps(
            {1: 1, 3: -8, -1: 6, -2: self.key.public_key().public_bytes_raw()}
        )

    def answer(self, method, challenge, origin=URL, flags=PRESENT | VERIFIED):
        said = {"type": f"webauthn.{method}", "challenge": challenge, "origin": origin}
        client, host = json.dumps(said).encode(), hashlib.sha256(b"localhost").digest()
        if method == "create":
            made = bytes(20) + len(self.id).to_bytes(2) + self.id + self.public_key
            data = host + bytes([flags | WITH_KEY]) + made
            parts = {
                "attestationObject": cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": data})
            }
        else:
            data = host + bytes([flags]) + bytes(4)
            signature = self.key.sign(data + hashlib.sha256(client).digest())
            parts = {"authenticatorData": data, "signature": signature}
        response = {name: text(part) for name, part in (parts | {"clientDataJSON": client}).items()}
        named = {"id": text(self.id), "rawId": text(self.id), "type": "public-key"}
        return named | {"response": response}

    def fields(self, page, method, **how):
        """What the page's script would put in the first form that asks for this."""
        asked = re.search(
            rf'data-ceremony="{method}" data-options="(.*?)">\s*<[^>]*value="(.*?)"', page.text
        )
        challenge = json.loads(unescape(asked[1]))["challenge"]
        return {"credential": json.dumps(self.answer(method, challenge, **how)), "nonce": asked[2]}
