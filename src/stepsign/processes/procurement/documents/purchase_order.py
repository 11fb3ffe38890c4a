"""What a purchase order says, in whichever format."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from stepsign import Case
from stepsign.values import Money

from .. import steps
from ..models.forms import Rate, Requisition
from ..models.results import Order
from ..orders import amendments
from ..packs import Packs
from ..pricing import Pricing, counted, pricing_of, total
from ..settings import Settings
from ..vendors.terms import Terms

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def legible(text: str) -> str:
    """With a space for each control character: XML cannot hold them, even escaped."""
    return _NOT_IN_XML.sub(" ", text)


@dataclass(frozen=True)
class Party:
    name: str
    address: str | None
    tax_number: str | None
    country: str | None = None


@dataclass(frozen=True)
class Paper:
    case: Case
    order: Order

    @property
    def asked(self) -> Requisition:
        return self.case[steps.requisition]

    @cached_property
    def pricing(self) -> Pricing:
        return pricing_of(self.case)

    @cached_property
    def packs(self) -> Packs:
        return Packs(self.case, self.order.vendor)

    @property
    def currency(self) -> str:
        return self.order.total.currency

    @property
    def buyer(self) -> Party:
        ours = self.case.settings(Settings)
        return Party(ours.organisation or self.asked.department, ours.address, ours.tax_number)

    @property
    def seller(self) -> Party:
        order = self.order
        return Party(order.vendor, order.address, order.vendor_tax_number, order.country)

    @property
    def ship_to(self) -> str:
        ours = self.case.settings(Settings)
        return self.order.ship_to or ours.ship_to or ours.address

    @property
    def contact(self) -> str:
        assigned = self.case[steps.assignment]
        buyer = assigned.buyer if assigned.buyer_kind == "person" else ""
        return self.order.contact or self.case.settings(Settings).contact or buyer

    @property
    def terms(self) -> str:
        """When an invoice is due, in words."""
        if not (terms := Terms.read(self.order.terms or "")):
            return ""
        if terms.from_month_end:
            return self.case.text("{days} days from the end of the month", days=terms.days)
        if terms.days:
            return self.case.text("{days} days from the invoice's date", days=terms.days)
        return self.case.text("Due at once")

    @property
    def deposit(self) -> str:
        if not self.order.deposit:
            return ""
        return self.case.text("{percent}% before delivery", percent=self.order.deposit)

    @property
    def issued(self) -> date:
        at = next(t.finished_at for t in self.case.timings if t.step == steps.order.name)
        return self._day(at)

    @property
    def approval(self) -> list[tuple[str, str]]:
        """The revision and who signed for it, as labels and values."""
        signed = [f"{s.by} ({self._day(s.at)})" for s in self.case.signatures(steps.award)]
        facts = {
            self.case.label("revision"): str(self.order.revision),
            self.case.label("changes"): "\n".join(map(self.case.written, self._changes)),
            self.case.text("Approved by"): ", ".join(signed),
        }
        return [(label, text) for label, text in facts.items() if text]

    @property
    def rates(self) -> list[Rate]:
        """Those that went into this order's amounts."""
        values = (value for line in self.order.lines for value in (line.price, line.freight))
        used = {value.currency for value in values if value} | {self.currency}
        rates = self.pricing.rates.values()
        return [rate for rate in rates if rate.currency in used] if len(used) > 1 else []

    @cached_property
    def nets(self) -> list[Money]:
        """Each line's amount, with freight and without tax. They add up to the order's net."""
        lines, pricing = self.order.lines, self.pricing
        nets = [
            pricing.bill(
                [(line, counted(pricing.lines[line.line], line.quantity))], self.currency
            ).net
            for line in lines
        ]
        # The order rounds its tax once, so lines that include tax share what is left over.
        left = self.order.net - total(nets, self.currency)
        for index, line in enumerate(lines):
            if left.amount and line.tax_included and line.tax_rate:
                unit = min(pricing.unit(self.currency), abs(left.exact))
                share = Money.rounded(unit if left.amount > 0 else -unit, self.currency)
                nets[index], left = nets[index] + share, left - share
        return nets

    @property
    def _changes(self) -> list[str]:
        """Worked out again, since the stored ones hold their values in the wire's form."""
        before = (self.order.number, self.order.revision - 1)
        issued = (order for old in self.case.superseded(steps.order) for order in old.orders)
        found = [order for order in issued if (order.number, order.revision) == before]
        return amendments.changes(self.case, found[-1], self.order) if found else []

    def _day(self, moment: datetime) -> date:
        return moment.astimezone(self.case.now.tzinfo).date()
