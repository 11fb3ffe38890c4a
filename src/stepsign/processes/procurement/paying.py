"""Steps 15 and 16: what is owed for a delivery, and what the purchase came to."""

from collections import defaultdict
from datetime import timedelta
from decimal import Decimal

from pydantic import BaseModel

from stepsign import Case, Database, Gate, Query
from stepsign.values import Money

from .account import Account
from .arithmetic import Pricing, as_quantity, total, unpacked
from .forms import Quotes
from .matching import Matcher
from .names import identity, spelling
from .payment_forms import Invoice, PaymentGate, ReportGate
from .payment_results import Duration, Instruction, Match, Payment, Refund, Report
from .review import Review
from .settings import Settings

_SELF_BILLED = """
    SELECT vendor, order_number, self_billed AS amount, self_billed_currency AS currency
    FROM procurement_s15_payment
    WHERE self_billed IS NOT NULL AND NOT superseded AND case_id <> :case_id
    ORDER BY entered_at DESC LIMIT 1000
"""


class SelfBilled(BaseModel):
    vendor: str
    order_number: str
    amount: Decimal
    currency: str


@Query
def self_billed_elsewhere(db: Database, case: Case, gate: Gate) -> list[SelfBilled]:
    return db.select(SelfBilled, _SELF_BILLED, case_id=case.id)


def settle(case: Case, account: Account, payments: list[Payment], gate: PaymentGate) -> Payment:
    """Owed is all that was accepted, less all that was credited or paid: nothing is paid twice."""
    review, order, currency = Review(case), account.order, account.currency
    earlier = [payment for payment in payments if payment.vendor == order.vendor]
    note, zero = account.deliveries[-1].delivery_note, Money.rounded(0, currency)
    matcher = Matcher(review, account, earlier)
    notes = enumerate(gate.credit_notes)
    credit = total((matcher.credit(f"credit_notes.{i}", paper) for i, paper in notes), currency)
    found = [matcher.match("invoice", gate.invoice, credit)] if gate.invoice else []
    found += [
        matcher.match(f"late_invoices.{i}", late) for i, late in enumerate(gate.late_invoices)
    ]
    matches = [match for match in found if match]
    if not gate.invoice and len(case.files) > len(gate.credit_notes) + len(gate.late_invoices):
        review.fault(
            "invoice",
            "missing",
            "An attached file was not read as an invoice. Give the invoice's number, date and "
            "total too.",
        )
    review.finish()
    self_billed = matcher.uninvoiced.get(note, zero)
    if self_billed.amount:
        _allow_self_billing(review, note)
    _warn_of_delivery(case, account)
    _warn_of_invoices(case, account, matches)

    credited = total((old.credited for old in earlier), currency) + credit
    credited -= total((match.corrected for match in matcher.matches), currency)
    differences = total((match.difference for match in matcher.matches), currency)
    paid = total((old.payable for old in earlier), currency)
    balance = account.value + differences - credited - paid
    payable, left = max(balance, zero), max(zero - balance, zero)
    if left.amount:
        case.warn(case.text("A credit of {credit} is left and carried forward.", credit=left))
    papers = [match.number for match in matches] + ([note] if self_billed.amount else [])
    reference = " ".join([order.number, *papers, *(paper.number for paper in gate.credit_notes)])
    instruction = Instruction(payee=order.vendor, amount=payable, reference=reference)
    return Payment(
        vendor=order.vendor,
        order_number=order.number,
        delivery_note=note,
        accepted_value=account.value,
        paid_before=paid,
        self_billed=self_billed if self_billed.amount else None,
        credited=credit,
        credit_left=left,
        payable=payable,
        instruction=instruction if payable.amount else None,
        invoice=gate.invoice,
        late_invoices=gate.late_invoices,
        credit_notes=gate.credit_notes,
        matches=matches,
    )


def report(
    case: Case,
    pricing: Pricing,
    quotes: Quotes,
    accounts: dict[str, Account],
    payments: list[Payment],
    gate: ReportGate,
) -> Report:
    matches = _record_late(case, accounts, payments, gate.late_invoices)
    last = {payment.vendor: payment for payment in payments}
    currency = pricing.currency
    first = {(quote.vendor, quote.line): unpacked(quote).price for quote in quotes.quotes}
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
        refunds=[
            Refund(vendor=vendor, amount=payment.credit_left)
            for vendor, payment in last.items()
            if payment.credit_left.amount
        ],
        late_invoices=gate.late_invoices,
        matches=matches,
    )


