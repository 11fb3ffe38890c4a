"""Enrolling, confirming and removing passkeys."""

import unicodedata
from base64 import urlsafe_b64encode
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from urllib.parse import urlsplit

from sqlalchemy import Connection

from stepsign.core.actors import SERVER, Caller
from stepsign.core.errors import BadRequest, StepsignError, Unauthenticated
from stepsign.core.hashing import Json
from stepsign.core.passkeys.enrolments import (
    CONFIRMED,
    ENROLLED,
    REMOVED,
    RULE_SET,
    STEPS_SET,
    Enrolments,
)
from stepsign.core.passkeys.keys import Assertion, Passkey, confirmation
from stepsign.core.passkeys.rule import Rule
from stepsign.core.passkeys.steps import SignedSteps
from stepsign.i18n.text import Text
from stepsign.store.backends.dialect import lock
from stepsign.store.database import Store
from stepsign.store.identity import accounts, ledger, passkeys

MAX_HELD = 10
MAX_LABEL = 60

Clock = Callable[[], datetime]


@dataclass(frozen=True)
class Passkeys:
    """What a person does on their account page."""

    _store: Store
    _clock: Clock

    async def enrolments(self) -> Enrolments:
        return await self._store.read(passkeys.enrolments)

    async def enrol(
        self, caller: Caller, label: str, credential: str, challenge: bytes, origin: str
    ) -> None:
        key = _registered(caller.actor.name, credential, challenge, origin)
        label = "".join(filter(str.isprintable, " ".join(label.split())))[:MAX_LABEL]

        def entry(known: Enrolments) -> Json:
            if known.knows(key):
                raise BadRequest(Text("This passkey has been added already."))
            if len(known.held_by(key.person)) >= MAX_HELD:
                raise BadRequest(Text("You have too many passkeys. Remove one first."))
            return {"id": key.id, "public_key": key.public_key, "host": key.host, "label": label}

        await self._enter(caller, ENROLLED, entry)

    async def confirm(self, caller: Caller, id: str, code: str, assertion: Assertion) -> None:
        name = caller.actor.name

        def entry(known: Enrolments) -> Json:
            found = known.by_id.get(id)
            if not (found and found.waits and found.key.person != name):
                raise BadRequest(Text("That passkey does not wait for you to confirm it."))
            if not found.key.has_code(_narrow(code)):
                raise BadRequest(Text("That is not this passkey's code. Ask its owner again."))
            if not known.signed_by(name, confirmation(found.key, name), assertion):
                raise BadRequest(Text("Your passkey did not sign this. Try again."))
            return {"id": id, "assertion": vars(assertion)}

        await self._enter(caller, CONFIRMED, entry)

    async def remove(self, caller: Caller, id: str) -> None:
        def entry(known: Enrolments) -> Json:
            if not any(each.key.id == id for each in known.held_by(caller.actor.name)):
                raise BadRequest(Text("You have no such passkey."))
            return {"id": id}

        await self._enter(caller, REMOVED, entry)

    async def _enter(self, caller: Caller, kind: str, entry: Callable[[Enrolments], Json]) -> None:
        def write(db: Connection) -> None:
            known, name = _held_still(db), caller.actor.name
            if caller.actor.kind != "person" or not accounts.as_now(db, caller, self._clock()):
                raise Unauthenticated
            data = entry(known)
            owner = name if kind == ENROLLED else known.by_id[data["id"]].key.person
            ledger.append(db, kind, owner, name, data, self._clock())

        await self._store.write(write)


def confirm_first(db: Connection, name: str, code: str, clock: Clock) -> None:
    known = _held_still(db)
    key = _with_code(known, name, code)
    if key in known.counting:
        raise StepsignError("That passkey is confirmed already.")
    if holders := sorted({each.person for each in known.counting}):
        raise StepsignError(
            "Only the very first passkey is confirmed here. Another person confirms this one on "
            f"their account page. These hold a passkey: {', '.join(holders)}. If all of those "
            "are lost, remove them first: stepsign passkey remove NAME CODE"
        )
    data = {"id": key.id, "assertion": None}
    ledger.append(db, CONFIRMED, key.person, ledger.COMMAND_LINE, data, clock())


def remove(db: Connection, name: str, code: str, clock: Clock) -> None:
    key = _with_code(_held_still(db), name, code)
    ledger.append(db, REMOVED, key.person, ledger.COMMAND_LINE, {"id": key.id}, clock())


def record_rule(db: Connection, rule: Rule, clock: Clock) -> bool:
    """Gives whether it has changed."""
    if passkeys.rule(db) == rule or _held_still(db).rule == rule:
        return False
    ledger.append(db, RULE_SET, SERVER.actor.name, SERVER.actor.name, vars(rule), clock())
    return True


def record_steps(db: Connection, served: dict[str, SignedSteps], clock: Clock) -> None:
    recorded, by = _held_still(db).signed_steps, SERVER.actor.name
    for process, steps in served.items():
        if steps != recorded.get(process, {}):
            data = {"process": process, "steps": {name: asdict(s) for name, s in steps.items()}}
            ledger.append(db, STEPS_SET, by, by, data, clock())


def remove_all(db: Connection, name: str, by: str, now: datetime | None) -> None:
    for each in _held_still(db).held_by(name):
        ledger.append(db, REMOVED, name, by, {"id": each.key.id}, now)


def _held_still(db: Connection) -> Enrolments:
    """No approval is under way from here on, so the clock that is read next is after them all."""
    lock(db, "callers")
    return passkeys.enrolments(db)


def _with_code(known: Enrolments, name: str, code: str) -> Passkey:
    for each in known.held_by(name):
        if each.key.has_code(_narrow(code)):
            return each.key
    raise StepsignError(f"{name} has no passkey with that code. See: stepsign passkey list")


def _narrow(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed)


def _registered(person: str, credential: str, challenge: bytes, origin: str) -> Passkey:
    from webauthn import verify_registration_response  # slow to import

    host = urlsplit(origin).hostname or ""
    try:
        made = verify_registration_response(
            credential=credential,
            expected_challenge=challenge,
            expected_rp_id=host,
            expected_origin=origin,
            require_user_verification=True,
        )
    except Exception:  # for garbled bytes, the library passes on its parsers' own errors
        raise BadRequest(Text("Your device made no passkey. Try again.")) from None
    return Passkey(person, _text(made.credential_id), _text(made.credential_public_key), host)


def _text(value: bytes) -> str:
    return urlsafe_b64encode(value).decode().rstrip("=")
