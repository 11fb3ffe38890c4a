"""Steps 1 and 2: the requisition, and the buyer who takes charge of it."""

from collections.abc import Callable
from typing import Literal, TypedDict

from pydantic import BaseModel

from stepsign import Case, Counter, Database, FreeText, Gate, Query

from .. import steps
from ..delivery import services
from ..models.forms import Requisition
from ..models.results import Assignment
from ..pricing import converts
from ..problems import Review
from ..settings import Settings
from .sheet_mass import with_mass

_HORIZON = 100  # years

FREE_TEXT = FreeText(
    {
        "title": "item",
        "currency": "currency",
        "need_by": "date",
        "lines.0.item": "item",
        "lines.0.quantity": "quantity",
    },
    tense="future",
)

# Only the latest to move are counted, so that the step costs the same however many wait.
_OPEN_CASES = """
    SELECT a.buyer AS name, a.buyer_kind AS kind, COUNT(*) AS open_cases
    FROM (
        SELECT id FROM cases
        WHERE process = :process AND state IN ('input-required', 'auth-required', 'working')
        ORDER BY updated_at DESC LIMIT 500
    ) c JOIN procurement_s02_assignment a ON c.id = a.case_id
    WHERE NOT a.superseded
    GROUP BY a.buyer, a.buyer_kind
"""


class Buyer(BaseModel):
    name: str
    kind: Literal["person", "agent"]
    open_cases: int


@Query
def buyers(db: Database, case: Case, gate: Gate) -> list[Buyer]:
    load = {buyer.name: buyer.open_cases for buyer in db.select(Buyer, _OPEN_CASES)}
    return [
        Buyer(name=holder.name, kind=holder.kind, open_cases=load.get(holder.name, 0))
        for holder in db.holders("buyer") or [case.by]
    ]


_NUMBERS = Counter("requisition")
NEEDS = (buyers, _NUMBERS)


def take(case: Case, answer: Requisition) -> Requisition:
    review = Review(case)
    lines = [with_mass(review, f"lines.{index}", line) for index, line in enumerate(answer.lines)]
    asked = answer.model_copy(update={"lines": lines})
    asked = services.with_confirmer(review, asked)
    _check(review, asked)
    review.finish()
    return asked


def _check(review: Review, asked: Requisition) -> None:
    case = review.case
    if asked.need_by < case.today:
        review.refuse("need_by", "invalid", "That day has passed. Give today or a later day.")
    elif asked.need_by.year > case.today.year + _HORIZON:
        review.refuse("need_by", "invalid", "That day is too far off. Check the year.")
    for index, line in enumerate(asked.lines):
        unit, each = line.quantity.unit, line.each
        for name, quantity in (("quantity", line.quantity), ("each", each)):
            if quantity and not quantity.amount:
                review.refuse(f"lines.{index}.{name}", "invalid", "Give more than zero.")
        if each and each.amount and converts(each.unit, unit) and each.to(unit) != 1:
            review.refuse(
                f"lines.{index}.each",
                "unit_mismatch",
                "One {unit} cannot be {each}. Order by the piece, box or pack, or leave this out.",
                unit=unit,
                each=each,
            )


def assign(case: Case) -> Assignment:
    """The first category rule that fits decides; else the person with the fewest open cases."""
    asked, earlier = case[steps.requisition], case.superseded(steps.assignment)
    by_name = {buyer.name: buyer for buyer in case[buyers]}
    words = "\n".join([asked.title, *(line.item for line in asked.lines)]).casefold()
    rules = case.settings(Settings).categories.items()
    ruled = [by_name[name] for word, name in rules if name in by_name and word.casefold() in words]
    freest = min(by_name.values(), key=lambda b: (b.kind != "person", b.open_cases, b.name))
    buyer = ruled[0] if ruled else freest
    return Assignment(
        number=earlier[-1].number if earlier else f"PR-{case.draw(_NUMBERS):06}",
        buyer=buyer.name,
        buyer_kind=buyer.kind,
        chosen_by="category" if ruled else "load",
    )


class _Answerer(TypedDict):
    role: str
    assignee: Callable[[Case], str | None]


def _in_charge(case: Case) -> str | None:
    assigned = case[steps.assignment]
    return assigned.buyer if assigned.buyer_kind == "person" else None


# Any buyer may answer such a step, and it shows in the inbox of the one in charge.
BUYER = _Answerer(role="buyer", assignee=_in_charge)
