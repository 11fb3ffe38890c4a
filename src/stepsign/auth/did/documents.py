"""DID documents: where one is, which keys it vouches for, and our own."""

import hashlib
import json
import re
from base64 import urlsafe_b64decode
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import unquote

import rfc8785
from base58 import b58decode
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from stepsign.auth.did import keys
from stepsign.auth.did.keys import BadDid
from stepsign.core.hashing import Json

PublicKey = Ed25519PublicKey | ec.EllipticCurvePublicKey

MAX_DID = 500
CONTEXT = [
    "https://www.w3.org/ns/did/v1",
    "https://w3id.org/security/data-integrity/v2",
    "https://w3id.org/security/multikey/v1",
]

_HOSTED = re.compile(
    r"did:(?:wba|web):(?P<host>(?:[A-Za-z0-9-]+\.)*[A-Za-z][A-Za-z0-9-]*)"
    r"(?:%3[Aa](?P<port>[1-9]\d{0,4}))?(?P<path>(?::(?:[\w.-]|%[0-9A-Fa-f]{2})+)*)",
    re.ASCII,
)
_CURVES = {"P-256": ec.SECP256R1(), "secp256k1": ec.SECP256K1()}
_SUITE = {
    "type": "DataIntegrityProof",
    "cryptosuite": "eddsa-jcs-2022",
    "proofPurpose": "assertionMethod",
}
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def is_hosted(did: str) -> bool:
    """Whether its keys have to be fetched."""
    return did.startswith(("did:wba:", "did:web:"))


def checked(did: str) -> str:
    """The DID as it is stored. A did:anp is its key's did:key."""
    did = did.strip()
    if is_hosted(did):
        document_url(did)
        return did
    if not did.startswith(("did:key:", "did:anp:")):
        raise BadDid("A DID starts with did:wba:, did:web:, did:key: or did:anp:.")
    return keys.did_key(keys.public_key_of(did))


def document_url(did: str) -> str:
    match = _HOSTED.fullmatch(did) if len(did) <= MAX_DID else None
    parts = match["path"].split(":")[1:] if match else []
    climbs = any(unquote(part) in (".", "..") or "/" in unquote(part) for part in parts)
    if not match or climbs or int(match["port"] or 0) > 65_535:
        raise BadDid(
            "Write this DID as did:wba:example.com or did:wba:example.com%3A8443:path, with a "
            "host name and no #fragment."
        )
    port = f":{match['port']}" if match["port"] else ""
    return f"https://{match['host']}{port}/{'/'.join(parts) or '.well-known'}/did.json"


def key_id(did: str) -> str:
    """The name of our key under one of our DIDs."""
    return f"{did}#{'key-1' if is_hosted(did) else did.removeprefix('did:key:')}"


def own_document(
    key: Ed25519PrivateKey, did: str, descriptions: Mapping[str, str], now: datetime
) -> Json:
    """`descriptions` holds the address of each agent's description, by its name."""
    spelt = keys.did_key(key.public_key()).removeprefix("did:key:")
    method = {"id": key_id(did), "type": "Multikey", "controller": did, "publicKeyMultibase": spelt}
    document: Json = {
        "@context": CONTEXT,
        "id": did,
        "verificationMethod": [method],
        "authentication": [method["id"]],
        "assertionMethod": [method["id"]],
        "service": [
            {"id": f"{did}#ad-{name}", "type": "AgentDescription", "serviceEndpoint": url}
            for name, url in descriptions.items()
        ],
    }
    options: Json = {"@context": CONTEXT, **_SUITE, "verificationMethod": method["id"]}
    options["created"] = f"{now:%Y-%m-%dT%H:%M:%SZ}"
    proof = options | {"proofValue": keys.multibase(key.sign(_hashes(options, document)))}
    return document | {"proof": proof}


def keys_in(did: str, source: bytes) -> dict[str, PublicKey]:
    """The keys that may authenticate as `did`, by id. Kinds that we cannot check are left out."""
    try:
        document = json.loads(source)
        if document["id"] != did:
            raise BadDid(f"The document of {did} is that of another DID.")
        found = {} if document.get("deactivated") else _keys_for("authentication", document)
        # A did:wba may end in its key's fingerprint, so that its host cannot swap the key.
        last = did.split(":")[-1] if did.startswith("did:wba:") and did.count(":") > 2 else ""
        if found and last.startswith("e1_") and not _is_proved(document, last):
            raise BadDid(f"The document of {did} has no proof by the key that the DID names.")
    except _MISSHAPEN:
        raise BadDid(f"The document of {did} is not a DID document.") from None
    if last.startswith("k1_"):
        return {name: key for name, key in found.items() if _k1_fingerprint(key) == last}
    return found


def _keys_for(purpose: str, document: Json) -> dict[str, PublicKey]:
    def whole(name: str) -> str:
        return f"{document['id']}{name}" if name.startswith("#") else name

    listed = {whole(method["id"]): method for method in document.get("verificationMethod", [])}
    found = {}
    for entry in document.get(purpose, []):
        method = listed.get(whole(entry)) if isinstance(entry, str) else entry
        if method and (key := _key_of(method)):
            found[whole(method["id"])] = key
    return found


def _key_of(method: Json) -> PublicKey | None:
    if jwk := method.get("publicKeyJwk"):
        if jwk.get("crv") == "Ed25519":
            return keys.ed25519_key(_unpadded(jwk["x"]))
        if curve := _CURVES.get(jwk.get("crv")):
            x, y = (int.from_bytes(_unpadded(jwk[axis])) for axis in "xy")
            return ec.EllipticCurvePublicNumbers(x, y, curve).public_key()
        return None
    spelt = method.get("publicKeyBase58") or method.get("publicKeyMultibase", "")[1:]
    raw = _base58(spelt)
    prefixed = len(raw) == 34 and raw.startswith(keys.ED25519)
    if prefixed or (len(raw) == 32 and method["type"].startswith("Ed25519")):
        return keys.ed25519_key(raw[-32:])
    return None


def _is_proved(document: Json, fingerprint: str) -> bool:
    options = dict(document.get("proof", {}))
    value = options.pop("proofValue", "")
    key = _keys_for("assertionMethod", document).get(options.get("verificationMethod", ""))
    if not isinstance(key, Ed25519PublicKey) or keys.fingerprint(key) != fingerprint:
        return False
    if len(value) == 86:  # base64url and no context, as the ANP SDK writes it
        signature = _unpadded(value)
    else:
        signature = _base58(value[1:])
        options["@context"] = document["@context"]
    try:
        key.verify(signature, _hashes(options, {k: v for k, v in document.items() if k != "proof"}))
    except InvalidSignature:
        return False
    return _SUITE.items() <= options.items()


def _hashes(*parts: Any) -> bytes:
    return b"".join(hashlib.sha256(rfc8785.dumps(part)).digest() for part in parts)


def _k1_fingerprint(key: PublicKey) -> str | None:
    if isinstance(key, Ed25519PublicKey):
        return None
    point = key.public_numbers()
    x, y = (keys.base64url(number.to_bytes(32)) for number in (point.x, point.y))
    jwk = {"crv": key.curve.name, "kty": "EC", "x": x, "y": y}
    return f"k1_{keys.base64url(_hashes(jwk))}"


def _base58(text: str) -> bytes:
    # Decoding takes quadratic time, and nothing that we read is longer.
    return b58decode(text) if len(text) <= 100 else b""


def _unpadded(text: str) -> bytes:
    return urlsafe_b64decode(f"{text}==")
