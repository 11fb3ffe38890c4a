"""Holding a case against the passkeys, the rule and the signers: the recorded, or the pinned."""

import json
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from sqlalchemy import Connection

from stepsign.audit.accounts import account_events
from stepsign.audit.chain import GARBLED, Broken
from stepsign.audit.replay import Approval, Passage, Replay
from stepsign.core.case.signatures import unfilled
from stepsign.core.errors import StepsignError, describe_errors
from stepsign.core.hashing import Json
from stepsign.core.passkeys.enrolments import CONFIRMED, ENROLLED, KINDS, Enrolments
from stepsign.core.passkeys.keys import Assertion, Passkey, confirmation
from stepsign.core.passkeys.rule import Rule
from stepsign.core.passkeys.steps import SignedSteps
from stepsign.store.identity import ledger, passkeys
from stepsign.store.identity.ledger import COMMAND_LINE

Act = Approval | Passage
Check = Callable[[Act], str | None]  # gives what is wrong


class Pin(BaseModel):
    """What an auditor keeps. No time in a ledger bears on it, since a forger can write any."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal["stepsign passkeys 1"]
    rule: Rule
    since: str | None
    passkeys: list[Passkey]
    earlier: list[str]  # what was done under other rules, or by a passkey that has been removed
    # A bundle's own pin has neither of these.
    steps: dict[str, SignedSteps] = Field({}, exclude_if=lambda steps: not steps)  # by process
    accounts_hash: str | None = Field(None, exclude_if=lambda head: not head)  # of the last entry

    @cached_property
    def _keys(self) -> dict[str, Passkey]:
        return {key.id: key for key in self.passkeys}

    @cached_property
    def _earlier(self) -> frozenset[str]:
        return frozenset(self.earlier)

    def check(self, given: Act) -> str | None:
        if isinstance(given, Passage):
            problem = _passage_problem(given, self.rule, self.steps.get(given.process, {}))
        else:
            key = self._keys.get(given.assertion.passkey) if given.assertion else None
            problem = _problem(given, self.rule, key, "pinned")
        return None if problem and given.fingerprint in self._earlier else problem

    def as_file(self) -> str:
        return f"{self.model_dump_json(indent=1, ensure_ascii=True)}\n"


def read_pin(source: bytes) -> Pin:
    """PowerShell's `>` writes UTF-16."""
    try:
        return Pin.model_validate_json(source.decode(json.detect_encoding(source), "replace"))
    except ValidationError as error:
        fix = "Give the file as `stepsign audit passkeys` wrote it."
        raise StepsignError(
            f"--passkeys: {describe_errors(error, 1).lstrip(': ')}. {fix}"
        ) from None


def pin_of(
    known: Enrolments,
    acts: Iterable[Act],
    keys: list[Passkey],
    steps: dict[str, SignedSteps] | None = None,
    accounts_hash: str | None = None,
) -> Pin:
    """The acts have passed `recorded_check`."""
    counting, signed = {key.id for key in keys}, steps or {}

    def is_earlier(act: Act) -> bool:
        if isinstance(act, Passage):
            return bool(_passage_problem(act, known.rule, signed.get(act.process, {})))
        given = act.assertion
        return given.passkey not in counting if given else known.rule.covers(act.result)

    return Pin(
        format="stepsign passkeys 1",
        rule=known.rule,
        since=known.rules[-1][0].isoformat() if known.rules else None,
        passkeys=keys,
        earlier=[act.fingerprint for act in acts if is_earlier(act)],
        steps=signed,
        accounts_hash=accounts_hash,
    )


def recorded_check(db: Connection) -> Check:
    """By the database's own word on what held at the time."""
    try:
        known = passkeys.enrolments(db)
    except GARBLED:
        return lambda _: "cannot be checked: the enrolments cannot be read"

    def check(given: Act) -> str | None:
        if isinstance(given, Passage):
            steps = {} if given.renamed else known.steps_at(given.process, given.at)
            return _passage_problem(given, known.rule_at(given.at), steps)
        found = known.by_id.get(given.assertion.passkey) if given.assertion else None
        held = found and found.confirmed_by and not _is_past(found.removed_at, given.at)
        key = found.key if found and held else None
        return _problem(given, known.rule_at(given.at), key, "confirmed")

    return check


