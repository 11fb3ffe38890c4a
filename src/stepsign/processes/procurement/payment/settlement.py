"""Steps 15 and 16: what is owed for a delivery, and what the purchase came to."""

from collections import defaultdict
from datetime import timedelta

from stepsign import Case, LiveCase
from stepsign.values import Money

from .. import approvals, steps
from ..importers.attachments import Fields
from ..importers.invoices import payment_fields
from ..models.invoices import Invoice, PaymentGate, ReportGate
from ..models.payments import Duration, Instruction, Match, Payment, Refund, Report
from ..models.results import Order
from ..orders.balance import Account, accounts_of
from ..pricing import pricing_of, total, unpacked
from ..problems import Review
from ..settings import Settings
from ..vendors.lookup import identity, spelling
from . import warnings
from .duplicates import Admission
from .history import history
from .three_way_match import Matcher


async def read_invoices(case: LiveCase, given: Fields, text: str) -> Fields:
    account = accounts_of(case)[case[steps.inspection].vendor]
    return await payment_fields.payment(case, given, text, account.order, account.pricing.lines)


def settle(case: Case, gate: PaymentGate) -> Payment:
    """Owed is all that was accepted, less all that was credited or paid: nothing is paid twice."""
    account = accounts_of(case)[case[steps.inspection].vendor]
    approvals.refuse_blocked(case, account.order.vendor)
    review, order, currency = Review(case), account.order, account.currency
    earlier = [old for old in case.rounds(steps.payment) if old.vendor == order.vendor]
    note, zero = account.deliveries[-1].delivery_note, Money.rounded(0, currency)
    matcher = Matcher(review, account, earlier)
    admission = Admission(review, order, case[history])
    credit = total(
        (admission.credit(f"credit_notes.{i}", paper) for i, paper in enumerate(gate.credit_notes)),
        currency,
    )
    found, withheld = [], None
    if gate.invoice and admission.invoice("invoice", gate.invoice):
        if withheld := _left_after_prepayment(account, gate.invoice, matcher.uninvoiced[note]):
            found.append((gate.invoice, matcher.prepayment(gate.invoice)))
        elif match := matcher.match("invoice", gate.invoice, credit):
            found.append((gate.invoice, match))
    for index, late in enumerate(gate.late_invoices):
        at = f"late_invoices.{index}"
        if admission.invoice(at, late) and (match := matcher.match_late(at, late)):
            found.append((late, match))
    review.finish()
    self_billed = zero if withheld else matcher.uninvoiced.get(note, zero)
    if self_billed.amount:
        _allow_self_billing(review, note)
        warnings.of_self_billing(case, earlier, case[history].left_out)
    warnings.of_delivery(case, account)
    warnings.of_papers(case, account, earlier, gate)
    for invoice, match in found:
        warnings.of_match(case, account, invoice, match)
        warnings.of_self_billed_twins(case, order.vendor, match, case[history].self_billed)

    credited = total((old.credited for old in earlier), currency) + credit
    credited -= total((match.corrected for match in matcher.matches), currency)
    differences = total((match.difference for match in matcher.standing), currency)
    paid = total((old.payable for old in earlier), currency)
    balance = account.value + differences - credited - paid
    balance -= _paid_otherwise(matcher.matches, currency)
    if account.is_open:
        waiting = (old.withheld for old in earlier if old.delivery_note in matcher.uninvoiced)
        balance -= total(filter(None, (withheld, *waiting)), currency)
    payable, left = max(balance, zero), max(zero - balance, zero)
    if left.amount:
        case.warn(case.text("A credit of {credit} is left and carried forward.", credit=left))
    matches = [match for _, match in found]
    papers = [match.number for match in matches] + ([note] if self_billed.amount else [])
    papers += [paper.number for paper in gate.credit_notes if paper.total.amount]
    covering = (invoice for invoice, match in found if note in match.delivery_notes)
    own = gate.invoice if withheld else next(covering, None)
    otherwise = _paid_otherwise(matches, currency)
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
        instruction=_instruction(case, order, own, papers, payable) if payable.amount else None,
        invoice=gate.invoice,
        late_invoices=gate.late_invoices,
        credit_notes=gate.credit_notes,
        matches=matches,
        paid_otherwise=otherwise if otherwise.amount else None,
        withheld=withheld if withheld and withheld.amount else None,
    )


def _left_after_prepayment(account: Account, invoice: Invoice, worth: Money) -> Money | None:
    """None unless it asks for a part of the delivery's worth, and a final invoice can follow."""
    if invoice.kind == "prepayment" and account.is_open and 0 < invoice.total.exact <= worth.exact:
        return worth - invoice.total
    return None


