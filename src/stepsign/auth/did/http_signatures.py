"""HTTP requests signed by RFC 9421. This module needs the extra `anp`."""

import re
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from secrets import token_hex
from typing import Any

import http_sf
import httpx
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from http_message_signatures import (
    HTTPMessageSignaturesException,
    HTTPMessageSigner,
    HTTPMessageVerifier,
    MappingKeyResolver,
    algorithms,
)

from stepsign.auth.did.documents import PublicKey, key_id
from stepsign.auth.did.keys import BadSignature

LIFETIME = timedelta(minutes=5)
SKEW = timedelta(minutes=1)  # by which a signer's clock may be ahead
COVERED = ("@method", "@target-uri")

_NONCE = re.compile(r'\bDIDWba\b.*?[ ,]nonce="?([!#-+\--\[\]-~]{1,256})', re.IGNORECASE)


@dataclass(frozen=True)
class Received:
    method: str
    url: str
    headers: Mapping[str, str]


@dataclass(frozen=True)
class Claim:
    """What a Signature-Input header says, before any of it is proved."""

    key_id: str
    nonce: str
    created: datetime
    expires: datetime

    def check_fresh(self, now: datetime) -> None:
        if self.created > now + SKEW:
            raise BadSignature("The signature is dated in the future. Check your clock.")
        if self.expires < now:
            raise BadSignature("The signature has expired. Check your clock, and sign anew.")


class Signing(httpx.Auth):
    """Signs each request of a client as `did`, and once more if the server sets the nonce."""

    requires_request_body = True

    def __init__(self, key: Ed25519PrivateKey, did: str) -> None:
        self._key_id = key_id(did)
        keys = MappingKeyResolver(public_keys={}, private_keys={self._key_id: key})
        self._signer = _Signer(signature_algorithm=algorithms.ED25519, key_resolver=keys)

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        reply = yield self._signed(request, token_hex(16))
        challenge = reply.headers.get("www-authenticate", "")[:4_000]
        if reply.status_code == 401 and (asked := _NONCE.search(challenge)):
            yield self._signed(request, asked[1])

    def _signed(self, request: httpx.Request, nonce: str) -> httpx.Request:
        for earlier in ("signature", "signature-input"):
            request.headers.pop(earlier, None)
        now = datetime.now(UTC)
        self._signer.sign(
            request,
            key_id=self._key_id,
            created=now,
            expires=now + LIFETIME,
            nonce=nonce,
            label="sig1",
            include_alg=False,
            covered_component_ids=(*COVERED, "@authority"),
            body=request.content or None,
            use_existing_digest="content-digest" in request.headers,
        )
        return request


def claim_in(header: str) -> Claim:
    try:
        parsed: Any = http_sf.parse(header.encode(), tltype="dictionary")
        [(_, given)] = parsed.values()
        created = datetime.fromtimestamp(given["created"], UTC)
        expires = created + LIFETIME
        if "expires" in given:
            expires = min(expires, datetime.fromtimestamp(given["expires"], UTC))
        if all(isinstance(given[name], str) and given[name] for name in ("keyid", "nonce")):
            return Claim(given["keyid"], given["nonce"], created, expires)
    except (ValueError, KeyError, TypeError, OverflowError, OSError):
        pass
    raise BadSignature("Signature-Input must hold one signature, with created, nonce and keyid.")


def verify(request: Received, body: bytes, claim: Claim, key: PublicKey) -> None:
    """All but freshness and the nonce."""
    keys = MappingKeyResolver(public_keys={claim.key_id: key}, private_keys={})
    verifier = _Verifier(signature_algorithm=_algorithm(key), key_resolver=keys)
    try:
        verifier.verify(request, require_components=COVERED, body=body)
    except HTTPMessageSignaturesException as error:
        reason = str(error) or "It was not made with this key over this request"
        raise BadSignature(
            f"The signature does not hold. {reason}. It must cover @method, @target-uri "
            f"({request.url}) and, with a body, content-digest."
        ) from None


class _Signer(HTTPMessageSigner):
    def _build_signature_base(self, message: Any, **parts: Any) -> Any:
        # RFC 9421 allows any order, but the ANP SDK's verifier assumes this one.
        given = parts.pop("signature_params")
        ordered = {name: given[name] for name in ("created", "expires", "nonce", "keyid")}
        return super()._build_signature_base(message, signature_params=ordered, **parts)


class _Verifier(HTTPMessageVerifier):
    def validate_created_and_expires(self, sig_input: Any, max_age: Any = None) -> None:
        """Left to `Claim`: the library's allowance for clocks would also prolong a signature."""


class _Secp256k1(algorithms.ECDSA_P256_SHA256):
    """The curve of ANP's older identities."""

    algorithm_id = "ecdsa-secp256k1-sha256"
    _curve = ec.SECP256K1  # type: ignore[assignment]


def _algorithm(key: PublicKey) -> type[algorithms.HTTPSignatureAlgorithm]:
    if isinstance(key, Ed25519PublicKey):
        return algorithms.ED25519
    return _Secp256k1 if isinstance(key.curve, ec.SECP256K1) else algorithms.ECDSA_P256_SHA256
