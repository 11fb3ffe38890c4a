"""A case's ledger and files in one signed document, which verifies with no database."""

import hashlib
import json
from base64 import b64decode, b64encode
from datetime import datetime
from typing import Annotated, Any, Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy import Connection

from stepsign.audit.chain import Broken, events_of
from stepsign.audit.passkeys import Pin, approval_problems, pin_of, recorded_check, sound_enrolments
from stepsign.audit.replay import Replay, replay
from stepsign.audit.rows import case_problems
from stepsign.audit.verify import links_of, snapshot
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json, canonical
from stepsign.core.passkeys.enrolments import Enrolments
from stepsign.store import files
from stepsign.store.database import Store
from stepsign.store.identity import secrets

KEY_PATTERN = r"^[0-9a-f]{64}$"


class _Closed(BaseModel):
    # Anything more would stand in the file with no signature over it.
    model_config = ConfigDict(extra="forbid", strict=True)


class Link(_Closed):
    payload: str
    hash: str


class Bundle(_Closed):
    format: Literal["stepsign bundle 1"]
    case_id: str
    exported_at: str
    public_key: Annotated[str, Field(pattern=KEY_PATTERN)]
    ledger: list[Link]
    files: dict[str, str]  # base64, by SHA-256
    # A bundle of a case that has nothing to do with passkeys is as in the first release.
    passkeys: Pin | None = Field(None, exclude_if=lambda pin: pin is None)
    signature: Annotated[str, Field(pattern=r"^[0-9a-f]{128}$")]

    def signed_bytes(self) -> bytes:
        return f"{self.format}\n{canonical(self.model_dump(exclude={'signature'}))}".encode()

    def as_file(self) -> str:
        """ASCII survives any editor, mailer or shell redirection."""
        return f"{self.model_dump_json(indent=1, ensure_ascii=True)}\n"


def export(database: Store, case_id: str, now: datetime) -> Bundle:
    with snapshot(database) as (connection, tables):
        # The key must not vouch for a record that has been altered.
        if case_problems(connection, case_id, tables, recorded_check(connection)):
            raise StepsignError(f"The case has faults. See them: stepsign audit verify {case_id}")
        links = [Link(payload=text, hash=head) for text, head in links_of(connection, case_id)]
        case = _replayed(case_id, links)
        pin = _passkeys_of(connection, case)
        kept = (files.read(connection, case_id, sha256) for sha256 in _named_files(case))
        contents = {file.sha256: b64encode(body).decode() for file, body in filter(None, kept)}
    with database.writing() as connection:
        key = secrets.signing_key(connection, database.cipher)
    bundle = Bundle(
        format="stepsign bundle 1",
        case_id=case_id,
        exported_at=now.isoformat(),
        public_key=secrets.public_hex(key),
        ledger=links,
        files=contents,
        passkeys=pin,
        signature="0" * 128,
    )
    bundle.signature = key.sign(bundle.signed_bytes()).hex()
    return bundle


def read_bundle(source: bytes) -> Bundle:
    try:
        bundle = Bundle.model_validate(json.loads(source, object_pairs_hook=_without_repeats))
        bundle.signed_bytes()  # half a surrogate pair is valid JSON, but not text
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))!r}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        cause = f"it is not valid JSON: {error}"
    else:
        return bundle
    raise StepsignError(f"--bundle: {cause}. Give the file as `stepsign audit export` wrote it.")


def bundle_problems(bundle: Bundle, trusted_key: str | None, pin: Pin | None = None) -> list[str]:
    """The auditor's own `pin` takes the place of the passkeys that the bundle names."""
    if trusted_key not in (None, bundle.public_key):
        return [f"the bundle names another key, {bundle.public_key}"]
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(bundle.public_key))
        key.verify(bytes.fromhex(bundle.signature), bundle.signed_bytes())
        case = _replayed(bundle.case_id, bundle.ledger)
        pin = pin or bundle.passkeys or pin_of(Enrolments(), [], [])
        unsigned = list(approval_problems(case, pin.check))
    except InvalidSignature:
        return ["the signature does not match: the bundle has changed since it was exported"]
    except Broken as broken:
        return [str(broken)]
    return unsigned + [
        f"the file {sha256} is missing or altered"
        for sha256 in sorted({*_named_files(case), *bundle.files})
        if not _has_hash(bundle.files.get(sha256), sha256)
    ]


def _passkeys_of(connection: Connection, case: Replay) -> Pin | None:
    """Those that signed in it, also if they have been removed since."""
    if not (used := {each.assertion.passkey for each in case.approvals if each.assertion}):
        return None
    known = sound_enrolments(connection)
    return pin_of(known, case.approvals, [known.by_id[id].key for id in sorted(used)])


def _replayed(case_id: str, links: list[Link]) -> Replay:
    return replay(events_of(case_id, ((link.payload, link.hash) for link in links)))


def _named_files(case: Replay) -> list[str]:
    return sorted({file.sha256 for file in case.files})


def _has_hash(encoded: str | None, sha256: str) -> bool:
    try:
        return encoded is not None and hashlib.sha256(b64decode(encoded)).hexdigest() == sha256
    except ValueError:
        return False


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Of two values under one name, a reader might see the one that was not verified."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same name twice")
    return found
