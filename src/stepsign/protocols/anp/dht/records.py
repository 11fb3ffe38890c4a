"""What an agent publishes: a signature of 64 bytes, then the JSON that it signs."""

import hashlib
from collections.abc import Iterable
from typing import Annotated

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import BaseModel, Field, field_validator

from stepsign.auth.did.keys import did_key, public_key_of
from stepsign.core.errors import StepsignError
from stepsign.outbound.http.address_policy import parse_url
from stepsign.settings.network import Capability

MAX_BYTES = 800
LIFETIME = 15 * 60  # seconds
MAX_LIFETIME = 60 * 60  # the difference is room for a publisher's clock to be ahead

_SIGNATURE_BYTES = 64
_PURPOSE = b"stepsign network record 1\n"  # the same key signs cards and calls


class Record(BaseModel, frozen=True, strict=True, extra="forbid"):
    did: Annotated[str, Field(pattern=r"^did:key:[0-9A-Za-z]+$")]
    capabilities: Annotated[tuple[Capability, ...], Field(min_length=1, max_length=8)]
    endpoint: Annotated[str, Field(pattern=r"^[!-~]+$")]
    expires: int  # seconds since 1970

    @field_validator("endpoint")
    @classmethod
    def _is_url(cls, endpoint: str) -> str:
        parse_url(endpoint)
        return endpoint

    @property
    def identity(self) -> tuple[str, tuple[str, ...]]:
        """A later record of the same identity replaces this one, as when its agent has moved."""
        return self.did, self.capabilities

    @property
    def keys(self) -> list[bytes]:
        return [key_of(word, did) for word in self.capabilities for did in ("", self.did)]


def key_of(capability: str, did: str = "") -> bytes:
    """Anyone can fill the key of a capability. With a DID, only its holder can write there."""
    return hashlib.sha256(f"{capability}\n{did}".encode()).digest()[:20]


def signed(
    key: Ed25519PrivateKey, capabilities: Iterable[str], endpoint: str, expires: float
) -> bytes:
    record = Record(
        did=did_key(key.public_key()),
        capabilities=tuple(dict.fromkeys(capabilities)),
        endpoint=endpoint,
        expires=int(expires),
    )
    body = record.model_dump_json().encode()
    return key.sign(_PURPOSE + body) + body


def verified(raw: object, now: float) -> Record | None:
    """None for whatever is malformed, oversized, expired, too long-lived or forged."""
    if not isinstance(raw, bytes) or len(raw) > MAX_BYTES:
        return None
    signature, body = raw[:_SIGNATURE_BYTES], raw[_SIGNATURE_BYTES:]
    try:
        record = Record.model_validate_json(body)
        if not now < record.expires <= now + MAX_LIFETIME:
            return None
        public_key_of(record.did).verify(signature, _PURPOSE + body)
    except (ValueError, InvalidSignature, StepsignError):
        return None
    return record
