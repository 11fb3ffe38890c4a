"""Step 15's match, and what becomes of an invoice that it turns down.

One that is lower bills a part of the goods. One that is higher waits for goods that are due, or
else goes to finance with its difference.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NoReturn

from stepsign import Case, Refused
from stepsign.values import Money

from ..models.invoices import Invoice
from ..models.payments import Match
from ..payment.balance import Balance, Goods, exact
from ..payment.three_way_match import Matcher, gross
from ..problems import Review
from ..vendors.lookup import spelling
from .lines import StatedLines


@dataclass(frozen=True)
class Outcome:
    match: Match
    goods: dict[int, Goods] | None = None  # if its lines say which part it bills
    lines: StatedLines | None = None  # if it differs, so that finance must decide


class GoodsMatcher(Matcher):
    def __init__(self, case: Case, balance: Balance, whole: Invoice) -> None:
        """`whole` is the document, of which this order may have a part."""
        super().__init__(Review(case), balance)
        self.balance = balance
        self.unit = super()._unit(whole)
        self.tolerance = self._slack + self.unit

    def span(self, invoice: Invoice, notes: list[str]) -> tuple[Fraction, Fraction, Fraction]:
        """What is left to bill of these deliveries, between the least and the most that fit."""
        left = self.balance.uninvoiced
        worth = exact(*(left[note] for note in notes))
        low, high = self._span(invoice, notes, worth)
        return low - self._slack, worth, high + self._slack

    def fits(self, invoice: Invoice) -> bool:
        left = self.balance.uninvoiced
        return self._fits(self._with_deposit(invoice, left), left)

    def explains(self, invoice: Invoice) -> bool:
        """Whether it has the amount of some deliveries, of the deposit, or of all the rest."""
        rest = self._account.ordered_value.exact - exact(*self.balance.worth.values())
        rest += exact(*self.balance.uninvoiced.values())
        amounts = (rest if self._account.is_open else 0, self.deposit_due)
        return self.fits(invoice) or any(
            a and abs(gross(invoice) - a) <= self.unit for a in amounts
        )

    @property
    def deposit_due(self) -> Fraction:
        """What is not yet billed of the order's deposit, until any goods are."""
        balance = self.balance
        rest = exact(self._account.order.deposit_amount) - balance.deposit
        rounding = self.unit if balance.deposit else 0
        return rest if rest > rounding and not balance.goods else Fraction(0)

    def match_any(self, invoice: Invoice, for_accepted_goods: bool) -> Outcome:
        balance, case = self.balance, self._review.case
        invoice, replaced, left = self._prepared(invoice)
        named = self._named(invoice, left)
        notes = named or [note for note, rest in left.items() if rest.amount]
        lines = StatedLines(case, balance, invoice, {note: left[note].exact for note in notes})
        billed, known = gross(invoice), len(balance.matches)
        worth = lines.worth(billed, self.tolerance)
        match = self.match("", invoice)
        is_part = match and match.underbilled and lines.goods and worth == billed
        if match and not (self._review.problems or is_part):
            return Outcome(match)
        del balance.matches[known:]
        if faults := [problem for problem in self._review.problems if problem.field == "rounding"]:
            raise Refused(*faults)

        available = exact(*(left[note] for note in notes))
        room = exact(*(each.underbilled for each in balance.standing))
        if billed > available + room or (lines.early and not for_accepted_goods):
            self._check_arrived(invoice, available, lines, for_accepted_goods)
        worth = available if worth > available - self.tolerance else worth
        gap, rounding, differs = billed - worth, Fraction(0), lines.overpriced(self.tolerance)
        underbilled = excess = Fraction(0)
        if available and worth == available and self._allows(invoice, notes, left):
            rounding = gap - self._read(invoice, notes, left).excess
        elif gap <= room:
            underbilled, differs = -gap, differs or -gap > worth * self._shortfall
        else:
            excess, differs = gap, True
        match = Match(
            number=invoice.number,
            delivery_notes=(covered := list(_first({n: left[n].exact for n in notes}, worth))),
            goods_value=balance.money(worth),
            corrected=balance.money(Fraction(0)),
            difference=balance.money(gap + exact(invoice.rounding)),
            rounding=balance.if_any(rounding + exact(invoice.rounding)),
            underbilled=balance.if_any(underbilled),
            paid_otherwise=self._paid_otherwise(invoice, covered, replaced),
            replaces=[old.number for old in replaced],
            excess=balance.if_any(excess),
        )
        balance.matches.append(match)
        if worth < available:
            case.warn(
                case.text(
                    "It bills a part of the goods of {order}. {rest} is left for another invoice.",
                    order=self._account.order.number,
                    rest=balance.money(available - worth),
                )
            )
        return Outcome(match, lines.goods, lines if differs else None)

    def _allows(self, invoice: Invoice, notes: list[str], left: dict[str, Money]) -> bool:
        excess = self._read(invoice, notes, left).excess
        return not excess or abs(self._drift(self.balance.standing) + excess) <= self._slack

    def _named(self, invoice: Invoice, left: dict[str, Money]) -> list[str]:
        """The deliveries that it cites, if we know them all."""
        cited = {spelling(note) for note in invoice.delivery_notes}
        named = [note for note in self._worth if spelling(note) in cited]
        if not set(named) <= set(left):
            self._deliveries("", invoice, list(left), [])
            self._review.finish()
        return named if len(named) == len(cited) else []

    def _check_arrived(
        self, invoice: Invoice, available: Fraction, lines: StatedLines, insist: bool
    ) -> None:
        """Refuses an invoice for goods that are still due, or for none at all."""
        if self._account.is_open and (
            not available or (not insist and lines.may_be_early(gross(invoice) - available))
        ):
            self._wait(invoice, available)
        if not available:
            self.refuse_invoiced()

    def refuse_invoiced(self) -> NoReturn:
        Review(self._review.case).stop(
            "total",
            "invoice_mismatch",
            "All the goods of {order} are invoiced already. Check the order's number, or cancel "
            "this case.",
            order=self._account.order.number,
        )

    def _wait(self, invoice: Invoice, available: Fraction) -> NoReturn:
        review = Review(self._review.case)
        review.refuse(
            "",
            "awaiting_goods",
            "This invoice waits for its goods. It bills {billed} on {order}, where goods for "
            "{accepted} are accepted and not invoiced. Match it again once the rest is accepted.",
            billed=self.balance.money(gross(invoice)),
            order=self._account.order.number,
            accepted=self.balance.money(available),
        )
        if available:
            review.refuse(
                "for_accepted_goods",
                "awaiting_goods",
                "If it bills only goods that have come, say so here. Finance then decides on the "
                "difference.",
            )
        raise Refused(*review.problems)

    def _unit(self, invoice: Invoice) -> Fraction:
        return self.unit

    def _runs(self, notes: list[str]) -> Iterator[list[str]]:
        """With no delivery at hand, the oldest are the likeliest."""
        return (run[::-1] for run in super()._runs(notes[::-1]))


def _first(left: dict[str, Fraction], worth: Fraction) -> Iterator[str]:
    """The oldest deliveries that hold this much."""
    for note, rest in left.items():
        if worth > 0:
            yield note
        worth -= rest
