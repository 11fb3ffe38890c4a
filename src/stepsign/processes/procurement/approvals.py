"""The department's rules: who signs, when a contract is due, and which vendors are barred."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import reduce
from operator import and_
from typing import Any

from stepsign import Case, Signer
from stepsign.values import Money

from . import steps
from .models.payments import Payment
from .models.results import Decision
from .problems import Review
from .settings import Settings, Tier
from .vendors.lookup import is_blocked


def at_stake(decision: Decision) -> list[Money]:
    """The whole award, and again in its own currency any part whose rate a caller gave."""
    return [decision.total, *decision.foreign_totals]


def award_signers(settings: Settings) -> list[Signer[Any]]:
    return _signers(settings.award_tiers, "manager", lambda _, decision: at_stake(decision))


def payment_signers(settings: Settings) -> list[Signer[Any]]:
    """By the whole award too, so that many small deliveries need what one large one would."""

    def amounts(case: Case, payment: Payment) -> list[Money]:
        return [*at_stake(case[steps.award]), payment.accepted_value]

    return _signers(settings.payment_tiers, "finance", amounts, "not invoice_later")


def needing_contract(case: Case, decision: Decision) -> list[Money]:
    limits = case.settings(Settings).contract_above
    return [amount for amount in at_stake(decision) if limits and _exceeds([amount], limits)]


def run_signers(settings: Settings) -> list[Signer[Any]]:
    """By a payment run's totals and refunds. One that has neither needs none."""

    def amounts(_: Case, batch: Any) -> list[Money]:
        return [*batch.totals, *(-credit.amount for credit in batch.refunded)]

    return _signers(settings.payment_tiers, "finance", amounts, "payments or refunded")


def check_vendor(review: Review, field: str, name: str) -> None:
    if is_blocked(review.case, name):
        review.refuse(
            field,
            "blocked",
            "{vendor} is blocked in the vendor register, so it gets no order and no payment.",
            vendor=name,
        )


def refuse_blocked(case: Case, *vendors: str) -> None:
    review = Review(case)
    for vendor in dict.fromkeys(vendors):
        check_vendor(review, "", vendor)
    review.finish()


def _signers(
    tiers: list[Tier],
    default: str,
    amounts: Callable[[Case, Any], list[Money]],
    if_field: str | None = None,
) -> list[Signer[Any]]:
    """The signers of the highest tier that any of a result's amounts reaches."""
    tiers = ladder(tiers, default)

    def applies(tier: Tier) -> Callable[[Case, Any], bool]:
        def when(case: Case, result: Any) -> bool:
            return tier is reached(tiers, amounts(case, result))

        return when

    always = in_every(tiers)
    return [Signer(role, if_field=if_field) for role in always.elements()] + [
        Signer(role, applies(tier), if_field=if_field)
        for tier in tiers
        for role in (Counter(tier.signers) - always).elements()
    ]


def in_every(tiers: list[Tier]) -> Counter[str]:
    """These sign for any amount. With no function for a condition, the audit can demand them."""
    return reduce(and_, (Counter(tier.signers) for tier in tiers))


def ladder(tiers: list[Tier], default: str) -> list[Tier]:
    """With a first tier that holds for any amount."""
    return tiers if tiers and not tiers[0].above else [Tier(signers=[default]), *tiers]


def reached(tiers: list[Tier], amounts: list[Money]) -> Tier:
    return next(tier for tier in reversed(tiers) if _exceeds(amounts, tier.above))


def _exceeds(amounts: Iterable[Money], limits: list[Money]) -> bool:
    """An amount in a currency that has no limit counts as above it."""
    by_currency = {limit.currency: limit for limit in limits}
    return any(a.currency not in by_currency or a > by_currency[a.currency] for a in amounts)
