"""What a decision may ask of the database."""

from typing import Protocol

from pydantic import BaseModel

from stepsign.core.actors import Caller
from stepsign.core.case.records import Version
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.steps import StepSpec


class Reader(Protocol):
    def fill(self, case: Case, spec: StepSpec, answer: BaseModel, context: StepContext) -> None:
        """Give the context the values of its step's queries and counters."""

    def account(self, name: str) -> Caller | None:
        """None if there is none, or it is revoked."""

    def active_accounts(self) -> list[Caller]: ...

    def record(self, register: str, key: str) -> Version | None: ...

    def child_stands(self, case_id: str, call: StepSpec) -> bool:
        """Whether it, or a case below it, has completed or is past a final step."""
