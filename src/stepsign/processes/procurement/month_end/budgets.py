"""Each budget, and what was left of it."""

from collections.abc import Iterator
from datetime import date

from pydantic import BaseModel

from stepsign import Database
from stepsign.values import Money

from ..books.commitments import budgets_in_use, standing


class Used(BaseModel):
    cost_centre: str
    year: int
    owner: str
    not_counted: str | None  # the currencies that had no rate when they were posted
    budget: Money
    committed: Money
    left: Money


def budgets(db: Database, as_of: date) -> Iterator[Used]:
    for budget in (each for each in budgets_in_use(db, as_of) if each.year == as_of.year):
        each = standing(db, budget, {}, as_of=as_of)
        yield Used(
            **budget.model_dump(include={"cost_centre", "year", "owner"}),
            not_counted=" ".join(each.uncounted) or None,
            budget=budget.amount,
            committed=each.committed,
            left=each.left,
        )
