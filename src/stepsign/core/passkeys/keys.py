"""A passkey, what it is asked to sign, and whether it did. These shapes are stored as JSON."""

from base64 import urlsafe_b64decode
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from stepsign.core.hashing import Json, fingerprint

# What may make a step's result differ from the proposal. It is signed, so no ledger can widen it.
Afterwards = Literal["nothing", "status", "effect"]


@dataclass(frozen=True)
class Assertion:
    """A device's signature. Bytes are in base64url."""

    passkey: str  # its id
    nonce: str
    origin: str
    client_data: str
    authenticator_data: str
    signature: str


@dataclass(frozen=True)
class Passkey:
    person: str
    id: str
    public_key: str  # COSE, in base64url
    host: str

    @property
    def code(self) -> str:
        """What its owner tells the one who confirms it."""
        digits = fingerprint(vars(self)).upper()
        return "-".join(digits[start : start + 4] for start in range(0, 16, 4))

    def has_code(self, typed: str) -> bool:
        return "".join(filter(str.isalnum, typed)).upper() == self.code.replace("-", "")

    def signed(self, statement: Json, assertion: Assertion) -> bool:
        from webauthn import verify_authentication_response  # slow to import

        response = {
            "clientDataJSON": assertion.client_data,
            "authenticatorData": assertion.authenticator_data,
            "signature": assertion.signature,
        }
        named = {"id": self.id, "rawId": self.id, "type": "public-key"}
        try:
            verify_authentication_response(
                credential=named | {"response": response},
                expected_challenge=challenge(statement, assertion.nonce),
                expected_rp_id=self.host,
                expected_origin=assertion.origin,
                credential_public_key=decoded(self.public_key),
                credential_current_sign_count=0,  # a passkey that is synced keeps no count
                require_user_verification=True,
            )
            return urlsplit(assertion.origin).hostname == self.host
        except Exception:  # for garbled bytes, the library passes on its parsers' own errors
            return False


def approval(
    case_id: str, step: str, digest: str, signer: str, afterwards: Afterwards | None
) -> Json:
    said = {"case": case_id, "step": step, "digest": digest, "decision": "approve", "by": signer}
    return {"statement": "stepsign decision 1", **said, "afterwards": afterwards}


def confirmation(passkey: Passkey, confirmer: str) -> Json:
    return {"statement": "stepsign passkey 1", "passkey": vars(passkey), "by": confirmer}


def challenge(statement: Json, nonce: str) -> bytes:
    return bytes.fromhex(fingerprint(statement | {"nonce": nonce}))


def decoded(base64url: str) -> bytes:
    return urlsafe_b64decode(f"{base64url}==")
