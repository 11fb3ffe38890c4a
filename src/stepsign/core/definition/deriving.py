"""The changes that `derive` makes to another process's steps."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, create_model

from stepsign.core.definition.references import named_by
from stepsign.core.definition.steps import Step, StepSpec
from stepsign.core.errors import DefinitionError


def check_droppable(
    family: list[str], specs: list[StepSpec], drop: Collection[str], others: dict[str, object]
) -> None:
    """`others` is the process's code outside its steps, by what an error calls it."""
    for spec in specs:
        if spec.name in drop and (spec is specs[0] or spec.signers or spec.final):
            why = (
                "opens a case" if spec is specs[0] else "is signed" if spec.signers else "is final"
            )
            raise DefinitionError(f"{spec.name} {why}, so it cannot be dropped. Keep it.")
    readers: dict[str, object] = {spec.name: spec for spec in specs if spec.name not in drop}
    readers |= others
    if drop and _steps_read(readers, family, specs).intersection(drop):  # one search is quicker
        for name, reader in readers.items():
            if needed := _steps_read(reader, family, specs).intersection(drop):
                raise DefinitionError(f"{name} reads the result of {min(needed)}. Keep that step.")


def _steps_read(reader: object, family: list[str], specs: list[StepSpec]) -> set[str]:
    """Through their handles, or through their tables in SQL."""
    steps = sorted((spec.name for spec in specs), key=len, reverse=True)
    table = re.compile(rf"\b(?:{'|'.join(family)})_({'|'.join(steps)})(?![a-z0-9])")
    named: set[object] = named_by(reader, Step, str)
    texts = " ".join(each for each in named if isinstance(each, str))
    return {each.name for each in named if isinstance(each, Step)} | set(table.findall(texts))


def with_form(spec: StepSpec, form: type[BaseModel]) -> StepSpec:
    """The form's new fields join the step's result."""
    if spec.effect or spec.until:
        raise DefinitionError(
            f"{spec.name} is an effect, a call or a wait, and keeps its form. Ask for your fields "
            "in a step of your own, with after=."
        )
    if not (isinstance(form, type) and issubclass(form, spec.form)):
        raise DefinitionError(f"Give {spec.name} a subclass of its form, {spec.form.__name__}.")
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
