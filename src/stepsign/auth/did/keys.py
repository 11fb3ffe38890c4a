"""Ed25519 keys as DIDs, and the DID that this server goes by."""

import hashlib
import re
from base64 import urlsafe_b64encode
from urllib.parse import quote, unquote, urlsplit

from base58 import b58decode, b58encode
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from stepsign.core.errors import StepsignError

ED25519 = b"\xed\x01"  # its multicodec prefix

_KEY_DID = re.compile(r"did:(key:z|anp:)([1-9A-HJ-NP-Za-km-z]{32,64})")
_HOST_NAME = re.compile(r"([a-z0-9-]+\.)*[a-z][a-z0-9-]*")
_FIELD = 2**255 - 19
# The y of each point of small order. Under such a key, anyone can forge a signature.
_ORDER_8 = 0x05FC536D880238B13933C6D305ACDFD5F098EFF289F4C345B027B2C28F95E826
_WEAK = {0, 1, _FIELD - 1, _ORDER_8, _FIELD - _ORDER_8}


class BadDid(StepsignError):
    """A DID, or its document, cannot be used."""


class BadSignature(StepsignError):
    """A signed request is not let in."""


def did_key(public_key: Ed25519PublicKey) -> str:
    return f"did:key:{multibase(ED25519 + public_key.public_bytes_raw())}"


def public_key_of(did: str) -> Ed25519PublicKey:
    """The key that a did:key or an informal did:anp spells out."""
    if match := _KEY_DID.fullmatch(did):
        raw, prefix = b58decode(match[2]), b"" if match[1] == "anp:" else ED25519
        if len(raw) == len(prefix) + 32 and raw.startswith(prefix):
            return ed25519_key(raw[-32:])
    raise BadDid("This DID holds no Ed25519 key. Give it whole: did:key:z6Mk... has 56 characters.")


def own_did(key: Ed25519PrivateKey, base_url: str) -> str:
    """A did:wba needs HTTPS and a host name. Anywhere else the server goes by its did:key."""
    url = urlsplit(base_url)
    if url.scheme != "https" or not _HOST_NAME.fullmatch(url.hostname or ""):
        return did_key(key.public_key())
    host = url.hostname if url.port in (None, 443) else f"{url.hostname}%3A{url.port}"
    path = [
        quote(unquote(part), safe="").replace("~", "%7E") for part in url.path.split("/") if part
    ]
    if path:  # a did:wba with a path ends in its key's fingerprint
        path.append(fingerprint(key.public_key()))
    return ":".join([f"did:wba:{host}", *path])


def fingerprint(public_key: Ed25519PublicKey) -> str:
    """The key's RFC 7638 thumbprint, as did:wba writes it."""
    jwk = f'{{"crv":"Ed25519","kty":"OKP","x":"{base64url(public_key.public_bytes_raw())}"}}'
    return f"e1_{base64url(hashlib.sha256(jwk.encode()).digest())}"


def ed25519_key(raw: bytes) -> Ed25519PublicKey:
    if int.from_bytes(raw, "little") % 2**255 % _FIELD in _WEAK:
        raise BadDid("Anyone could sign for this key. Make another: stepsign did new")
    return Ed25519PublicKey.from_public_bytes(raw)


def multibase(raw: bytes) -> str:
    return f"z{b58encode(raw).decode()}"


def base64url(raw: bytes) -> str:
    return urlsafe_b64encode(raw).decode().rstrip("=")
