"""Step 9 against its budget: what its signers are told, and who signs for going over it.

None of this is in the award's result. Otherwise each award would void the others' signatures.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

from stepsign import Case, Database, Query, Signer
from stepsign.values import Money

from .. import approvals, steps
from ..books import commitments
from ..books.commitments import Allowance, Standing, centre_key
from ..companies.name_matching import account_key
from ..models.results import Decision
from ..settings import Settings


@dataclass
class Funds:
    budgets: list[Allowance]  # all that are in use
    others: Standing | None = None  # this purchase's budget, without the purchase
    held: Money | None = None  # what an earlier award of this purchase has of it
    people: dict[str | None, set[str]] = field(default_factory=dict)  # by role; None has all


def funds_of(db: Database, case: Case) -> Funds:
    budgets, settings = commitments.budgets_in_use(db), case.settings(Settings)
    own = centre_key(case[steps.requisition].cost_centre or ""), commitments.year_of(case)
    if not (budget := next((b for b in budgets if (b.centre_key, b.year) == own), None)):
        return Funds(budgets)
    standing = commitments.standing(db, budget, settings.rates, [case.id])
    charges = standing.charges
    others = [c for c in charges if c.case_id != case.id or c.kind == "difference"]
    roles = {None, *(signer.role for signer in approvals.award_signers(settings))}
    return Funds(
        budgets,
        replace(standing, charges=others),
        next((c.counted for c in charges if c.case_id == case.id and c.kind == "award"), None),
        {r: {account_key(a.name) for a in db.holders(r) if a.kind == "person"} for r in roles},
    )


@Query
def funds(db: Database, case: Case, answer: object) -> Funds:
    return funds_of(db, case)


def cost_in(case: Case, decision: Decision, budget: Allowance) -> Money | None:
    net, rates = commitments.net_of(case, decision), case.settings(Settings).rates
    return commitments.exchanged(net, budget.amount.currency, rates)


def signers(settings: Settings) -> list[Signer[Any]]:
    """Those of the award's tier, and over budget one more."""

    def owner(case: Case, _: Decision) -> str:
        return others.budget.owner if (others := case[funds].others) else ""

    def by_owner(case: Case, decision: Decision) -> bool:
        return _is_over(case, decision) and _owner_can_sign(case, decision)

    def by_finance(case: Case, decision: Decision) -> bool:
        return _is_over(case, decision) and not _owner_can_sign(case, decision)

    tier = approvals.award_signers(settings)
    return [*tier, Signer.named(owner, by_owner), Signer("finance", by_finance)]


def warn(case: Case, decision: Decision) -> None:
    found = case[funds]
    if found.others:
        case.warn(_what_is_left(case, decision, found.others))
        if _is_over(case, decision):
            case.warn(_who_signs(case, decision, found.others.budget.owner))
    elif found.budgets:
        case.warn(_why_no_budget(case, found.budgets), acknowledge="cost_centre")


def _is_over(case: Case, decision: Decision) -> bool:
    """Or it cannot be told, for want of a rate. An amendment that adds nothing is not."""
    found = case[funds]
    if not found.others:
        return False
    if (cost := cost_in(case, decision, found.others.budget)) is None:
        return True
    adds = found.held is None or cost > found.held
    return adds and (cost > found.others.left or bool(found.others.uncounted))


def _owner_can_sign(case: Case, decision: Decision) -> bool:
    """No one signs their own purchase, and no one signs twice."""
    found = case[funds]
    assert found.others
    actors = case.opener, case.by
    barred = {account_key(name) for by in actors for name in (by.name, by.acts_for) if name}
    owner = account_key(found.others.budget.owner)
    tier = approvals.award_signers(case.settings(Settings))
    needed = Counter(s.role for s in tier if s.when is None or s.when(case, decision))
    able = {role: found.people[role] - barred for role in needed}
    pools = [(able[role], count) for role, count in needed.items()]
    pools.append((set().union(*able.values()), needed.total()))
    indispensable = any(owner in pool and len(pool) <= count for pool, count in pools)
    return owner in found.people[None] - barred and not indispensable


def _what_is_left(case: Case, decision: Decision, others: Standing) -> str:
    budget, left = others.budget, others.left
    named = {"cost_centre": budget.cost_centre, "year": str(budget.year)}
    cost = cost_in(case, decision, budget)
    if cost is None or others.uncounted:
        unrated = [case[steps.requisition].currency] if cost is None else others.uncounted
        return case.text(
            "What is left of the {year} budget of {cost_centre} cannot be told: the settings have "
            "no rate for {currencies}.",
            currencies=unrated,
            **named,
        )
    if cost > left:
        return case.text(
            "This award is over the {year} budget of {cost_centre} by {over}. Before it, {left} "
            "is left.",
            over=cost - left,
            left=left,
            **named,
        )
    return case.text(
        "The {year} budget of {cost_centre} has {left} left, and {after} after this award.",
        left=left,
        after=left - cost,
        **named,
    )


def _who_signs(case: Case, decision: Decision, owner: str) -> str:
    if _owner_can_sign(case, decision):
        return case.text("The budget's owner, {owner}, signs too.", owner=owner)
    return case.text(
        "Finance signs in place of the budget's owner. {owner} has no account, has a part in this "
        "purchase, or is needed for another of its signatures.",
        owner=owner,
    )


def _why_no_budget(case: Case, budgets: list[Allowance]) -> str:
    if not (typed := case[steps.requisition].cost_centre):
        return case.text("The requisition names no cost centre, so no budget limits this award.")
    year = commitments.year_of(case)
    named = {"cost_centre": typed, "year": str(year)}
    names = {each.centre_key: each.cost_centre for each in budgets if each.year == year}
    if near := get_close_matches(centre_key(typed), names, n=1, cutoff=0.5):
        return case.text(
            "{cost_centre} has no budget for {year}, so none limits this award. If {other} is "
            "meant, send the case back to the requisition.",
            other=names[near[0]],
            **named,
        )
    return case.text("{cost_centre} has no budget for {year}, so none limits this award.", **named)