def _record_late(
    case: Case, accounts: dict[str, Account], payments: list[Payment], invoices: list[Invoice]
) -> list[Match]:
    """Match the invoices that came after the last payment. Nothing more is paid."""
    review = Review(case)
    matchers = {
        vendor: Matcher(review, account, [old for old in payments if old.vendor == vendor])
        for vendor, account in accounts.items()
        if invoices and account.deliveries
    }
    found = []
    for index, invoice in enumerate(invoices):
        at = f"late_invoices.{index}"
        issuers = [vendor for vendor in matchers if _issued(case, accounts[vendor], invoice)]
        if len(issuers or matchers) == 1:
            found.append(matchers[next(iter(issuers or matchers))].match(at, invoice))
        else:
            review.fault(
                f"{at}.vendor",
                "invalid" if invoice.vendor else "missing",
                "Say which vendor issued this: {vendors}.",
                vendors=", ".join(matchers),
            )
    review.finish()
    return [match for match in found if match]


def _issued(case: Case, account: Account, invoice: Invoice) -> bool:
    if invoice.vendor:
        return identity(case, invoice.vendor) == identity(case, account.order.vendor)
    return spelling(invoice.order_number or "") == spelling(account.order.number)


def _allow_self_billing(review: Review, note: str) -> None:
    case = review.case
    if case.settings(Settings).invoice_required:
        review.fault(
            "invoice",
            "missing",
            "Delivery {note} is paid only against its invoice. Ask the vendor for it.",
            note=note,
        )
    review.finish()
    case.warn(
        case.text("There is no invoice. The accepted goods are settled at the order's price.")
    )
    if case.files:
        names = ", ".join(file.name for file in case.files)
        case.warn(case.text("Check that {files} holds no invoice for this delivery.", files=names))


def _warn_of_delivery(case: Case, account: Account) -> None:
    delivery = account.deliveries[-1]
    if not any(outcome.accepted.amount for outcome in delivery.lines):
        case.warn(case.text("Nothing of this delivery was accepted, so nothing is owed for it."))
    if account.value > account.order.total:
        case.warn(
            case.text(
                "The accepted goods come to {value}, above the order's {total}.",
                value=account.value,
                total=account.order.total,
            )
        )
    if delivery.close:
        for number, gap in account.shortfall.items():
            short = as_quantity(account.pricing.lines[number], gap)
            case.warn(case.text("Line {line} is closed {short} short.", line=number, short=short))


def _warn_of_invoices(case: Case, account: Account, matches: list[Match]) -> None:
    current, vendor = account.deliveries[-1].delivery_note, identity(case, account.order.vendor)
    for match in matches:
        if settled := [note for note in match.delivery_notes if note != current]:
            case.warn(
                case.text(
                    "Invoice {number} covers {notes}, settled earlier. That is not paid again.",
                    number=match.number,
                    notes=", ".join(settled),
                )
            )
        if match.corrected.amount:
            case.warn(
                case.text(
                    "Invoice {number} bills {excess} too much. A credit note makes up for it.",
                    number=match.number,
                    excess=match.corrected,
                )
            )
        if twins := _self_billed_alike(case, vendor, match.goods_value):
            case.warn(
                case.text(
                    "This vendor was paid the same amount with no invoice on {orders}. Check that "
                    "invoice {number} is not for those goods.",
                    orders=", ".join(twins),
                    number=match.number,
                ),
                acknowledge=match.number,
            )


def _self_billed_alike(case: Case, vendor: str, worth: Money) -> list[str]:
    """The vendor's other orders on which one self-billed delivery, or all, came to as much."""
    orders: dict[str, list[Decimal]] = defaultdict(list)
    for old in case[self_billed_elsewhere]:
        if old.currency == worth.currency and identity(case, old.vendor) == vendor:
            orders[old.order_number].append(old.amount)
    return [number for number, paid in orders.items() if worth.amount in (*paid, sum(paid))]
