"""Whether an invoice or a credit note belongs to an order, and is not booked already."""

from datetime import timedelta

from stepsign import Case, Problem
from stepsign.values import Money

from .. import approvals
from ..books.papers import Paper
from ..models.invoices import Invoice
from ..models.results import Order
from ..problems import Review
from ..vendors.lookup import is_vendor_of, keys, record_of, registered, spelling
from .history import Use, Uses, claim_key, same_but_for_zeros

_NUMBERS_RESTART = timedelta(days=300)  # some vendors count from 1 each year


class Admission:
    def __init__(self, review: Review, vendor: str, orders: list[Order], uses: Uses) -> None:
        self._review = review
        self._vendor = vendor
        self._orders = orders
        self._uses = uses
        self._seen: set[tuple[str, str]] = set()

    def invoice(self, at: str, invoice: Invoice) -> bool:
        if invoice.payee:
            approvals.check_vendor(self._review, f"{at}.payee", invoice.payee)
        return self._admit(at, "invoice", invoice)

    def credit(self, at: str, note: Invoice) -> Money:
        """What a credit note leaves to deduct. Vendors print that with either sign."""
        if not self._admit(at, "credit", note):
            return Money.rounded(0, (self._orders[0] if self._orders else note).total.currency)
        if note.prepaid and note.prepaid.amount:
            case = self._review.case
            case.warn(
                case.text(
                    "Credit note {number} says that {refund} is refunded already, so that is not "
                    "deducted. Check that it has arrived.",
                    number=note.number,
                    refund=max(note.prepaid, -note.prepaid),
                )
            )
        elif not note.total.amount:
            self._review.refuse(f"{at}.total", "invalid", "Give more than zero.")
        return Money.rounded(abs(note.total.exact), note.total.currency)

    def _admit(self, at: str, kind: str, paper: Invoice) -> bool:
        """Claim the paper's number, and say whether its amount can be set against this order."""
        review = self._review
        case, faults = review.case, len(review.problems)
        if spelling(paper.number):
            self._claim(f"{at}.number".lstrip("."), kind, paper)
        else:
            review.refuse(f"{at}.number", "invalid", "Write this with letters or digits.")
        if paper.date > case.today + timedelta(days=1):  # the vendor's time zone may be ahead
            review.refuse(f"{at}.date", "invalid", "That day lies in the future. Check the date.")
        for order in self._orders:
            check_belongs(review, at, paper, order)
        return len(review.problems) == faults

    def _claim(self, field: str, kind: str, paper: Invoice) -> None:
        """Under each of the vendor's keys, so that a change of the register frees no number."""
        case, vendor, number = self._review.case, self._vendor, spelling(paper.number)
        vendor_keys = keys(case, vendor, paper.vendor_tax_number)
        if record := record_of(case, vendor):  # its code outlasts its names
            vendor_keys.add("@" + record.code.replace(":", " "))
        uses = self._uses.get((kind, paper.number), [])
        uses = [use for use in uses if use.vendor_keys & vendor_keys]
        earlier = [use.paper for use in uses if spelling(use.paper.number) == number]
        taken = case.text(
            "Number {number} of {vendor} is booked already, or waits for a signature.",
            number=paper.number,
            vendor=vendor,
        )
        if (kind, number) in self._seen or not all(_is_another(paper, old) for old in earlier):
            self._review.problems.append(Problem(field, "duplicate", taken))
        elif earlier:
            text = case.text(
                "{vendor} used the number {number} on {day} too, for another amount. Check that "
                "this is a new document.",
                vendor=vendor,
                number=paper.number,
                day=max(old.issued for old in earlier),
            )
            case.warn(text, acknowledge=paper.number)
        else:
            self._warn_of_padding(kind, paper, uses)
        self._seen.add((kind, number))
        for key in sorted(vendor_keys):
            case.claim(claim_key(kind, key, number, len(earlier)), field=field, message=taken)

    def _warn_of_padding(self, kind: str, paper: Invoice, uses: list[Use]) -> None:
        case = self._review.case
        others = [use.paper.number for use in uses]
        others += [n for k, n in self._seen if k == kind and same_but_for_zeros(paper.number, n)]
        if others:
            text = case.text(
                "{number} differs from this vendor's {earlier} only in leading zeros. Check that "
                "this is a new document.",
                number=paper.number,
                earlier=sorted(set(others)),
            )
            case.warn(text, acknowledge=paper.number)


def issuer_of(case: Case, paper: Invoice) -> str | None:
    by_tax_number = registered(case, paper.vendor_tax_number or "")
    return by_tax_number.name if by_tax_number else paper.vendor


def check_belongs(review: Review, at: str, paper: Invoice, order: Order) -> None:
    issuer = issuer_of(review.case, paper)
    if issuer and not is_vendor_of(review.case, issuer, order):
        _foreign(review, f"{at}.vendor", issuer, order.vendor)
    if paper.order_number and spelling(paper.order_number) != spelling(order.number):
        _foreign(review, f"{at}.order_number", paper.order_number, order.number)
    for name, value in paper:
        if isinstance(value, Money) and value.currency != order.total.currency:
            _foreign(review, f"{at}.{name}", value.currency, order.total.currency)


def _is_another(paper: Invoice, old: Paper) -> bool:
    return paper.date - old.issued >= _NUMBERS_RESTART and abs(paper.total.amount) != abs(
        old.total.amount
    )


def _foreign(review: Review, field: str, stated: str, ordered: str) -> None:
    review.refuse(
        field,
        "invoice_mismatch",
        "The document says {stated}, but the order says {ordered}. Check that it belongs to this "
        "order.",
        stated=stated,
        ordered=ordered,
    )