def approval_problems(case: Replay, *checks: Check) -> Iterator[str]:
    nonces: set[str] = set()
    for given in case.approvals:
        problem = next(filter(None, (check(given) for check in checks)), None)
        if given.assertion:
            if given.assertion.nonce in nonces:
                problem = problem or "repeats the assertion of an earlier one"
            nonces.add(given.assertion.nonce)
        if problem:
            yield f"ledger entry {given.seq}: the approval of {given.step} by {given.by} {problem}"
    for passage in case.passages:
        if problem := next(filter(None, (check(passage) for check in checks)), None):
            yield f"ledger entry {passage.seq}: {passage.step} {problem}"


def enrolment_problems(db: Connection, pin: Pin | None = None) -> list[str]:
    known, problems = Enrolments(), []
    try:
        for entry in (each for each in account_events(db) if each["kind"] in KINDS):
            if problem := _entry_problem(known, entry):
                problems.append(f"ledger entry {entry['seq']}: {problem}")
            known.enter(entry)
    except Broken as broken:
        return [str(broken)]
    except GARBLED:
        return ["an entry on passkeys cannot be read"]
    for key in pin.passkeys if pin else ():
        if key.id not in known.by_id or known.by_id[key.id].key != key:
            problems.append(f"{key.person}: the pinned passkey {key.code} is missing or altered")
    if pin and pin.accounts_hash and all(pin.accounts_hash != h for _, h in ledger.links(db)):
        problems.append("the ledger has been rewritten or cut short since it was pinned")
    return problems


def sound_enrolments(db: Connection) -> Enrolments:
    """For an export, which must not vouch for enrolments that have faults."""
    if enrolment_problems(db):
        raise StepsignError("The accounts have faults. See them: stepsign audit verify")
    return passkeys.enrolments(db)


def _entry_problem(known: Enrolments, entry: Json) -> str | None:
    data, by = entry["data"], entry["by"]
    if entry["kind"] == ENROLLED:
        key = Passkey(entry["account"], data["id"], data["public_key"], data["host"])
        return f"{key.person} enrols a passkey that is taken" if known.knows(key) else None
    if entry["kind"] != CONFIRMED:
        return None
    key = known.by_id[data["id"]].key
    if data["assertion"] is None:
        sound = by == COMMAND_LINE and not known.counting
    else:
        assertion = TypeAdapter(Assertion).validate_python(data["assertion"])
        sound = by != key.person and known.signed_by(by, confirmation(key, by), assertion)
    return None if sound else f"no other person's passkey confirms that of {key.person}"


def _problem(given: Approval, rule: Rule, key: Passkey | None, trusted: str) -> str | None:
    if given.assertion is None:
        return "has no passkey's signature, and needs one" if rule.covers(given.result) else None
    if key is None:
        return f"is by a passkey that is not {trusted}"
    if key.person != given.by:
        return f"is by a passkey of {key.person}"
    if not key.signed(given.statement, given.assertion):
        return f"is not what the {trusted} passkey signed"
    return None


def _passage_problem(passage: Passage, rule: Rule, steps: SignedSteps) -> str | None:
    step = steps.get(passage.step)
    if rule.signing == "login" or step is None or (step.effect and passage.outcome):
        return None
    if missing := unfilled(step.roles_for(passage.result), [[role] for role in passage.roles]):
        return f"went ahead with no approval by {', '.join(missing)}"
    if passage.unvouched and rule.covers(passage.result):
        return "went ahead with another result than was approved, and that needs a passkey"
    return None


def _is_past(end: datetime | None, moment: datetime) -> bool:
    return end is not None and end < moment
