"""The department's rules: who signs, which vendors are barred, and when to remind."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Any

from stepsign import Case, Deadline, Signer, Step
from stepsign.values import Money

from . import tiers
from .models.forms import Requisition
from .models.payments import Payment
from .models.results import Decision
from .problems import Review
from .settings import Settings
from .vendors.lookup import is_blocked


def at_stake(decision: Decision) -> list[Money]:
    """The whole award, and again in its own currency any part whose rate a caller gave."""
    return [decision.total, *decision.foreign_totals]


def award_signers(settings: Settings) -> list[Signer[Any]]:
    return tiers.signers(settings.award_tiers, "manager", lambda _, decision: at_stake(decision))


def payment_signers(award: Step[Decision]) -> Callable[[Settings], list[Signer[Any]]]:
    """By the whole award too, so that many small deliveries need what one large one would."""

    def amounts(case: Case, payment: Payment) -> list[Money]:
        return [*at_stake(case[award]), payment.accepted_value]

    return lambda settings: tiers.signers(settings.payment_tiers, "finance", amounts)


def needing_contract(case: Case, decision: Decision) -> list[Money]:
    limits = case.settings(Settings).contract_above
    return [amount for amount in at_stake(decision) if limits and tiers.exceeds([amount], limits)]


def check_vendor(review: Review, field: str, name: str) -> None:
    if is_blocked(review.case, name):
        review.fault(
            field,
            "blocked",
            "{vendor} is blocked in the vendor register, so it gets no order and no payment.",
            vendor=name,
        )


def refuse_blocked(case: Case, *vendors: str) -> None:
    review = Review(case)
    for vendor in vendors:
        check_vendor(review, "", vendor)
    review.finish()


def reminders(requisition: Step[Requisition]) -> list[Deadline]:
    """One before the due date and one after it, for each delivery that is waited for."""

    def morning(case: Case, day: date) -> datetime:
        return datetime.combine(day, time(), case.now.tzinfo)

    def before(case: Case) -> datetime | None:
        due, days = case[requisition].need_by, case.settings(Settings).remind_days_before
        day = max(due - timedelta(days), case.today + timedelta(1))
        return morning(case, day) if day <= due else None

    def after(case: Case) -> datetime:
        last = max(case[requisition].need_by, case.today)
        return morning(case, last + timedelta(case.settings(Settings).remind_days_after))

    return [Deadline(before, copy_to="buyer"), Deadline(after, copy_to="buyer")]
