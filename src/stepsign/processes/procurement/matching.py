"""The three-way match: a vendor's papers against the order and the accepted goods."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from fractions import Fraction

from stepsign import Problem
from stepsign.values import Money

from .account import Account
from .arithmetic import as_quantity, converts, counted, measured, total
from .names import identity, spelling
from .payment_forms import Invoice, InvoiceLine
from .payment_results import Match, Payment
from .results import Outcome
from .review import Review
from .settings import Settings


class Matcher:
    """Matches each of an order's deliveries with one invoice at most."""

    def __init__(self, review: Review, account: Account, earlier: list[Payment]) -> None:
        self._review = review
        self._account = account
        self._zero = Money.rounded(0, account.currency)
        self._seen: set[str] = set()
        self.matches = [match for payment in earlier for match in payment.matches]
        # A delivery is worth what it added to the order's value, so rounding never adds up.
        reached = {payment.delivery_note: payment.accepted_value for payment in earlier}
        reached[account.deliveries[-1].delivery_note] = account.value
        before = [self._zero, *reached.values()]
        invoiced = {note for match in self.matches for note in match.delivery_notes}
        self.uninvoiced = {
            note: value - before[index]
            for index, (note, value) in enumerate(reached.items())
            if note not in invoiced
        }
        minor_unit = Fraction(10) ** int(self._zero.amount.as_tuple().exponent)
        self._line_slack = review.case.settings(Settings).invoice_tolerance * minor_unit
        self._slack = self._line_slack * sum(1 for count in account.billed.values() if count)

    def credit(self, at: str, note: Invoice) -> Money:
        """What a credit note is worth. Vendors print that with either sign."""
        if not self._admit(at, "credit", note):
            return self._zero
        if not note.total.amount:
            self._review.fault(f"{at}.total", "invalid", "Give more than zero.")
        return Money.rounded(abs(note.total.exact), note.total.currency)

    def match(self, at: str, invoice: Invoice, credit: Money | None = None) -> Match | None:
        """`credit` came with the invoice, and may make up for what it bills too much."""
        if not self._admit(at, "invoice", invoice) or not (readings := self._readings(at, invoice)):
            return None
        credit = credit or self._zero
        drift = sum(match.difference.exact for match in self.matches)

        def excess(notes: list[str]) -> Fraction:
            return invoice.total.exact - self._worth(notes).exact

        fitting = [notes for notes in readings if abs(drift + excess(notes)) <= self._slack]
        mended = [
            notes
            for notes in readings
            if excess(notes) > 0 and credit.amount
            if drift + excess(notes) - credit.exact <= self._slack
        ]
        # Of several readings, one that leaves more of the credit standing pays less.
        choices = fitting or [min(mended or readings, key=lambda notes: abs(excess(notes)))]
        checked = ((notes, self._check_lines(at, invoice, notes)) for notes in choices)
        notes, lines = min(checked, key=lambda pair: len(pair[1].problems))
        worth, corrected = self._worth(notes), self._zero
        if mended and not fitting:
            corrected = min(credit, invoice.total - worth)
        else:
            self._review.problems += lines.problems
        if invoice.total.amount < 0 or not (fitting or mended):
            due = Money.rounded(max(worth.exact - drift, Fraction(0)), worth.currency)
            _mismatch(self._review, f"{at}.total", invoice.total, due)
        for note in notes:
            del self.uninvoiced[note]
        match = Match(
            number=invoice.number,
            delivery_notes=notes,
            goods_value=worth,
            corrected=corrected,
            difference=invoice.total - corrected - worth,
        )
        self.matches.append(match)
        return match

    def _worth(self, notes: list[str]) -> Money:
        return total((self.uninvoiced[note] for note in notes), self._account.currency)

    def _admit(self, at: str, kind: str, paper: Invoice) -> bool:
        """Claim the paper's number, and say whether its amount can be set against this order."""
        review, order = self._review, self._account.order
        case, faults = review.case, len(review.problems)
        vendor = identity(case, order.vendor)
        key = f"{kind}:{vendor}:{spelling(paper.number)}"
        taken = case.text(
            "Number {number} of {vendor} is booked already, or waits for a signature.",
            number=paper.number,
            vendor=order.vendor,
        )
        case.claim(key, field=f"{at}.number", message=taken)
        booked = {spelling(match.number) for match in self.matches if kind == "invoice"}
        if not spelling(paper.number):
            review.fault(f"{at}.number", "invalid", "Write this with letters or digits.")
        elif key in self._seen or spelling(paper.number) in booked:
            review.problems.append(Problem(f"{at}.number", "duplicate", taken))
        self._seen.add(key)
        if paper.date > case.today + timedelta(days=1):  # the vendor's time zone may be ahead
            review.fault(f"{at}.date", "invalid", "That day lies in the future. Check the date.")
        if paper.vendor and identity(case, paper.vendor) != vendor:
            _foreign(review, f"{at}.vendor", paper.vendor, order.vendor)
        if paper.order_number and spelling(paper.order_number) != spelling(order.number):
            _foreign(review, f"{at}.order_number", paper.order_number, order.number)
        if paper.total.currency != self._account.currency:
            _foreign(review, f"{at}.total", paper.total.currency, self._account.currency)
        return len(review.problems) == faults

    def _readings(self, at: str, invoice: Invoice) -> list[list[str]]:
        """The sets of deliveries that an invoice may be for, likeliest first."""
        notes = list(self.uninvoiced)
        named = {spelling(note) for note in invoice.delivery_notes}
        if not notes or not named <= {spelling(note) for note in notes}:
            self._review.fault(
                f"{at}.delivery_notes",
                "invoice_mismatch",
                "The invoice is for goods that are invoiced already or did not arrive. Delivery "
                "notes with no invoice: {notes}.",
                notes=", ".join(notes) or "-",
            )
            return []
        if named:
            return [[note for note in notes if spelling(note) in named]]
        return list(_runs(notes))

    def _check_lines(self, at: str, invoice: Invoice, notes: list[str]) -> Review:
        review = Review(self._review.case)
        outcomes: dict[int, list[Outcome]] = defaultdict(list)
        for delivery in self._account.deliveries:
            for outcome in delivery.lines if delivery.delivery_note in notes else ():
                outcomes[outcome.line].append(outcome)
        billed: dict[int, dict[str, InvoiceLine]] = defaultdict(dict)
        for index, entry in enumerate(invoice.lines):
            if review.has_line(f"{at}.lines.{index}.line", entry.line, outcomes):
                billed[entry.line][f"{at}.lines.{index}"] = entry
        for number, entries in billed.items():
            self._check_line(review, outcomes[number], entries)
        return review

    def _check_line(
        self, review: Review, outcomes: list[Outcome], entries: dict[str, InvoiceLine]
    ) -> None:
        """A figure agrees if it changes the line's amount by no more than the slack."""
        account, number, first = self._account, outcomes[0].line, next(iter(entries))
        pricing, currency = account.pricing, account.currency
        line, price = pricing.lines[number], account.terms[number].price
        billable = sum(map(account.billable, outcomes), Fraction(0))
        accepted = sum((counted(line, outcome.accepted) for outcome in outcomes), Fraction(0))
        amount = pricing.goods(number, price, billable, currency)

        def fits(unit: str) -> bool:
            return converts(line.quantity.unit, unit, line.each)

        def differs(other: Fraction) -> bool:
            return abs(other - amount) > self._line_slack

        quantities = [entry.quantity for entry in entries.values() if entry.quantity]
        if len(quantities) == len(entries):
            count = sum((measured(line, q) for q in quantities if fits(q.unit)), Fraction(0))
            if not all(fits(q.unit) for q in quantities) or (
                count != accepted and differs(pricing.goods(number, price, count, currency))
            ):
                stated = " + ".join(map(str, quantities))
                _mismatch(review, f"{first}.quantity", stated, as_quantity(line, accepted))
        for at, entry in entries.items():
            if (asked := entry.price) and (
                not (fits(asked.unit) and pricing.knows(asked.currency))
                or differs(pricing.goods(number, asked, billable, currency))
            ):
                _mismatch(review, f"{at}.price", asked, price)
        amounts = [entry.amount for entry in entries.values() if entry.amount]
        due = Money.rounded(amount, currency)
        if len(amounts) == len(entries) and (
            any(money.currency != currency for money in amounts)
            or abs((total(amounts, currency) - due).exact) > self._line_slack
        ):
            _mismatch(review, f"{first}.amount", " + ".join(map(str, amounts)), due)


def _runs(notes: list[str]) -> Iterator[list[str]]:
    """The latest deliveries, the oldest ones, and each alone. Any other set must be named."""
    yield from (notes[start:] for start in reversed(range(len(notes))))
    yield from (notes[:end] for end in range(1, len(notes)))
    yield from ([note] for note in notes[1:-1])


def _foreign(review: Review, field: str, stated: str, ordered: str) -> None:
    review.fault(
        field,
        "invoice_mismatch",
        "The document says {stated}, but the order says {ordered}. Check that it belongs to this "
        "order.",
        stated=stated,
        ordered=ordered,
    )


def _mismatch(review: Review, field: str, billed: object, due: object) -> None:
    review.fault(
        field,
        "invoice_mismatch",
        "The invoice says {billed}, but the order and the accepted goods give {due}. If you "
        "copied it correctly, ask the vendor for a corrected invoice.",
        billed=billed,
        due=due,
    )
