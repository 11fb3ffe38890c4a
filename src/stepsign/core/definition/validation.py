"""Mistakes in a definition. Each is reported with its fix."""

import inspect
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from cronsim import CronSim, CronSimError
from pydantic import BaseModel

from stepsign.core.actors import ADMIN, AUDITOR, NAMED
from stepsign.core.definition.dependencies import Counter, Prepare, Query
from stepsign.core.definition.documents import Report
from stepsign.core.definition.steps import Deadline, Signer, StepSpec
from stepsign.core.errors import DefinitionError
from stepsign.core.passkeys.steps import fields_of
from stepsign.core.schema.fields import layout_of

_NAME = re.compile(r"[a-z][a-z0-9_]*")
_ROLE = re.compile(r"[\w-]+")
RESERVED_FIELDS = ("step", "round", "send_back")
_FUNCTIONS_OF = {
    "case": (
        "search",
        "hint",
        "prefill",
        "documents",
        "charts",
        "assignee",
        "preview_if",
        "person",
        "invite",
        "role_if",
    ),
    "result": ("headline", "currency", "on_finish"),
    "case, result": ("summary", "listed"),
    "db, case, result": ("background",),
}


def check_role(role: object) -> None:
    if not isinstance(role, str) or not _ROLE.fullmatch(role) or role in (ADMIN, AUDITOR):
        raise DefinitionError(
            f"{role!r} cannot be a step's role. Use one word other than {ADMIN} and {AUDITOR}."
        )
    if role != role.lower():
        raise DefinitionError(f"Write the role {role!r} in lower case, as callers hold it.")


def check_signers(spec: StepSpec, signers: Any) -> None:
    step, model = spec.name, spec.proposed
    if not isinstance(signers, list | tuple) or not all(isinstance(s, Signer) for s in signers):
        raise DefinitionError(f'Write the signers of {step} as [Signer("manager"), ...].')
    for signer in signers:
        if not (signer.role == NAMED and signer.person):
            check_role(signer.role)
        if signer.person is not None:
            check_function(f"person= of the signer {signer.role}", signer.person, "case", "result")
        if signer.when is not None:
            check_function(f"when= of the signer {signer.role}", signer.when, "case", "result")
        given = signer.if_field
        if given is not None and set(fields_of(str(given))) - model.model_fields.keys():
            raise DefinitionError(
                f"if_field= of the signer {signer.role} of {step} takes a field of "
                f'{model.__name__}, as "a", "not a" or "a or b": {", ".join(model.model_fields)}.'
            )


def check_name(what: str, name: object) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise DefinitionError(
            f"The {what} name {name!r} becomes part of a table name. Use lower-case letters, "
            "digits and underscores, and start with a letter."
        )


def check_called(decorator: str, name: object) -> None:
    if callable(name):
        raise DefinitionError(f'Give the step a name: @process.{decorator}("NAME").')


def check_function(what: str, given: object, *parameters: str) -> None:
    # An async condition would give a coroutine, which is always true.
    if not callable(given) or inspect.iscoroutinefunction(given):
        raise DefinitionError(f"{what} must be a function. Give a lambda or a plain `def`.")
    if parameters and inspect.isfunction(given):
        try:
            inspect.signature(given).bind(*parameters)
        except TypeError:
            raise DefinitionError(f"{what} must take ({', '.join(parameters)}).") from None


def check_report(given: object, earlier: Iterable[object]) -> None:
    if not isinstance(given, Report):
        check_function("A report", given, "db", "text", "timezone")
    elif any(isinstance(other, Report) and other.name == given.name for other in earlier):
        raise DefinitionError(f"Two reports are named {given.name}. Rename one's function.")


def check_options(spec: StepSpec) -> None:
    for parameters, options in _FUNCTIONS_OF.items():
        for option in options:
            if (given := getattr(spec, option)) is not None:
                check_function(f"{option}= of {spec.name}", given, *parameters.split(", "))
    if spec.on_finish is not None and spec.effect:
        raise DefinitionError(f"{spec.name} is an effect. Drop on_finish=, and return that result.")
    if spec.read is not None and not inspect.iscoroutinefunction(spec.read):
        raise DefinitionError(f"read= of {spec.name} takes an `async def (case, given, text)`.")
    if spec.preview and not (isinstance(spec.preview, Prepare) and spec.preview._fits_preview):
        raise DefinitionError(f"preview= of {spec.name} takes @Prepare on `async (case) -> Model`.")
    for option in ("needs", "show", "deadlines"):
        if not isinstance(getattr(spec, option), list | tuple):
            raise DefinitionError(f"Write {option}= of {spec.name} as a list: {option}=[...].")
    for deadline in spec.deadlines:
        if not isinstance(deadline, Deadline) or not (
            isinstance(deadline.after, timedelta) or callable(deadline.after)
        ):
            raise DefinitionError(f"Write deadlines= of {spec.name} as [Deadline(timedelta(...))].")
        for role in (deadline.escalate_to, deadline.copy_to):
            if role is not None:
                check_role(role)


