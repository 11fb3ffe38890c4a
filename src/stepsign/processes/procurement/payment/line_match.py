"""An invoice's lines against the order's prices and the accepted quantities."""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

from stepsign import Case
from stepsign.values import Money

from ..listing import joined
from ..models.invoices import Invoice, InvoiceLine
from ..models.results import Outcome
from ..orders.balance import Account
from ..packs import Packs
from ..pricing import as_quantity, converts, counted, measured, total
from ..problems import Review
from .balance import Balance


@dataclass(frozen=True)
class Leeway:
    """By how much a figure may take a line's amount above or below the order's."""

    above: Fraction
    below: Fraction

    def widened(self, *parts: Invoice | InvoiceLine) -> "Leeway":
        """A discount makes room for a higher list price, and a charge for a lower one."""
        return Leeway(
            self.above + sum(size(part.discount) for part in parts),
            self.below + sum(size(part.charge) for part in parts),
        )

    def allows(self, gap: Fraction) -> bool:
        return -self.below <= gap <= self.above


def size(money: Money | None) -> Fraction:
    """Deductions are printed with either sign."""
    return abs(money.exact) if money else Fraction(0)


def check_lines(
    case: Case, balance: Balance, at: str, invoice: Invoice, notes: list[str], leeway: Leeway
) -> Review:
    review, account = Review(case), balance.account
    outcomes: dict[int, dict[str, Outcome]] = defaultdict(dict)  # by line and delivery note
    for delivery in account.deliveries:
        for outcome in delivery.lines if delivery.delivery_note in notes else ():
            outcomes[outcome.line][delivery.delivery_note] = outcome
    billed: dict[int, dict[str, InvoiceLine]] = defaultdict(dict)
    packs = Packs(balance.case, account.order.vendor)
    for index, entry in enumerate(invoice.lines):
        if review.has_line(f"{at}.lines.{index}.line", entry.line, outcomes):
            billed[entry.line][f"{at}.lines.{index}"] = by_content(packs, account, entry)
    for number, entries in billed.items():
        _check_line(review, account, outcomes[number], invoice, entries, leeway)
    return review


def by_content(packs: Packs, account: Account, entry: InvoiceLine) -> InvoiceLine:
    """A vendor bills in its own packs what was ordered by their content."""
    line = account.pricing.lines[entry.line]
    quantity = entry.quantity and packs.content(entry.line, line, entry.quantity)
    price = entry.price and packs.price(entry.line, entry.price)
    return entry.model_copy(update={"quantity": quantity, "price": price})


def _check_line(
    review: Review,
    account: Account,
    outcomes: dict[str, Outcome],
    invoice: Invoice,
    entries: dict[str, InvoiceLine],
    leeway: Leeway,
) -> None:
    number, first = next(iter(outcomes.values())).line, next(iter(entries))
    pricing, currency = account.pricing, account.currency
    # An amendment may have changed the price between these deliveries.
    priced = [
        (account.terms_of(n, number).price, account.billable(o, n)) for n, o in outcomes.items()
    ]
    line, price = pricing.lines[number], priced[-1][0]
    billable = sum((count for _, count in priced), Fraction(0))
    accepted = sum((counted(line, o.accepted) for o in outcomes.values()), Fraction(0))
    amount = sum((pricing.goods(number, *each, currency) for each in priced), Fraction(0))
    adjusted = leeway.widened(invoice, *entries.values())

    def fits(unit: str) -> bool:
        return converts(line.quantity.unit, unit, line.each)

    quantities = [entry.quantity for entry in entries.values() if entry.quantity]
    if len(quantities) == len(entries):
        count = sum((measured(line, q) for q in quantities if fits(q.unit)), Fraction(0))
        gap = pricing.goods(number, price, count, currency) - amount
        if not all(fits(q.unit) for q in quantities) or not (
            count == accepted or leeway.allows(gap)
        ):
            stated = joined(review.case, " + ", quantities)
            mismatch(review, f"{first}.quantity", stated, as_quantity(line, accepted))
    for at, entry in entries.items():
        asked = entry.price
        is_agreed = len(set(prices := [each for each, _ in priced])) > 1 and asked in prices
        if (
            asked
            and not is_agreed
            and not (
                fits(asked.unit)
                and pricing.knows(asked.currency)
                and adjusted.allows(pricing.goods(number, asked, billable, currency) - amount)
            )
        ):
            mismatch(review, f"{at}.price", asked, price)
        for name, money in (("discount", entry.discount), ("charge", entry.charge)):
            if money and money.currency != currency:
                mismatch(review, f"{at}.{name}", money.currency, currency)
    amounts = [entry.amount for entry in entries.values() if entry.amount]
    due = Money.rounded(amount, currency)
    if len(amounts) == len(entries) and (
        any(money.currency != currency for money in amounts)
        or not adjusted.allows((total(amounts, currency) - due).exact)
    ):
        mismatch(review, f"{first}.amount", joined(review.case, " + ", amounts), due)


def mismatch(review: Review, field: str, billed: object, due: object) -> None:
    review.refuse(
        field,
        "invoice_mismatch",
        "The invoice says {billed}, but the order and the accepted goods give {due}. If you "
        "copied it correctly, ask the vendor for a corrected invoice.",
        billed=billed,
        due=due,
    )
