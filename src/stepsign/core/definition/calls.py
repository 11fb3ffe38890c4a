"""What a `call` step hands to its child case, and what comes back."""

from typing import TypeVar, cast

from pydantic import BaseModel, JsonValue

from stepsign.core.definition.steps import Step
from stepsign.core.errors import DefinitionError
from stepsign.core.schema.fields import as_model

T = TypeVar("T")


class Opening(BaseModel):
    """The answer to the child's first step."""

    answer: dict[str, JsonValue]


class Called(BaseModel):
    """A child case that has completed. `called[step]` is the result of one of its steps."""

    child_id: str
    results: dict[str, JsonValue]

    def __getitem__(self, step: Step[T]) -> T:
        if step._result is None or step.name not in self.results:
            raise DefinitionError(f"The child case has no result of {step.name} that it may show.")
        return cast(T, as_model(step._result, self.results[step.name]))
