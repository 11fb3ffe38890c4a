"""Where each vendor's order stands after the deliveries so far."""

from collections.abc import Container
from fractions import Fraction

from stepsign import Case
from stepsign.values import Money

from .. import steps
from ..models.results import Awarded, Inspected, Order, Outcome
from ..pricing import Pricing, converts, counted, nominal_kg, pricing_of


class Account:
    """One order and its inspected deliveries. The counts are by line number."""

    def __init__(self, pricing: Pricing, order: Order) -> None:
        self.pricing = pricing
        self.order = order
        self.currency = order.total.currency
        self.terms = {terms.line: terms for terms in order.lines}
        self.ordered = {n: counted(pricing.lines[n], t.quantity) for n, t in self.terms.items()}
        self.accepted = dict.fromkeys(self.terms, Fraction(0))
        self.billed = dict.fromkeys(self.terms, Fraction(0))
        self.deliveries: list[Inspected] = []

    def book(self, delivery: Inspected) -> None:
        self.deliveries.append(delivery)
        for outcome in delivery.lines:
            line = self.pricing.lines[outcome.line]
            self.accepted[outcome.line] += counted(line, outcome.accepted)
            self.billed[outcome.line] += self.billable(outcome)

    def billable(self, outcome: Outcome) -> Fraction:
        """The accepted count, scaled to the weighed mass where the price is by mass."""
        line = self.pricing.lines[outcome.line]
        count = counted(line, outcome.accepted)
        if count and outcome.weighed and converts(self.terms[outcome.line].price.unit, "kg"):
            count *= outcome.weighed.to("kg") / nominal_kg(line, counted(line, outcome.received))
        return count

    def items(self, notes: Container[str]) -> list[tuple[Awarded, Fraction]]:
        """What these deliveries may bill. A line's freight goes with its first accepted goods."""
        items: dict[int, tuple[Awarded, Fraction]] = {}
        begun: set[int] = set()
        for delivery in self.deliveries:
            for outcome in delivery.lines:
                number = outcome.line
                if outcome.accepted.amount and delivery.delivery_note in notes:
                    terms, count = items.get(number, (self.terms[number], Fraction(0)))
                    if number in begun and not count:
                        terms = terms.model_copy(update={"freight": None})
                    items[number] = terms, count + self.billable(outcome)
                if outcome.accepted.amount:
                    begun.add(number)
        return list(items.values())

    @property
    def shortfall(self) -> dict[int, Fraction]:
        """What has not been accepted. Rejected goods count as not delivered."""
        gaps = {number: count - self.accepted[number] for number, count in self.ordered.items()}
        return {number: gap for number, gap in gaps.items() if gap > 0}

    @property
    def is_open(self) -> bool:
        return bool(self.shortfall) and not any(delivery.close for delivery in self.deliveries)

    @property
    def value(self) -> Money:
        """All that was accepted, at the order's prices, with freight and tax."""
        items = ((self.terms[number], count) for number, count in self.billed.items())
        return self.pricing.bill(items, self.currency).total


def accounts_of(case: Case) -> dict[str, Account]:
    pricing = pricing_of(case)
    accounts = {order.vendor: Account(pricing, order) for order in case[steps.order].orders}
    for delivery in case.rounds(steps.inspection):
        accounts[delivery.vendor].book(delivery)
    return accounts
