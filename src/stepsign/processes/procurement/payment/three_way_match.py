"""The three-way match: what an invoice bills, against the order and the accepted goods."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from stepsign.values import Money

from ..models.invoices import Invoice
from ..models.payments import Match, Payment
from ..orders.balance import Account
from ..pricing import minor_unit, total
from ..problems import Review
from ..settings import Settings
from ..vendors.lookup import spelling
from .line_match import Leeway, check_lines, mismatch, size

_BILLED_IN_WHOLE_UNITS = {"TWD"}  # though ISO 4217 gives it cents
_ROUNDING_STEPS = (5, 10, 50, 100)  # in minor units


def gross(invoice: Invoice) -> Fraction:
    """What it bills for the goods, tax included: before its prepayment and its rounding."""
    return invoice.total.exact + size(invoice.prepaid) - _exact(invoice.rounding)


def needs_transfer(invoice: Invoice) -> bool:
    return invoice.paid_by in (None, "transfer")


@dataclass(frozen=True)
class _Reading:
    """An invoice, set against some deliveries."""

    notes: list[str]
    worth: Fraction
    gap: Fraction  # of the invoice above that worth
    excess: Fraction  # the part of the gap that no rounding of lines and tax explains


class Matcher:
    """Matches each of an order's deliveries with one invoice at most."""

    def __init__(self, review: Review, account: Account, earlier: list[Payment]) -> None:
        self._review = review
        self._account = account
        self.matches = [match for payment in earlier for match in payment.matches]
        self._paid = {p.delivery_note: p.payable.exact + _exact(p.paid_otherwise) for p in earlier}
        # A delivery is worth what it added to the order's value, so our rounding never adds up.
        reached = {payment.delivery_note: payment.accepted_value for payment in earlier}
        reached[account.deliveries[-1].delivery_note] = account.value
        before = [self._money(Fraction(0)), *reached.values()]
        self._worth = {note: value - before[i] for i, (note, value) in enumerate(reached.items())}
        settings = review.case.settings(Settings)
        self._minor = minor_unit(account.currency)
        self._line_slack = settings.invoice_tolerance * self._minor
        self._slack = self._line_slack * sum(1 for count in account.billed.values() if count)
        self._shortfall = Fraction(settings.invoice_shortfall) / 100

    @property
    def standing(self) -> list[Match]:
        """The matches that no corrected invoice has replaced."""
        standing: list[Match] = []
        for match in self.matches:
            standing = [old for old in standing if old.number not in match.replaces] + [match]
        return standing

    @property
    def uninvoiced(self) -> dict[str, Money]:
        return self._left_by(self.standing)

    def match(self, at: str, invoice: Invoice, credit: Money | None = None) -> Match | None:
        """`credit` came with the invoice, and may make up for what it bills too much."""
        self._check_rounding(at, invoice)
        cited = {spelling(number) for number in invoice.corrects if invoice.kind == "corrected"}
        replaced = [old for old in self.standing if spelling(old.number) in cited]
        others = [old for old in self.standing if old not in replaced]
        invoice = self._without_earlier_invoices(invoice, others)
        own = [note for old in replaced for note in old.delivery_notes]
        if not (sets := self._deliveries(at, invoice, list(self._left_by(others)), own)):
            return None
        readings = [self._read(invoice, notes) for notes in sets]
        drift, relief = sum(map(_tolerated, others), Fraction(0)), _exact(credit)
        fitting = [r for r in readings if not r.excess or abs(drift + r.excess) <= self._slack]
        mended = [
            r
            for r in readings
            if r.excess > 0 and relief
            if drift + r.excess - relief <= self._slack
        ]
        short = [r for r in readings if r.excess < 0 and -r.gap <= r.worth * self._shortfall]
        is_mended, is_short = bool(mended and not fitting), not (fitting or mended) and bool(short)
        # Of several readings, one that leaves more of the credit standing pays less.
        nearest = min(mended or readings, key=lambda reading: abs(reading.gap))
        choices = fitting or (short if is_short else [nearest])
        checked = ((r, self._check_lines(at, invoice, r, is_short)) for r in choices)
        reading, lines = min(checked, key=lambda pair: len(pair[1].problems))
        if not is_mended:
            self._review.problems += lines.problems
        if gross(invoice) < 0 or not (fitting or mended or short):
            due = self._money(max(reading.worth - drift, Fraction(0)))
            mismatch(self._review, f"{at}.total", self._money(gross(invoice)), due)

        corrected = min(relief, reading.gap) if is_mended else Fraction(0)
        unexplained = max(reading.excess, corrected) if is_mended else reading.excess
        unstated = Fraction(0) if is_short else reading.gap - unexplained
        otherwise = self._paid_otherwise(invoice, reading.notes)
        otherwise -= sum(_exact(old.paid_otherwise) for old in replaced)
        match = Match(
            number=invoice.number,
            delivery_notes=reading.notes,
            goods_value=self._money(reading.worth),
            corrected=self._money(corrected),
            difference=self._money(reading.gap - corrected + _exact(invoice.rounding)),
            rounding=self._if_any(unstated + _exact(invoice.rounding)),
            underbilled=self._money(-reading.gap) if is_short else None,
            paid_otherwise=self._if_any(max(otherwise, Fraction(0))),
            replaces=[old.number for old in replaced],
        )
        self.matches.append(match)
        return match

    def match_late(self, at: str, invoice: Invoice) -> Match | None:
        """A late prepayment invoice is only recorded: the final one says what was paid on it."""
        if invoice.kind == "prepayment":
            return self.prepayment(invoice.model_copy(update={"paid_by": None}))
        return self.match(at, invoice)

    def prepayment(self, invoice: Invoice) -> Match:
        """It bills no goods, so their deliveries stay open for the final invoice."""
        zero = self._money(Fraction(0))
        match = Match(
            number=invoice.number,
            delivery_notes=[],
            goods_value=zero,
            corrected=zero,
            difference=zero,
            paid_otherwise=None if needs_transfer(invoice) else invoice.total,
        )
        self.matches.append(match)
        return match

    def _left_by(self, matches: list[Match]) -> dict[str, Money]:
        invoiced = {note for match in matches for note in match.delivery_notes}
        return {note: worth for note, worth in self._worth.items() if note not in invoiced}

    def _without_earlier_invoices(self, invoice: Invoice, earlier: list[Match]) -> Invoice:
        """A final invoice may bill the whole order again, and deduct those before it as prepaid."""
        billed = sum((old.goods_value + old.difference).exact for old in earlier)
        left = self._left_by(earlier)
        if not (billed and left) or size(invoice.prepaid) < billed:
            return invoice
        reading = self._read(invoice, list(left))
        if reading.excess <= self._slack:
            return invoice
        invoiced = {spelling(note) for note in self._worth if note not in left}
        notes = [note for note in invoice.delivery_notes if spelling(note) not in invoiced]
        prepaid = self._money(size(invoice.prepaid) - billed)
        return invoice.model_copy(update={"prepaid": prepaid, "lines": [], "delivery_notes": notes})

    def _deliveries(
        self, at: str, invoice: Invoice, left: list[str], likeliest: list[str]
    ) -> list[list[str]]:
        """The sets of deliveries that an invoice may be for, likeliest first."""
        cited = {spelling(note) for note in invoice.delivery_notes}
        named = [note for note in self._worth if spelling(note) in cited]
        if not left or not set(named) <= set(left):
            self._review.refuse(
                f"{at}.delivery_notes",
                "invoice_mismatch",
                "The invoice is for goods that are invoiced already or did not arrive. Delivery "
                "notes with no invoice: {notes}.",
                notes=left or "-",
            )
            return []
        if named and len(named) == len(cited):
            return [named]
        # A note that we do not know may be the vendor's name for any delivery.
        return [
            notes for notes in (named, likeliest, *_runs(left)) if notes if {*named} <= {*notes}
        ]

    def _read(self, invoice: Invoice, notes: list[str]) -> _Reading:
        account, billed = self._account, gross(invoice)
        worth = total((self._worth[note] for note in notes), account.currency).exact
        items = account.items(set(notes))
        ends = [worth]
        for unit in {self._minor, self._unit(invoice)}:
            ends += account.pricing.bounds(items, account.currency, unit)
        explained = min(max(billed, min(ends)), max(ends))
        return _Reading(notes, worth, billed - worth, billed - explained)

    def _unit(self, invoice: Invoice) -> Fraction:
        """To which the invoice rounds."""
        currency = self._account.currency
        whole = currency in _BILLED_IN_WHOLE_UNITS
        units = (self._account.pricing.unit(currency), Fraction(1) if whole else self._minor)
        return max((unit for unit in units if not gross(invoice) % unit), default=self._minor)

    def _check_rounding(self, at: str, invoice: Invoice) -> None:
        """It stays below one step, and if it adds to the total it makes that a round one."""
        rounding = _exact(invoice.rounding)
        steps = [self._account.pricing.unit(self._account.currency)]
        steps += [step * self._minor for step in _ROUNDING_STEPS]
        if rounding > 0:
            totals = (invoice.total.exact, gross(invoice) + rounding)
            steps = [step for step in steps if any(not amount % step for amount in totals)]
        if abs(rounding) > self._minor and abs(rounding) >= max(steps, default=0):
            self._review.refuse(
                f"{at}.rounding",
                "invoice_mismatch",
                "{rounding} is more than a rounding to {total}. If you copied it correctly, ask "
                "the vendor for a corrected invoice.",
                rounding=invoice.rounding,
                total=invoice.total,
            )

    def _check_lines(self, at: str, invoice: Invoice, reading: _Reading, short: bool) -> Review:
        slack = max(self._line_slack, self._unit(invoice) - self._minor)
        leeway = Leeway(above=slack, below=slack - reading.gap if short else slack)
        return check_lines(self._review.case, self._account, at, invoice, reading.notes, leeway)

    def _paid_otherwise(self, invoice: Invoice, notes: list[str]) -> Fraction:
        """What it counts as prepaid, less our own payments for its goods, and what is debited."""
        prepaid = size(invoice.prepaid)
        for paid in (self._paid.get(note, Fraction(0)) for note in notes):
            if paid < prepaid + self._unit(invoice):
                prepaid = max(prepaid - paid, Fraction(0))
        debited = Fraction(0) if needs_transfer(invoice) else invoice.total.exact
        return prepaid + max(debited, Fraction(0))

    def _money(self, amount: Fraction) -> Money:
        return Money.rounded(amount, self._account.currency)

    def _if_any(self, amount: Fraction) -> Money | None:
        return self._money(amount) if amount else None


def _exact(money: Money | None) -> Fraction:
    return money.exact if money else Fraction(0)


def _tolerated(match: Match) -> Fraction:
    """What it has used of the order's tolerance."""
    return match.difference.exact - _exact(match.rounding) + _exact(match.underbilled)


def _runs(notes: list[str]) -> Iterator[list[str]]:
    """The latest deliveries, the oldest ones, and each alone. Any other set must be named."""
    yield from (notes[start:] for start in reversed(range(len(notes))))
    yield from (notes[:end] for end in range(1, len(notes)))
    yield from ([note] for note in notes[1:-1])
