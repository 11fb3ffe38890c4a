"""Who signs a match: finance, and the award's signers for what no award has covered."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from stepsign import Case, Signer

from ..approvals import in_every, ladder, reached
from ..settings import Settings
from .models import Matched


def signers(settings: Settings) -> list[Signer[Any]]:
    paying = ladder(settings.payment_tiers, "finance")
    awarding = ladder(settings.award_tiers, "manager")

    def roles(matched: Matched) -> Counter[str]:
        needed = Counter(reached(paying, matched.at_stake).signers)
        tier = reached(awarding, matched.at_stake[-len(matched.awarded) :])
        if not matched.awarded:
            return needed | Counter(tier.signers if matched.payable.amount >= 0 else [])
        is_higher = matched.excess is not None and tier is not reached(awarding, matched.awarded)
        return needed | Counter(tier.signers if is_higher else [])

    def needs(role: str, nth: int) -> Callable[[Case, Matched], bool] | None:
        if in_every(paying)[role] > nth:
            return None
        return lambda _, matched: roles(matched)[role] > nth

    most: Counter[str] = Counter()
    for tier in (*paying, *awarding):
        most |= Counter(tier.signers)
    return [Signer(role, needs(role, nth)) for role, count in most.items() for nth in range(count)]
