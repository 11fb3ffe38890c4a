"""The three-way match: what an invoice bills, against the order and the accepted goods."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from stepsign.values import Money

from ..models.invoices import Invoice
from ..models.payments import Match
from ..pricing import minor_unit
from ..problems import Review
from ..settings import Settings
from ..vendors.lookup import spelling
from .balance import Balance, exact
from .line_match import Leeway, check_lines, mismatch, size

_BILLED_IN_WHOLE_UNITS = {"TWD"}  # though ISO 4217 gives it cents
_ROUNDING_STEPS = (5, 10, 50, 100)  # in minor units


def gross(invoice: Invoice) -> Fraction:
    """What it bills for the goods, tax included: before its prepayment and its rounding."""
    return invoice.total.exact + size(invoice.prepaid) - exact(invoice.rounding)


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
    """Matches each of an order's goods with one invoice at most, and adds that to the balance."""

    def __init__(self, review: Review, balance: Balance) -> None:
        self._review = review
        self._balance = balance
        self._account = account = balance.account
        self._paid = {p.delivery_note: exact(p.payable, p.paid_otherwise) for p in balance.payments}
        self._worth = balance.worth
        settings = review.case.settings(Settings)
        self._minor = minor_unit(account.currency)
        self._line_slack = settings.invoice_tolerance * self._minor
        self._slack = self._line_slack * sum(1 for count in account.billed.values() if count)
        self._shortfall = Fraction(settings.invoice_shortfall) / 100

    def match(self, at: str, invoice: Invoice, credit: Money | None = None) -> Match | None:
        """`credit` came with the invoice, and may make up for what it bills too much."""
        self._check_rounding(at, invoice)
        invoice, replaced, left = self._prepared(invoice)
        others = [old for old in self._balance.standing if old not in replaced]
        own = [note for old in replaced for note in old.delivery_notes]
        if not (sets := self._deliveries(at, invoice, list(left), own)):
            return None
        readings = [self._read(invoice, notes, left) for notes in sets]
        drift, relief = self._drift(others), exact(credit)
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
            due = self._balance.money(max(reading.worth - drift, Fraction(0)))
            mismatch(self._review, f"{at}.total", self._balance.money(gross(invoice)), due)

        corrected = min(relief, reading.gap) if is_mended else Fraction(0)
        unexplained = max(reading.excess, corrected) if is_mended else reading.excess
        unstated = Fraction(0) if is_short else reading.gap - unexplained
        match = Match(
            number=invoice.number,
            delivery_notes=reading.notes,
            goods_value=self._balance.money(reading.worth),
            corrected=self._balance.money(corrected),
            difference=self._balance.money(reading.gap - corrected + exact(invoice.rounding)),
            rounding=self._balance.if_any(unstated + exact(invoice.rounding)),
            underbilled=self._balance.money(-reading.gap) if is_short else None,
            paid_otherwise=self._paid_otherwise(invoice, reading.notes, replaced),
            replaces=[old.number for old in replaced],
        )
        self._balance.matches.append(match)
        return match

    def match_late(self, at: str, invoice: Invoice) -> Match | None:
        """A late prepayment invoice is only recorded: the final one says what was paid on it."""
        if invoice.kind == "prepayment":
            return self.prepayment(invoice.model_copy(update={"paid_by": None}))
        return self.match(at, invoice)

    def prepayment(self, invoice: Invoice) -> Match:
        """It bills no goods, so their deliveries stay open for the final invoice."""
        zero = self._balance.money(Fraction(0))
        match = Match(
            number=invoice.number,
            delivery_notes=[],
            goods_value=zero,
            corrected=zero,
            difference=zero,
            paid_otherwise=None if needs_transfer(invoice) else invoice.total,
        )
        self._balance.matches.append(match)
        return match

    def _prepared(self, invoice: Invoice) -> tuple[Invoice, list[Match], dict[str, Money]]:
        """The invoice as it is matched, those that it replaces, and the goods that it may bill."""
        cited = {spelling(number) for number in invoice.corrects if invoice.kind == "corrected"}
        standing = self._balance.standing
        replaced = [old for old in standing if spelling(old.number) in cited]
        others = [old for old in standing if old not in replaced]
        left = self._balance.left_by(others)
        invoice = self._with_deposit(self._without_earlier_invoices(invoice, others), left)
        return invoice, replaced, left

    def _drift(self, matches: list[Match]) -> Fraction:
        """What they have used of the order's tolerance."""
        used = exact(*(part for m in matches for part in (m.difference, m.underbilled)))
        return used - exact(*(part for m in matches for part in (m.rounding, m.excess)))

    def _with_deposit(self, invoice: Invoice, left: dict[str, Money]) -> Invoice:
        """An invoice may ask for its goods less our deposit, and not say so."""
        balance = self._balance
        if size(invoice.prepaid) or not balance.deposit or self._fits(invoice, left):
            return invoice
        if not balance.deposit_left and self._account.is_open:  # only a final one deducts it late
            left = {note: rest for note, rest in left.items() if note in balance.settled}
        stated = invoice.model_copy(update={"prepaid": balance.money(balance.deposit)})
        for reading in (self._read(stated, notes, left) for notes in self._runs(list(left))):
            fits = abs(reading.excess) <= self._slack
            if fits and not self._check_lines("", stated, reading, False).problems:
                return stated
        return invoice

    def _fits(self, invoice: Invoice, left: dict[str, Money]) -> bool:
        readings = (self._read(invoice, notes, left) for notes in self._runs(list(left)))
        return any(abs(reading.excess) <= self._slack for reading in readings)

    def _without_earlier_invoices(self, invoice: Invoice, earlier: list[Match]) -> Invoice:
        """A final invoice may bill the whole order again, and deduct those before it as prepaid."""
        billed = sum((old.goods_value + old.difference).exact for old in earlier)
        left = self._balance.left_by(earlier)
        if not (billed and left) or size(invoice.prepaid) < billed:
            return invoice
        reading = self._read(invoice, list(left), left)
        if reading.excess <= self._slack:
            return invoice
        invoiced = {spelling(note) for note in self._worth if note not in left}
        notes = [note for note in invoice.delivery_notes if spelling(note) not in invoiced]
        prepaid = self._balance.money(size(invoice.prepaid) - billed)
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
            notes
            for notes in (named, likeliest, *self._runs(left))
            if notes and {*named} <= {*notes} <= {*left}
        ]

    def _runs(self, notes: list[str]) -> Iterator[list[str]]:
        """The latest deliveries, the oldest ones, and each alone. Any other set must be named."""
        yield from (notes[start:] for start in reversed(range(len(notes))))
        yield from (notes[:end] for end in range(1, len(notes)))
        yield from ([note] for note in notes[1:-1])

    def _read(self, invoice: Invoice, notes: list[str], left: dict[str, Money]) -> _Reading:
        billed, worth = gross(invoice), exact(*(left[note] for note in notes))
        low, high = self._span(invoice, notes, worth)
        return _Reading(notes, worth, billed - worth, billed - min(max(billed, low), high))

    def _span(
        self, invoice: Invoice, notes: list[str], worth: Fraction
    ) -> tuple[Fraction, Fraction]:
        """To what a vendor may round the part of these deliveries that has this worth."""
        account, items = self._account, self._account.items(set(notes))
        invoiced = exact(*(self._worth[note] for note in notes)) - worth
        ends = [worth]
        for unit in {self._minor, self._unit(invoice)}:
            ends += [e - invoiced for e in account.pricing.bounds(items, account.currency, unit)]
        return min(ends), max(ends)

    def _unit(self, invoice: Invoice) -> Fraction:
        """To which the invoice rounds."""
        currency = self._account.currency
        whole = currency in _BILLED_IN_WHOLE_UNITS
        units = (self._account.pricing.unit(currency), Fraction(1) if whole else self._minor)
        return max((unit for unit in units if not gross(invoice) % unit), default=self._minor)

    def _check_rounding(self, at: str, invoice: Invoice) -> None:
        """It stays below one step, and if it adds to the total it makes that a round one."""
        rounding = exact(invoice.rounding)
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
        return check_lines(self._review.case, self._balance, at, invoice, reading.notes, leeway)

    def _paid_otherwise(
        self, invoice: Invoice, notes: list[str], replaced: list[Match]
    ) -> Money | None:
        """What it counts as prepaid, less our deposit and payments, and what is debited."""
        prepaid = max(size(invoice.prepaid) - self._balance.deposit, Fraction(0))
        for paid in (self._paid.get(note, Fraction(0)) for note in notes):
            if paid < prepaid + self._unit(invoice):
                prepaid = max(prepaid - paid, Fraction(0))
        debited = Fraction(0) if needs_transfer(invoice) else invoice.total.exact
        otherwise = prepaid + max(debited, Fraction(0))
        otherwise -= exact(*(old.paid_otherwise for old in replaced))
        return self._balance.if_any(max(otherwise, Fraction(0)))
