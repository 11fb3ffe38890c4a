"""What a decision may ask of the database."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from pydantic import BaseModel

from stepsign.core.actors import Caller
from stepsign.core.case.view import Case, Records, StepContext
from stepsign.core.definition.dependencies import Database
from stepsign.core.definition.steps import StepSpec
from stepsign.core.passkeys.enrolments import Enrolments
from stepsign.core.passkeys.rule import Rule

T = TypeVar("T")


class Reader(Records, Protocol):
    def fill(self, case: Case, spec: StepSpec, answer: BaseModel, context: StepContext) -> None:
        """Give the context the values of its step's queries and counters."""

    def query(self, run: Callable[[Database, Case], T], case: Case) -> T: ...

    def account(self, name: str) -> Caller | None:
        """None if there is none, or it is revoked."""

    def active_accounts(self) -> list[Caller]: ...

    def signing_rule(self) -> Rule: ...

    def enrolments(self) -> Enrolments: ...

    def nonce_used(self, case_id: str, nonce: str) -> bool:
        """Whether an assertion in the case's ledger has it."""

    def child_stands(self, case_id: str, call: StepSpec) -> bool:
        """Whether it, or a case below it, has completed or is past a final step."""
