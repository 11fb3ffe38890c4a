"""The register `budgets`. Finance signs each change."""

from pathlib import Path

from stepsign import Case, Problem, Register, Signer

from ..books import commitments
from ..models.budgets import Budget
from ..problems import Review
from ..steps import procurement
from .pages import of_budget


def check(case: Case, budget: Budget) -> list[Problem]:
    review = Review(case)
    if budget.amount.amount < 0:
        review.refuse("amount", "invalid", "Give an amount of zero or more.")
    if getattr(budget, "retired", False):
        case.warn(case.text("Without its budget, no owner signs for this cost centre's awards."))
    return review.problems


budgets: Register[Budget] = Register(
    "budgets",
    Budget,
    key=["cost_centre", "year"],
    role=["buyer", "finance"],
    aliases=lambda budget: [f"{commitments.centre_key(budget.cost_centre)} {budget.year}"],
    headers={
        "cost_centre": ["Cost center", "成本中心", "Kostenstelle"],
        "year": ["年度", "Jahr"],
        "amount": ["Budget", "預算", "預算金額", "金額", "预算", "预算金额", "金额", "Betrag"],
        "owner": ["負責人", "负责人", "Verantwortlich"],
    },
    check=check,
    signers=[Signer("finance")],
    texts=Path(__file__).parents[1] / "texts/budgets",
    beside=procurement,
)
budgets.posts(budgets.change, to=commitments.allowances)(commitments.allowed)
budgets.background(of_budget)
