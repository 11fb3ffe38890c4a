"""What the ledger of accounts says of passkeys, of the rule and of the steps that people sign."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import TypeAdapter

from stepsign.core.hashing import Json
from stepsign.core.passkeys.keys import Assertion, Passkey
from stepsign.core.passkeys.rule import Rule
from stepsign.core.passkeys.steps import SignedSteps

ENROLLED, CONFIRMED, REMOVED = "passkey_enrolled", "passkey_confirmed", "passkey_removed"
RULE_SET, STEPS_SET = "signing_set", "signers_set"
KINDS = (ENROLLED, CONFIRMED, REMOVED, RULE_SET, STEPS_SET)

_PASSKEY, _RULE, _STEPS = TypeAdapter(Passkey), TypeAdapter(Rule), TypeAdapter(SignedSteps)


@dataclass
class Enrolment:
    key: Passkey
    label: str
    at: datetime
    confirmed_by: str | None = None
    removed_at: datetime | None = None

    @property
    def counts(self) -> bool:
        return self.confirmed_by is not None and self.removed_at is None

    @property
    def waits(self) -> bool:
        return self.confirmed_by is None and self.removed_at is None


@dataclass
class Enrolments:
    by_id: dict[str, Enrolment] = field(default_factory=dict)
    rules: list[tuple[datetime, Rule]] = field(default_factory=list)  # each with since when
    steps: dict[str, list[tuple[datetime, SignedSteps]]] = field(default_factory=dict)  # by process

    @classmethod
    def of(cls, entries: Iterable[Json]) -> "Enrolments":
        found = cls()
        for entry in entries:
            found.enter(entry)
        return found

    def enter(self, entry: Json) -> None:
        kind, data, at = entry["kind"], entry["data"], datetime.fromisoformat(entry["at"])
        if kind == ENROLLED:
            key = _PASSKEY.validate_python(data | {"person": entry["account"]})
            self.by_id.setdefault(key.id, Enrolment(key, data["label"], at))
        elif kind == CONFIRMED:
            self.by_id[data["id"]].confirmed_by = entry["by"]
        elif kind == REMOVED:
            self.by_id[data["id"]].removed_at = at
        elif kind == RULE_SET:
            self.rules.append((at, _RULE.validate_python(data)))
        elif kind == STEPS_SET:
            steps = _STEPS.validate_python(data["steps"])
            self.steps.setdefault(data["process"], []).append((at, steps))

    @property
    def rule(self) -> Rule:
        return self.rules[-1][1] if self.rules else Rule()

    def rule_at(self, moment: datetime) -> Rule:
        return next((rule for since, rule in reversed(self.rules) if since <= moment), Rule())

    @property
    def signed_steps(self) -> dict[str, SignedSteps]:
        return {process: history[-1][1] for process, history in self.steps.items()}

    def steps_at(self, process: str, moment: datetime) -> SignedSteps:
        history = reversed(self.steps.get(process, ()))
        return next((steps for since, steps in history if since <= moment), {})

    @property
    def counting(self) -> list[Passkey]:
        return [each.key for each in self.by_id.values() if each.counts]

    def held_by(self, person: str) -> list[Enrolment]:
        return [e for e in self.by_id.values() if e.key.person == person and not e.removed_at]

    def knows(self, key: Passkey) -> bool:
        """A key is enrolled once, under one name."""
        keys = (each.key for each in self.by_id.values())
        return any(key.id == other.id or key.public_key == other.public_key for other in keys)

    def signed_by(self, person: str, statement: Json, assertion: Assertion) -> bool:
        """Whether a passkey of theirs that counts has signed it."""
        found = self.by_id.get(assertion.passkey)
        if not (found and found.counts and found.key.person == person):
            return False
        return found.key.signed(statement, assertion)
