"""The revisions of a case's orders, and which terms were in force."""

from stepsign import Case

from .. import steps
from ..models.forms import Requisition
from ..models.results import Awarded, Orders
from ..pricing import Pricing, converts, pricing_of
from ..settings import Settings


def issues_of(case: Case) -> list[Orders]:
    """Oldest first. Vendors hold the last, also while the case has gone back to amend it."""
    return [*case.superseded(steps.order), *filter(None, [case.get(steps.order)])]


def pricing_in_force(case: Case, issued: Orders) -> Pricing:
    """An amendment that is under way may have other lines and rates than the orders have."""
    if case.get(steps.order):
        return pricing_of(case)
    lines = [terms for order in issued.orders for terms in order.lines]

    def fits(asked: Requisition) -> bool:
        by_number = dict(enumerate(asked.lines, 1))
        return all(
            (line := by_number.get(terms.line))
            and line.item == terms.item
            and all(
                converts(line.quantity.unit, unit, line.each)
                for unit in (terms.quantity.unit, terms.price.unit)
            )
            for terms in lines
        )

    decision = next(
        each
        for each in [case.get(steps.award), *case.superseded(steps.award)[::-1]]
        if each and {*map(str, each.awards)} == {*map(str, lines)}
    )
    asked = next(
        each
        for each in [case.get(steps.requisition), *case.superseded(steps.requisition)[::-1]]
        if each and each.currency == decision.total.currency and fits(each)
    )
    return Pricing(asked, decision.rates, case.settings(Settings).currency_units)


def same_price(one: Awarded, other: Awarded) -> bool:
    return one is other or (one.price, _tax(one)) == (other.price, _tax(other))


def same_terms(one: Awarded, other: Awarded) -> bool:
    def rest(terms: Awarded) -> tuple[object, ...]:
        return terms.item, terms.spec or None, terms.kind, terms.quantity, terms.freight

    return same_price(one, other) and rest(one) == rest(other)


def _tax(terms: Awarded) -> object:
    return (terms.tax_rate, terms.tax_included) if terms.tax_rate else None
