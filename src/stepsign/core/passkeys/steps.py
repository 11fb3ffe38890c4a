"""Which signers a step needs, as far as an auditor can tell with no process code."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Needed:
    role: str
    if_field: str | None = None


@dataclass(frozen=True)
class SignedStep:
    """A step that has signers. One whose condition is a function is not among `signers`."""

    signers: tuple[Needed, ...]
    effect: bool  # people sign its plan, and not its result

    def roles_for(self, result: Mapping[str, object]) -> list[str]:
        return [each.role for each in self.signers if field_holds(each.if_field, result)]


SignedSteps = dict[str, SignedStep]  # of one process, by name


def fields_of(condition: str) -> list[str]:
    return [term.removeprefix("not ") for term in condition.split(" or ")]


def field_holds(condition: str | None, result: Mapping[str, object]) -> bool:
    """On the result as JSON, so that the server and the audit agree."""
    if condition is None:
        return True
    terms = zip(condition.split(" or "), fields_of(condition), strict=True)
    return any(bool(result.get(name)) == (name == term) for term, name in terms)
