"""Where each vendor's order stands after the deliveries so far."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property
from itertools import zip_longest

from stepsign import Case
from stepsign.values import Money, Quantity

from .. import steps
from ..models.results import Awarded, Delivery, Inspected, Order, Outcome
from ..pricing import Bill, Pricing, converts, counted, nominal_kg, total
from .revisions import issues_of, pricing_in_force, same_price, same_terms

Priced = list[tuple[Awarded, Fraction]]

_NONE = Fraction(0)


@dataclass(frozen=True)
class Closure:
    """The part of a line that its vendor will not deliver."""

    delivery_note: str
    terms: Awarded
    count: Fraction
    net: Money
    tax: Money


class Account:
    """One order and its deliveries. The counts are by line number.

    What was accepted keeps the terms of the revision that was in force at its receipt.
    """

    def __init__(self, pricing: Pricing, order: Order) -> None:
        self.pricing = pricing
        self.currency = order.total.currency
        self.accepted: dict[int, Fraction] = {}
        self.billed: dict[int, Fraction] = {}
        self.deliveries: list[Inspected] = []
        self.uninspected: list[Delivery] = []
        self.closed: dict[int, Closure] = {}
        self.reopened: list[Closure] = []  # a later revision has changed or dropped their lines
        self.relied_on: list[Awarded] = []  # the terms by which a delivery was counted or closed
        self._runs: dict[int, Priced] = defaultdict(list)  # what was billed at each price
        self._then: dict[str, dict[int, Awarded]] = {}  # the terms, by delivery note
        self.revise(order)

    def revise(self, order: Order) -> None:
        self.order, self.terms = order, {terms.line: terms for terms in order.lines}
        vars(self).pop("ordered", None)
        for number, closure in list(self.closed.items()):
            if number not in self.terms or not same_terms(closure.terms, self.terms[number]):
                self.reopened.append(self.closed.pop(number))
        self.accepted = {n: self.accepted.get(n, _NONE) for n in self.terms}
        self.billed = {n: self.billed.get(n, _NONE) for n in self.terms}
        self.deliveries = [  # a line of which nothing passed may have been dropped
            old.model_copy(update={"lines": [o for o in old.lines if o.line in self.terms]})
            for old in self.deliveries
        ]

    @cached_property
    def ordered(self) -> dict[int, Fraction]:
        return {n: counted(self.pricing.lines[n], t.quantity) for n, t in self.terms.items()}

    def book(self, delivery: Inspected) -> None:
        self.deliveries.append(delivery)
        self._then[delivery.delivery_note] = self.terms
        for outcome in delivery.lines:
            number = outcome.line
            self.relied_on.append(self.terms[number])
            self.accepted[number] += counted(self.pricing.lines[number], outcome.accepted)
            self.billed[number] += self.billable(outcome, delivery.delivery_note)
            self._runs[number] = self._priced(number, self.billed[number])
        if delivery.close:
            self.relied_on += self.order.lines
            whole, done = self.by_line(self.ordered), self.by_line(self.billed)
            for n, gap in self.outstanding.items():
                if self.terms[n].kind == delivery.kind:
                    net, tax = whole[n].net - done[n].net, whole[n].tax - done[n].tax
                    self.closed[n] = Closure(delivery.delivery_note, self.terms[n], gap, net, tax)

    def closed_by(self, note: str) -> list[Closure]:
        return [closure for closure in self.closed.values() if closure.delivery_note == note]

    def terms_of(self, note: str, number: int) -> Awarded:
        """Those that hold for one delivery's line."""
        return self._then.get(note, self.terms)[number]

    def billable(self, outcome: Outcome, note: str = "") -> Fraction:
        """The accepted count, scaled to the weighed mass where the price is by mass."""
        line = self.pricing.lines[outcome.line]
        count = counted(line, outcome.accepted)
        if (
            count
            and outcome.weighed
            and converts(self.terms_of(note, outcome.line).price.unit, "kg")
        ):
            count *= outcome.weighed.to("kg") / nominal_kg(line, counted(line, outcome.received))
        return count

    def items(self, notes: Container[str]) -> Priced:
        """What these deliveries may bill. A line's freight goes with its first accepted goods."""
        items: dict[int, Priced] = defaultdict(list)
        begun: set[int] = set()
        for delivery in self.deliveries:
            note = delivery.delivery_note
            for outcome in (each for each in delivery.lines if each.accepted.amount):
                number = outcome.line
                if note in notes:
                    terms = self.terms_of(note, number)
                    _add(items[number], terms, self.billable(outcome, note), number in begun)
                begun.add(number)
        return [item for line in items.values() for item in line]

    def by_line(self, counts: Mapping[int, Fraction]) -> dict[int, Bill]:
        """What one document for the first so many of each line comes to.

        Its largest line takes the rounding.
        """
        items = {number: self._priced(number, count) for number, count in counts.items()}
        bills = {n: self.pricing.bill(line, self.currency) for n, line in items.items()}
        whole = self._bill(counts)
        largest = max(bills, key=lambda number: bills[number].total)
        others = [bill for number, bill in bills.items() if number != largest]
        net = whole.net - total((bill.net for bill in others), self.currency)
        tax = whole.tax - total((bill.tax for bill in others), self.currency)
        return bills | {largest: Bill(net, tax, net + tax)}

    @property
    def shortfall(self) -> dict[int, Fraction]:
        """What has not been accepted. Rejected goods count as not delivered."""
        accepted = self.accepted
        return {n: count - accepted[n] for n, count in self.ordered.items() if count > accepted[n]}

    @property
    def outstanding(self) -> dict[int, Fraction]:
        """The shortfall of the lines that are not closed."""
        return {n: gap for n, gap in self.shortfall.items() if n not in self.closed}

    @property
    def is_open(self) -> bool:
        return bool(self.outstanding)

    @property
    def on_hand(self) -> dict[int, Fraction]:
        """What was accepted, or waits for its inspection."""
        counts = dict(self.accepted)
        for entry in (entry for delivery in self.uninspected for entry in delivery.lines):
            counts[entry.line] += counted(self.pricing.lines[entry.line], entry.quantity)
        return counts

    @property
    def due(self) -> dict[int, Fraction]:
        """What is yet to arrive."""
        on_hand = self.on_hand
        due = (n for n, count in self.ordered.items() if count > on_hand[n])
        return {n: self.ordered[n] - on_hand[n] for n in due if n not in self.closed}

    @property
    def value(self) -> Money:
        """All that was accepted, with freight and tax."""
        return self._bill(self.billed).total

    @property
    def ordered_value(self) -> Money:
        """The order's total, unless a part was accepted at an earlier revision's price."""
        return self.ordered_bill.total

    @property
    def ordered_bill(self) -> Bill:
        return self._bill(self.ordered)

    def _bill(self, counts: Mapping[int, Fraction]) -> Bill:
        items = (item for n, count in counts.items() for item in self._priced(n, count))
        return self.pricing.bill(items, self.currency)

    def _priced(self, number: int, count: Fraction) -> Priced:
        """The first `count` of a line: as they were billed, and the rest at today's terms."""
        items: Priced = []
        for terms, billed in self._runs.get(number, ()):
            _add(items, terms, min(count, billed))
            count -= min(count, billed)
        _add(items, self.terms[number], count)
        return items