def _paid_otherwise(matches: list[Match], currency: str) -> Money:
    return total(filter(None, (match.paid_otherwise for match in matches)), currency)


def _instruction(
    case: Case, order: Order, invoice: Invoice | None, papers: list[str], amount: Money
) -> Instruction:
    payee = warnings.other_payee(case, order.vendor, invoice) if invoice else None
    # The vendor's reference stands alone: banks check a structured one digit by digit.
    reference = (invoice and invoice.payment_reference) or " ".join([order.number, *papers])
    return Instruction(payee=payee or order.vendor, amount=amount, reference=reference)


def report(case: Case, gate: ReportGate) -> Report:
    pricing, accounts, payments = pricing_of(case), accounts_of(case), case.rounds(steps.payment)
    late = _record_late(case, accounts, payments, gate.late_invoices)
    matches = [match for _, match, _ in late]
    owed = {payment.vendor: payment.credit_left for payment in payments}
    for vendor, _, overpaid in late:
        owed[vendor] += overpaid
    currency = pricing.currency
    first = {(q.vendor, q.line): unpacked(q).price for q in case[steps.quotes].quotes}
    savings = (
        pricing.goods(number, first[vendor, number], count, currency)
        - pricing.goods(number, account.terms[number].price, count, currency)
        for vendor, account in accounts.items()
        for number, count in account.billed.items()
    )
    paid = (amount for payment in payments for amount in (payment.payable, payment.paid_otherwise))
    otherwise = (match.paid_otherwise for match in matches)
    spending = (pricing.exchange(amount, currency) for amount in (*paid, *otherwise))
    taken: dict[str, timedelta] = defaultdict(timedelta)
    for timing in case.timings:
        taken[timing.step] += timing.finished_at - timing.opened_at
    return Report(
        spent=total((Money.rounded(amount, currency) for amount in spending), currency),
        saved=total((Money.rounded(amount, currency) for amount in savings), currency),
        durations=[Duration(step=s, seconds=round(t.total_seconds())) for s, t in taken.items()],
        refunds=[
            Refund(vendor=vendor, amount=amount)
            for vendor, amount in owed.items()
            if amount.amount > 0
        ],
        late_invoices=gate.late_invoices,
        matches=matches,
    )


def _record_late(
    case: Case, accounts: dict[str, Account], payments: list[Payment], invoices: list[Invoice]
) -> list[tuple[str, Match, Money]]:
    """Match the invoices that came after the last payment: vendor, match, and what was overpaid."""
    review = Review(case)
    matchers = {
        vendor: Matcher(review, account, [old for old in payments if old.vendor == vendor])
        for vendor, account in accounts.items()
        if invoices and account.deliveries
    }
    admissions = {
        vendor: Admission(review, accounts[vendor].order, case[history]) for vendor in matchers
    }
    found = []
    for index, invoice in enumerate(invoices):
        at = f"late_invoices.{index}"
        issuers = [vendor for vendor in matchers if _issued(case, accounts[vendor], invoice)]
        if len(issuers or matchers) != 1:
            review.refuse(
                f"{at}.vendor",
                "invalid" if invoice.vendor else "missing",
                "Say which vendor issued this: {vendors}.",
                vendors=list(matchers),
            )
            continue
        (vendor,) = issuers or matchers
        matcher, account = matchers[vendor], accounts[vendor]
        before = _not_owed(matcher, account.currency)
        if admissions[vendor].invoice(at, invoice) and (match := matcher.match_late(at, invoice)):
            warnings.of_paper(case, account, invoice)
            warnings.of_match(case, account, invoice, match)
            found.append((vendor, match, _not_owed(matcher, account.currency) - before))
    review.finish()
    return found


def _not_owed(matcher: Matcher, currency: str) -> Money:
    """The part of the goods' value that the invoices do not ask us to transfer."""
    underbilled = filter(None, (match.underbilled for match in matcher.standing))
    return total(underbilled, currency) + _paid_otherwise(matcher.matches, currency)


def _issued(case: Case, account: Account, invoice: Invoice) -> bool:
    if invoice.vendor:
        return identity(case, invoice.vendor) == identity(case, account.order.vendor)
    return spelling(invoice.order_number or "") == spelling(account.order.number)


def _allow_self_billing(review: Review, note: str) -> None:
    if review.case.settings(Settings).invoice_required:
        review.refuse(
            "invoice",
            "missing",
            "Delivery {note} is paid only against its invoice. Ask the vendor for it.",
            note=note,
        )
    review.finish()
