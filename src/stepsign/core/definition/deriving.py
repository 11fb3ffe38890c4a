"""The changes that `derive` makes to another process's steps."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, create_model

from stepsign.core.definition.references import steps_read
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import DefinitionError


def check_droppable(
    specs: list[StepSpec], drop: Collection[str], conditions: Iterable[object]
) -> None:
    for spec in specs:
        if spec.name in drop and (spec is specs[0] or spec.signers or spec.final):
            why = "opens a case" if spec is specs[0] else "is signed or final"
            raise DefinitionError(f"{spec.name} {why}, so it cannot be dropped. Keep it.")
    readers: dict[str, object] = {spec.name: spec for spec in specs if spec.name not in drop}
    for name, reader in (readers | {"A repeat block": list(conditions)}).items() if drop else ():
        if needed := sorted(step.name for step in steps_read(reader) if step.name in drop):
            raise DefinitionError(f"{name} reads the result of {needed[0]}. Keep that step.")


def with_form(spec: StepSpec, form: type[BaseModel]) -> StepSpec:
    """The form's new fields join the step's result."""
    if not (isinstance(form, type) and issubclass(form, spec.form)) or spec.effect:
        raise DefinitionError(
            f"Give {spec.name} a subclass of {spec.form.__name__}. An effect keeps its form."
        )
    added: dict[str, Any] = {
        name: (field.annotation, field)
        for name, field in form.model_fields.items()
        if name not in spec.form.model_fields
    }
    if spec.result is not spec.form and (taken := added.keys() & spec.result.model_fields.keys()):
        raise DefinitionError(f"The result of {spec.name} has a field {min(taken)}. Rename yours.")
    same = spec.result is spec.form
    result = form if same else create_model(spec.result.__name__, __base__=spec.result, **added)

    def work(case: Any, answer: BaseModel) -> BaseModel:
        given = {name: getattr(answer, name) for name in added}
        return result.model_construct(**dict(spec.work(case, answer)) | given)

    return replace(spec, form=form, result=result, work=work)
