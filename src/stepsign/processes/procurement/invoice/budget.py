"""What the signer of an invoice with no order is told of its budget."""

from dataclasses import dataclass

from stepsign import Case, Database, Query

from ..books import commitments
from ..books.commitments import Standing, centre_key
from ..models.payments import Share
from ..payment import postings
from ..settings import Settings
from . import steps
from .models import MatchGate


@dataclass
class Found:
    any_budget: bool = False
    standing: Standing | None = None


@Query
def funds(db: Database, case: Case, gate: MatchGate) -> Found:
    paper = case[steps.document]
    if not (centre := gate.cost_centre or paper.cost_centre):
        return Found()
    budgets, own = commitments.budgets_in_use(db), (centre_key(centre), paper.date.year)
    budget = next((each for each in budgets if (each.centre_key, each.year) == own), None)
    rates = case.settings(Settings).rates
    return Found(bool(budgets), commitments.standing(db, budget, rates) if budget else None)


def warn(case: Case, share: Share) -> None:
    found, net = case[funds], postings.approved(case, [share]).expense
    if not (found.any_budget and net):
        return
    named = {"cost_centre": share.cost_centre, "year": str(case[steps.document].date.year)}
    if not (standing := found.standing):
        text = case.text("{cost_centre} has no budget for {year}. Check its spelling.", **named)
        case.warn(text, acknowledge="cost_centre")
    elif cost := commitments.exchanged(net, standing.left.currency, case.settings(Settings).rates):
        text = case.text(
            "The {year} budget of {cost_centre} has {left} left, and {after} after this invoice.",
            left=standing.left,
            after=standing.left - cost,
            **named,
        )
        case.warn(text)
    else:
        case.warn(
            case.text("Not counted, for want of a rate: {currencies}.", currencies=[net.currency])
        )