def _add(items: Priced, terms: Awarded, count: Fraction, begun: bool = False) -> None:
    if items and same_price(items[-1][0], terms):
        items[-1] = items[-1][0], items[-1][1] + count
    elif count:
        if terms.freight and (items or begun):
            terms = terms.model_copy(update={"freight": None})
        items.append((terms, count))


def confirmed(service: Delivery) -> Inspected:
    """A service has no inspection: all that was confirmed is accepted."""
    outcomes = [
        Outcome(
            line=entry.line,
            received=entry.quantity,
            weighed=None,
            accepted=entry.quantity,
            rejected=Quantity(Decimal(0), entry.quantity.unit),
        )
        for entry in service.lines
    ]
    return Inspected(
        vendor=service.vendor,
        delivery_note=service.delivery_note,
        kind="service",
        lines=outcomes,
        close=service.close,
    )


def passed(case: Case) -> Inspected:
    """What was accepted in the pass at hand, goods or a service."""
    return case.get(steps.inspection) or confirmed(case[steps.receipt])


class Accounts(Mapping[str, Account]):
    """By vendor. Each is worked out when it is asked for: most steps concern one vendor."""

    def __init__(self, case: Case) -> None:
        issues = issues_of(case)
        self._pricing = cache(lambda: pricing_in_force(case, issues[-1]))
        self._standing = {order.number: order for order in issues[-1].orders}
        self._numbers = {order.vendor: order.number for order in issues[-1].orders if order.lines}
        self._passes: dict[str, list[tuple[Order, Delivery, Inspected | None]]] = {}
        self._found: dict[str, Account] = {}
        passes = zip_longest(case.rounds(steps.receipt), case.rounds(steps.inspection))
        for index, (delivery, inspected) in enumerate(passes):
            then = next(each for each in reversed(issues) if each.receipts_before <= index)
            order = next(o for o in then.orders if o.vendor == delivery.vendor)
            self._passes.setdefault(order.number, []).append((order, delivery, inspected))

    def __getitem__(self, vendor: str) -> Account:
        return self._account(self._numbers[vendor])

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def by_number(self) -> dict[str, Account]:
        return {number: self._account(number) for number in {**self._standing, **self._passes}}

    @property
    def all_begun(self) -> bool:
        """Whether each order has had a delivery. If not, something is due."""
        return all(number in self._passes for number in self._numbers.values())

    def _account(self, number: str) -> Account:
        if number in self._found:
            return self._found[number]
        passes, standing = self._passes.get(number, []), self._standing.get(number)
        account = Account(self._pricing(), passes[0][0] if passes else self._standing[number])
        for order, delivery, inspected in passes:
            if account.order is not order:
                account.revise(order)
            if delivery.kind == "service":
                account.book(confirmed(delivery))
            elif inspected:
                account.book(inspected)
            else:
                account.uninspected.append(delivery)
        if account.order is not standing:
            account.revise(standing or account.order.model_copy(update={"lines": []}))
        self._found[number] = account
        return account


def accounts_by_number(case: Case) -> dict[str, Account]:
    """Of the standing orders, and of the cancelled ones that had a delivery."""
    return Accounts(case).by_number()


def accounts_of(case: Case) -> Accounts:
    """While the orders are being amended, they are those that the vendors hold."""
    return Accounts(case)
