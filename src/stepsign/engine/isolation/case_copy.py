"""The part of a case that goes along to a child process."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any, cast

from stepsign.core.case.view import Case, StepContext
from stepsign.core.errors import DefinitionError


class _Part(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # pickle looks for its hooks
            raise AttributeError(name)
        raise DefinitionError("An isolated function cannot read that. Pass it as an argument.")


def copy_of(case: Case) -> Case:
    """With texts, settings and conventions. Results stay behind: they may be large."""
    own, state, context = case._process, case._state, case._context
    declared = own.definition._settings  # the server's is a subclass that has no name to import
    process = _Part(
        name=own.name,
        catalogue=replace(own.catalogue, titles={}),
        conventions=own.conventions,
        settings=declared and declared.model_construct(**dict(own.settings or ())),
        timezone=own.timezone,
    )
    position = _Part(currency=state.position.currency)
    known = _Part(id=case.id, opener=case.opener, position=position, whole=None)
    fresh = StepContext(context.by, case.files, detached=context.detached)
    copy = Case(cast(Any, process), cast(Any, known), case._now, fresh)
    copy._recorded_texts = {}  # they come from the results
    return copy


def take_notes(case: Case, noted: StepContext) -> None:
    case._context.warnings += noted.warnings
    case._context.claims |= noted.claims
    case._context.texts |= noted.texts
