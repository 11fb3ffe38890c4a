"""What an author declares about a process's past."""

import re
from dataclasses import dataclass
from typing import TypeVar

from stepsign.core.errors import DefinitionError

T = TypeVar("T")

_PATH = re.compile(r"[a-z][a-z0-9_]*(\.\w+)*")


@dataclass(frozen=True)
class Removal:
    path: str  # `step`, or `step.field.inner_field`
    move_to: str | None = None

    def __post_init__(self) -> None:
        _check_path("removed", self.path)
        if self.move_to is not None and "." in self.path:
            raise DefinitionError(f"No case waits at the field {self.path}. Leave out move_to.")


@dataclass(frozen=True)
class Rename:
    """As the ledger records it. A field may be renamed in the answer or the result alone."""

    path: str
    to: str
    in_answer: bool = True
    in_result: bool = True

    def __post_init__(self) -> None:
        _check_path("renamed", self.path)
        if not isinstance(self.to, str) or "." in self.to or not _PATH.fullmatch(self.new_path):
            raise DefinitionError(
                f'Give to= the new name alone: renamed("{self.path}", to="new_name").'
            )

    @property
    def step(self) -> str:
        return self.path.split(".")[0]

    @property
    def fields(self) -> list[str]:
        """Empty where the step itself is renamed."""
        return self.path.split(".")[1:]

    @property
    def new_path(self) -> str:
        return ".".join([*self.path.split(".")[:-1], self.to])

    def name(self, path: str) -> str:
        """What a step or a path is called afterwards."""
        return self.new_path + path[len(self.path) :] if within(path, self.path) else path

    def keys(self, by_step: dict[str, T]) -> dict[str, T]:
        return {self.name(step): value for step, value in by_step.items()}


def within(path: str, outer: str) -> bool:
    return path == outer or path.startswith(f"{outer}.")


def _check_path(method: str, path: object) -> None:
    if not isinstance(path, str) or not _PATH.fullmatch(path):
        raise DefinitionError(f'Give {method}() a "step" or a "step.field", and not {path!r}.')
