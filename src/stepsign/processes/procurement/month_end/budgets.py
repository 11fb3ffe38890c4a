"""Each budget, and what was left of it."""

from collections.abc import Iterator
from datetime import date

from pydantic import BaseModel

from stepsign import Database
from stepsign.values import Money

from ..books.commitments import standings


class Used(BaseModel):
    cost_centre: str
    year: int
    owner: str
    not_counted: str | None  # the currencies that had no rate when they were posted
    budget: Money
    committed: Money
    left: Money


def budgets(db: Database, as_of: date) -> Iterator[Used]:
    for each in standings(db, as_of):
        yield Used(
            **each.budget.model_dump(include={"cost_centre", "year", "owner"}),
            not_counted=" ".join(each.uncounted) or None,
            budget=each.budget.amount,
            committed=each.committed,
            left=each.left,
        )
