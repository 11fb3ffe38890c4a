"""Steps 15 and 16: what is owed for a delivery, and what the purchase came to."""

from collections import defaultdict
from datetime import timedelta
from fractions import Fraction

from stepsign import Case
from stepsign.values import Money

from .account import Account
from .arithmetic import Pricing, as_quantity, converts, counted, measured, total
from .forms import Invoice, InvoiceLine, Quotes
from .names import company, spelling
from .results import Duration, Outcome, Payment, Report
from .review import Review
from .settings import Settings


def settle(
    case: Case, account: Account, earlier: list[Payment], invoice: Invoice | None
) -> Payment:
    """Owed is all that was accepted less all that was paid, so rounding never adds up."""
    review, order, currency = Review(case), account.order, account.currency
    value = account.value
    paid = total((old.payable for old in earlier if old.vendor == order.vendor), currency)
    owed = max(value - paid, Money.rounded(0, currency))
    if invoice:
        _check_invoice(review, account, invoice, value - paid, owed)
    elif case.files:
        review.fault(
            "invoice",
            "missing",
            "An attached file is kept but not read. Give the invoice's number, date and total too.",
        )
    else:
        case.warn(
            case.text("There is no invoice. The accepted goods are settled at the order's price.")
        )
    review.finish()
    if account.deliveries[-1].close:
        for number, gap in account.shortfall.items():
            short = as_quantity(account.pricing.lines[number], gap)
            case.warn(case.text("Line {line} is closed {short} short.", line=number, short=short))
    return Payment(
        vendor=order.vendor,
        order_number=order.number,
        delivery_note=account.deliveries[-1].delivery_note,
        accepted_value=value,
        paid_before=paid,
        payable=invoice.total if invoice else owed,
        invoice=invoice,
    )


def report(
    case: Case,
    pricing: Pricing,
    quotes: Quotes,
    accounts: dict[str, Account],
    payments: list[Payment],
) -> Report:
    currency = pricing.currency
    first = {(quote.vendor, quote.line): quote.price for quote in quotes.quotes}
    savings = (
        pricing.goods(number, first[vendor, number], count, currency)
        - pricing.goods(number, account.terms[number].price, count, currency)
        for vendor, account in accounts.items()
        for number, count in account.billed.items()
    )
    spending = (pricing.exchange(payment.payable, currency) for payment in payments)
    taken: dict[str, timedelta] = defaultdict(timedelta)
    for timing in case.timings:
        taken[timing.step] += timing.finished_at - timing.opened_at
    return Report(
        spent=total((Money.rounded(amount, currency) for amount in spending), currency),
        saved=total((Money.rounded(amount, currency) for amount in savings), currency),
        durations=[Duration(step=s, seconds=round(t.total_seconds())) for s, t in taken.items()],
    )


def _check_invoice(
    review: Review, account: Account, invoice: Invoice, balance: Money, owed: Money
) -> None:
    case, vendor = review.case, account.order.vendor
    if not spelling(invoice.number):
        review.fault("invoice.number", "invalid", "Write this with letters or digits.")
    case.claim(
        f"invoice:{company(vendor)}:{spelling(invoice.number)}",
        field="invoice.number",
        message=case.text(
            "Invoice {number} of {vendor} is paid already, or waits for a signature.",
            number=invoice.number,
            vendor=vendor,
        ),
    )
    if invoice.date > case.today + timedelta(days=1):  # the vendor's time zone may be ahead
        review.fault("invoice.date", "invalid", "That day lies in the future. Check the date.")
    minor_unit = Fraction(10) ** int(owed.amount.as_tuple().exponent)
    slack = case.settings(Settings).invoice_tolerance * minor_unit
    lines = sum(1 for count in account.billed.values() if count)
    if invoice.total.amount < 0 or not _agrees(invoice.total, balance, slack * lines):
        _mismatch(review, "invoice.total", invoice.total, owed)
    outcomes = {outcome.line: outcome for outcome in account.deliveries[-1].lines}
    for index, entry in enumerate(invoice.lines):
        at = f"invoice.lines.{index}"
        if review.has_line(f"{at}.line", entry.line, outcomes):
            review.once(f"{at}.line", entry.line)
            _check_line(review, at, account, outcomes[entry.line], entry, slack)


def _check_line(
    review: Review, at: str, account: Account, outcome: Outcome, entry: InvoiceLine, slack: Fraction
) -> None:
    """A figure agrees if it changes the line's amount by no more than the slack."""
    pricing, currency = account.pricing, account.currency
    line, price = pricing.lines[entry.line], account.terms[entry.line].price
    billable = account.billable(outcome)
    amount = pricing.goods(entry.line, price, billable, currency)
    if quantity := entry.quantity:
        fits = converts(line.quantity.unit, quantity.unit, line.each)
        if not fits or (
            measured(line, quantity) != counted(line, outcome.accepted)
            and abs(pricing.goods(entry.line, price, measured(line, quantity), currency) - amount)
            > slack
        ):
            _mismatch(review, f"{at}.quantity", quantity, outcome.accepted)
    if billed := entry.price:
        fits = converts(line.quantity.unit, billed.unit, line.each)
        if (
            not (fits and pricing.knows(billed.currency))
            or abs(pricing.goods(entry.line, billed, billable, currency) - amount) > slack
        ):
            _mismatch(review, f"{at}.price", billed, price)
    if entry.amount and not _agrees(entry.amount, due := Money.rounded(amount, currency), slack):
        _mismatch(review, f"{at}.amount", entry.amount, due)


def _agrees(billed: Money, due: Money, slack: Fraction) -> bool:
    return billed.currency == due.currency and abs(billed.exact - due.exact) <= slack


def _mismatch(review: Review, field: str, billed: object, due: object) -> None:
    review.fault(
        field,
        "invoice_mismatch",
        "The invoice says {billed}, but the order and the accepted goods give {due}. If you "
        "copied it correctly, ask the vendor for a corrected invoice.",
        billed=billed,
        due=due,
    )