def check_flow(spec: StepSpec) -> None:
    name = spec.name
    if spec.decider not in ("agent", "human"):
        raise DefinitionError(f'trigger= of {name} takes "agent" or "human".')
    if spec.decider == "agent" and (spec.trigger != "agent" or spec.event):
        raise DefinitionError(f"No one decides {name}, or it has a search. Drop its trigger=.")
    if spec.keep_documents and not spec.documents:
        raise DefinitionError(f"{name} has keep_documents=, but none to keep. Add documents=.")
    if not spec.gate and not is_bare_gate(spec):
        raise DefinitionError(f"{name} has a form, which someone must answer. Drop its gate=.")
    if (spec.event or not spec.gate) and (spec.preview or spec.free_text or spec.person):
        raise DefinitionError(f"No one is asked at {name}. Drop its preview, free_text or person.")
    if spec.person and not spec.role:
        raise DefinitionError(f"person= of {name} narrows a role. Give the step its role=.")
    if spec.role_if and not spec.invite:
        raise DefinitionError(f"role_if= of {name} may leave no one to answer. Add invite=.")
    held = spec.person or spec.signers or spec.effect or spec.event or not spec.gate
    if spec.invite and (held or not spec.role):
        raise DefinitionError(
            f"invite= of {name} takes a step with a role=, which one answer finishes. Give it no "
            "person, signers or effect."
        )
    if any(deadline.only not in (None, "answer", "signature") for deadline in spec.deadlines):
        raise DefinitionError(f'only= of a deadline of {name} takes "answer" or "signature".')
    if spec.opened_by is not None:
        if not (spec.opened_by and isinstance(spec.opened_by, list | tuple)):
            raise DefinitionError(f'Write opened_by= of {name} as a list of roles: ["hr"].')
        for role in spec.opened_by:
            check_role(role)
    if spec.visible_to is not None:
        if not isinstance(spec.visible_to, list | tuple):
            raise DefinitionError(f'Write visible_to= of {name} as a list of roles: ["hr"].')
        if spec.headline:
            raise DefinitionError(f"All see a case's headline, so the hidden {name} cannot set it.")
        for role in spec.visible_to:
            check_role(role)


def is_bare_gate(spec: StepSpec) -> bool:
    """Whether `{"proceed": true}` answers it."""
    required = {name for name, field in spec.form.model_fields.items() if field.is_required()}
    return spec.trigger == "auto" and required <= {"proceed"}


def check_repeat(stages: list[list[StepSpec]], overlap: bool) -> None:
    inside = [spec for stage in stages for spec in stage]
    first = inside[0]
    waits = first.when or first.signers or first.effect or first.preview or first.free_text
    if overlap and (len(inside) > len(stages) or waits or first.event or not first.gate):
        raise DefinitionError(
            f"With overlap=True, one message must finish {first.name}, and no steps stand side by "
            "side. Give it no condition, signers, effect, preview or free text."
        )
    if all(spec.when for spec in inside):
        raise DefinitionError(
            "A repeat block of conditional steps alone could go round without stopping. "
            "Give it one step that always runs."
        )
    if not any(spec.gate or spec.until or spec.effect or spec.signers for spec in inside):
        raise DefinitionError(
            "Nothing in this repeat block waits, so it could go round without stopping. "
            "Give one of its steps a gate."
        )


def check_cron(cron: object) -> None:
    try:
        if not isinstance(cron, str) or len(cron.split()) != 5:
            raise CronSimError("It takes five fields")
        next(CronSim(cron, datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration) as error:
        raise DefinitionError(
            f"{cron!r} is no schedule: {str(error) or 'It never comes'}. Write minute, hour, day, "
            'month and weekday, such as "0 9 1 * *".'
        ) from None


def check_models(spec: StepSpec) -> None:
    for model in (spec.form, spec.result):
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise DefinitionError(
                f"The step {spec.name} uses {model!r} as a form or result. Use a pydantic model."
            )
    for field in layout_of(spec.form):
        if field.name in RESERVED_FIELDS:
            raise DefinitionError(
                f"{spec.form.__name__}.{field.name} has a name that every answer uses. Rename it."
            )


def check_needs(spec: StepSpec) -> None:
    prepared = [need._name for need in spec.needs if isinstance(need, Prepare)]
    if len(set(prepared)) < len(prepared):
        raise DefinitionError(f"{spec.name} needs two Prepare functions of one name. Rename one.")
    for need in spec.needs:
        if not isinstance(need, Prepare | Query | Counter):
            raise DefinitionError(
                f"needs= of {spec.name} holds {need!r}. Decorate it with @Prepare or @Query."
            )
        if isinstance(need, Counter) and (spec.signers or spec.effect):
            raise DefinitionError(
                f"{spec.name} draws from the counter {need.name}, so a rejected proposal or a "
                "failed effect would leave a gap. Draw the number in the next step."
            )
