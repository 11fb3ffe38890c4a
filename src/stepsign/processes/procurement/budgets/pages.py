"""A budget as it stands today: on its own page, and for the signer of an award."""

from stepsign import Case, Cell, Database, Summary, Table

from ..books import commitments
from ..books.commitments import Allowance, Charge, Standing
from ..companies.name_matching import account_key
from ..models.budgets import Budget
from ..models.results import Decision
from ..settings import Settings
from .control import cost_in, funds_of

MAX_ROWS = 100


def of_budget(db: Database, case: Case, budget: Budget) -> Summary:
    allowance = Allowance(centre_key=commitments.centre_key(budget.cost_centre), **dict(budget))
    latest = commitments.latest_purchases(db, allowance, MAX_ROWS)
    standing = commitments.standing(db, allowance, case.settings(Settings).rates, latest)
    people = {account_key(each.name) for each in db.holders(None) if each.kind == "person"}
    notes = _unrated(case, standing)
    if account_key(budget.owner) not in people:
        notes.append(
            case.text(
                "No account is named {owner}, so finance signs for going over this budget.",
                owner=budget.owner,
            )
        )
    rows = [_row(case, charge) for charge in standing.charges[::-1][:MAX_ROWS]]
    columns = [case.text("Purchase"), case.label("date"), case.label("net")]
    return Summary(
        facts=[
            (case.text("Committed"), standing.committed),
            (case.text("Left"), Cell(standing.left, strong=True)),
        ],
        notes=notes,
        tables=[Table(case.text("Latest commitments"), columns, rows)],
    )


def of_award(db: Database, case: Case, decision: Decision) -> Summary:
    """Its warning tells what was left when it was proposed."""
    if not (others := funds_of(db, case).others):
        return Summary()
    budget, cost = others.budget, cost_in(case, decision, others.budget)
    after = None if cost is None else Cell(others.left - cost, strong=True)
    return Summary(
        purpose=case.text(
            "The {year} budget of {cost_centre}, as it stands",
            year=str(budget.year),
            cost_centre=budget.cost_centre,
        ),
        facts=[
            (case.label("amount"), budget.amount),
            (case.text("Left"), others.left),
            (case.text("Left after this award"), after),
        ],
        notes=_unrated(case, others),
    )


def _unrated(case: Case, standing: Standing) -> list[str]:
    if not (currencies := standing.uncounted):
        return []
    text = case.text("Not counted, for want of a rate: {currencies}.", currencies=currencies)
    return [text]


def _row(case: Case, charge: Charge) -> list[object]:
    kind = {
        "award": "",
        "closed": case.text("closed short"),
        "returned": case.text("returned"),
        "difference": case.text("difference or credit"),
        "invoice": case.text("invoice with no order"),
    }[charge.kind]
    counted = charge.counted or charge.net
    return [
        Cell(charge.reference, note=charge.subject, source=kind),
        charge.day,
        Cell(counted, note="" if counted == charge.net else charge.net),
    ]
