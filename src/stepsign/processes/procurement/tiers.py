"""Approval tiers: which signatures an amount needs."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from stepsign import Case, Signer
from stepsign.values import Money


def _one_for_each_currency(limits: list[Money]) -> list[Money]:
    if len({limit.currency for limit in limits}) < len(limits):
        raise ValueError("Give one amount for each currency.")
    return limits


Limits = Annotated[list[Money], AfterValidator(_one_for_each_currency)]


def exceeds(amounts: Iterable[Money], limits: list[Money]) -> bool:
    """An amount in a currency that has no limit counts as above it."""
    by_currency = {limit.currency: limit for limit in limits}
    return any(a.currency not in by_currency or a > by_currency[a.currency] for a in amounts)


class Tier(BaseModel):
    model_config = ConfigDict(extra="forbid")

    above: Limits = []  # with none, the tier holds for any amount
    signers: list[str] = Field(min_length=1)


def _rising(tiers: list[Tier]) -> list[Tier]:
    for lower, higher in pairwise(tiers):
        old, new = ({limit.currency: limit for limit in tier.above} for tier in (lower, higher))
        if not new or (old and (old.keys() != new.keys() or any(new[c] <= old[c] for c in old))):
            raise ValueError(
                "List the tiers from the lowest up, each with larger amounts in 'above' than the "
                "one before, in the same currencies."
            )
    return tiers


Tiers = Annotated[list[Tier], AfterValidator(_rising)]


def signers(
    tiers: list[Tier], default: str, amounts: Callable[[Case, Any], list[Money]]
) -> list[Signer[Any]]:
    """The signers of the highest tier that any of a result's amounts reaches."""
    ladder = tiers if tiers and not tiers[0].above else [Tier(signers=[default]), *tiers]

    def applies(tier: Tier) -> Callable[[Case, Any], bool]:
        def when(case: Case, result: Any) -> bool:
            at_stake = amounts(case, result)
            return tier is next(t for t in reversed(ladder) if exceeds(at_stake, t.above))

        return when

    return [Signer(role, applies(tier)) for tier in ladder for role in tier.signers]
