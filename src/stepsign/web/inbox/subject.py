"""What a decision is about: its amount, its party and its purpose."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import TypeVar

from stepsign.core.case.state import CaseState, Submission
from stepsign.core.definition.steps import StepSpec
from stepsign.core.definition.summaries import Summary
from stepsign.core.hashing import Json
from stepsign.core.schema.fields import layout_of
from stepsign.values import Money
from stepsign.web.localised import LocalisedProcess
from stepsign.web.summaries import step_summary

T = TypeVar("T")

# Names of fields, the likeliest first.
_AMOUNTS = ("payable", "total", "gross", "amount", "price", "cost")
_PARTIES = ("payee", "vendor", "supplier", "customer", "claimant", "merchant", "employee", "name")
_PURPOSES = ("purpose", "title", "subject", "description", "item", "reason")


def summary_of(
    process: LocalisedProcess, case: CaseState, spec: StepSpec, proposed: Submission
) -> Summary:
    """The step's own, or else what its result suggests."""
    if (declared := step_summary(process, case, spec, proposed)) != Summary():
        return declared
    guessed = inferred(process, spec, "plan", proposed)
    key = process.key_in(proposed.result)
    return replace(guessed, reference=key) if key else guessed


def inferred(process: LocalisedProcess, spec: StepSpec, part: str, given: Submission) -> Summary:
    """Of several amounts, none is taken for the total unless its name says so."""
    model = spec.effect.plan if spec.effect and part == "plan" else spec.result
    kinds = {field.name: field.kind for field in layout_of(model)}

    def of_kind(kind: str, values: Json) -> dict[str, str]:
        return {name: value for name, value in values.items() if value and kinds.get(name) == kind}

    amounts = of_kind("money", given.result)
    texts = of_kind("text", process.values(spec.name, part, given.result, given.texts))
    amount = _first(amounts, amounts if len(amounts) == 1 else _AMOUNTS)
    return Summary(
        amount=stored_money(amount) if amount else None,
        party=_first(texts, _PARTIES) or "",
        purpose=_first(texts, _PURPOSES) or "",
    )


def stored_money(value: str) -> Money:
    """Unlike a typed one, it is never ambiguous."""
    amount, currency = value.split()
    return Money(Decimal(amount), currency)


def _first(values: Mapping[str, T], names: Iterable[str]) -> T | None:
    return next((values[name] for name in names if name in values), None)
