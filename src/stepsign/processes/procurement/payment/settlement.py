"""Steps 15 and 16: what is owed for a delivery, and what the purchase came to."""

from collections import defaultdict
from datetime import date, timedelta
from fractions import Fraction

from stepsign import Case, LiveCase
from stepsign.values import Money

from .. import approvals, steps
from ..basis import offers_of, quotes_of
from ..importers.attachments import Fields
from ..importers.invoices import payment_fields
from ..models.invoices import Invoice, PaymentGate, ReportGate
from ..models.payments import Duration, Instruction, PayBy, Payment, Refund, Report, Share
from ..orders.balance import Account, accounts_of
from ..pricing import pricing_of, total, unpacked
from ..problems import Review
from ..settings import Settings
from ..vendors.lookup import is_vendor_of, record_of, spelling, vendor_of
from ..vendors.terms import due_date
from . import warnings
from .balance import Balance, blank_share
from .duplicates import Admission
from .history import history
from .line_match import size
from .three_way_match import Matcher


async def read_invoices(case: LiveCase, given: Fields, text: str) -> Fields:
    account = accounts_of(case)[case[steps.receipt].vendor]
    return await payment_fields.payment(case, given, text, account.order, account.pricing.lines)


def settle(case: Case, gate: PaymentGate) -> Payment:
    """Owed is all that was accepted, less all that was credited or paid: nothing is paid twice."""
    vendor = case[steps.receipt].vendor
    balance = Balance(case, accounts_of(case)[vendor], case[history].books[vendor])
    account, review = balance.account, Review(case)
    order, note = account.order, account.deliveries[-1].delivery_note
    warnings.of_waiting(case, case[history].waiting)
    if gate.invoice_later:
        _check_no_papers(review, gate)
        return _payment(case, gate, balance, blank_share(case, account))
    vendor = vendor_of(case, order)
    approvals.refuse_blocked(case, order.vendor, vendor)
    balance.settled.add(note)
    matcher, zero = Matcher(review, balance), Money.rounded(0, account.currency)
    admission = Admission(review, vendor, [order], case[history].uses)
    credit = total(
        (admission.credit(f"credit_notes.{i}", paper) for i, paper in enumerate(gate.credit_notes)),
        account.currency,
    )
    found, withheld = [], None
    if gate.invoice and admission.invoice("invoice", gate.invoice):
        worth = balance.uninvoiced.get(note, zero)
        if not balance.deposit and (
            withheld := _left_after_prepayment(account, gate.invoice, worth)
        ):
            found.append((gate.invoice, matcher.prepayment(gate.invoice)))
        elif match := matcher.match("invoice", gate.invoice, credit):
            found.append((gate.invoice, match))
    for index, late in enumerate(gate.late_invoices):
        at = f"late_invoices.{index}"
        if admission.invoice(at, late) and (match := matcher.match_late(at, late)):
            found.append((late, match))
    review.finish()
    self_billed = zero if withheld else balance.uninvoiced.get(note, zero)
    if self_billed.amount:
        _allow_self_billing(review, note)
        warnings.of_self_billing(case, balance.payments, case[history].left_out)
    warnings.of_delivery(case, account)
    warnings.of_papers(case, account, balance.payments, gate)
    for paper in gate.credit_notes:
        warnings.of_credit(case, balance, paper)
    for invoice, match in found:
        warnings.of_match(case, balance, invoice, match)
        warnings.of_self_billed_twins(case, order.vendor, match, case[history].self_billed)

    by_run = _pay_by(case) == "run"
    prepaid = sum((size(invoice.prepaid) for invoice, _ in found), Fraction(0))
    share = balance.share(credit=credit.exact, prepaid=prepaid, withheld=withheld, hand_over=by_run)
    warnings.of_share(case, share)
    papers = [match.number for match in share.matches] + ([note] if self_billed.amount else [])
    papers += [paper.number for paper in gate.credit_notes if paper.total.amount]
    papers += share.credit_from
    covering = (invoice for invoice, match in found if note in match.delivery_notes)
    own = gate.invoice if withheld else next(covering, None)
    transfer = instruction(case, vendor, own, [order.number, *papers], share.payable)
    record = record_of(case, vendor)
    return _payment(case, gate, balance, share).model_copy(
        update={
            "self_billed": self_billed if self_billed.amount else None,
            "instruction": transfer if share.payable.amount and not by_run else None,
            "reference": transfer.reference if by_run else None,
            "due": due_on(case, vendor, order.terms, own.date if own else case.today),
            "payee": transfer.payee if transfer.payee != vendor else None,
            "vendor_code": record.code if record else None,
            "withheld": withheld if withheld and withheld.amount else None,
        }
    )


def _payment(case: Case, gate: PaymentGate, balance: Balance, share: Share) -> Payment:
    return Payment(
        **{name: value for name, value in (*share, *gate) if name in Payment.model_fields},
        delivery_note=balance.account.deliveries[-1].delivery_note,
        accepted_value=balance.account.value,
        paid_before=balance.paid,
        self_billed=None,
        instruction=None,
        pay_by=_pay_by(case),
    )


def _pay_by(case: Case) -> PayBy:
    """A proposal of release 0.1.0 stays the instruction that its signers were asked for."""
    waiting = case.pending(steps.payment, Payment)
    return "instruction" if waiting and not waiting.pay_by else case.settings(Settings).pay_by


def _check_no_papers(review: Review, gate: PaymentGate) -> None:
    if gate.invoice or gate.credit_notes or gate.late_invoices:
        review.stop(
            "invoice_later",
            "invalid",
            "Either enter an invoice or credit note, or leave it for later.",
        )


def _left_after_prepayment(account: Account, invoice: Invoice, worth: Money) -> Money | None:
    """None unless it asks for a part of the delivery's worth, and a final invoice can follow."""
    if invoice.kind == "prepayment" and account.is_open and 0 < invoice.total.exact <= worth.exact:
        return worth - invoice.total
    return None


def due_on(case: Case, vendor: str, ordered: str | None, issued: date) -> date:
    """By the terms that the order states, or else by the register's."""
    record = record_of(case, vendor)
    return due_date(ordered or (record.terms if record else None), issued)


def instruction(
    case: Case, vendor: str, invoice: Invoice | None, papers: list[str], amount: Money
) -> Instruction:
    payee = warnings.other_payee(case, vendor, invoice) if invoice else None
    # The vendor's reference stands alone: banks check a structured one digit by digit.
    reference = (invoice and invoice.payment_reference) or " ".join(papers)
    return Instruction(payee=payee or vendor, amount=amount, reference=reference)


def report(case: Case, gate: ReportGate) -> Report:
    pricing, accounts, books = pricing_of(case), accounts_of(case), case[history].books
    balances = {v: Balance(case, account, books[v]) for v, account in accounts.items()}
    _record_late(case, balances, gate.late_invoices)
    warnings.of_waiting(case, case[history].waiting)
    shares = [balance.share() for balance in balances.values()]
    # No one signs this step, so it pays nothing. A credit that is left joins the payables.
    late = [
        balance.share(hand_over=True)
        if hands_over
        else s.model_copy(update={"payable": s.credited})
        for balance, s in zip(balances.values(), shares, strict=True)
        if (hands_over := balance.is_done and bool(s.credit_left.amount)) or s.matches
    ]
    currency = pricing.currency
    # What a reorder's terms save was counted with the order that won them.
    held = {o.line: o.price for o in offers_of(case)} if case[steps.requisition].allowed else {}
    first = {(q.vendor, q.line): unpacked(q, held.get(q.line)).price for q in quotes_of(case)}
    savings = (
        pricing.goods(number, first[vendor, number], count, currency)
        - pricing.goods(number, account.terms[number].price, count, currency)
        for vendor, account in accounts.items()
        for number, count in account.billed.items()
    )
    spending = (pricing.exchange(balance.spent, currency) for balance in balances.values())
    taken: dict[str, timedelta] = defaultdict(timedelta)
    for timing in case.timings:
        taken[timing.step] += timing.finished_at - timing.opened_at
    return Report(
        spent=total((Money.rounded(amount, currency) for amount in spending), currency),
        saved=total((Money.rounded(amount, currency) for amount in savings), currency),
        durations=[Duration(step=s, seconds=round(t.total_seconds())) for s, t in taken.items()],
        refunds=[
            Refund(vendor=s.vendor, amount=s.credit_left) for s in shares if s.credit_left.amount
        ],
        late_invoices=gate.late_invoices,
        matches=[match for share in late for match in share.matches],
        settled=late,
    )


def _record_late(case: Case, balances: dict[str, Balance], invoices: list[Invoice]) -> None:
    """Match the invoices that came after the last payment."""
    review, uses = Review(case), case[history].uses
    accounts = {vendor: balance.account for vendor, balance in balances.items()}
    matchers = {v: Matcher(review, b) for v, b in balances.items() if b.account.deliveries}
    admissions = {
        v: Admission(review, vendor_of(case, a.order), [a.order], uses) for v, a in accounts.items()
    }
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
        matcher, balance = matchers[vendor], balances[vendor]
        unpaid = balance.deferred
        if admissions[vendor].invoice(at, invoice) and (match := matcher.match_late(at, invoice)):
            if balance.deferred != unpaid:
                review.refuse(
                    at,
                    "invalid",
                    "Invoice {number} is for goods that are not paid yet. Enter it in the process "
                    "'invoice', where finance signs it.",
                    number=invoice.number,
                )
            warnings.of_paper(
                case, vendor_of(case, balance.account.order), [balance.account], invoice
            )
            warnings.of_match(case, balance, invoice, match)
    review.finish()


def _issued(case: Case, account: Account, invoice: Invoice) -> bool:
    if invoice.vendor:
        return is_vendor_of(case, invoice.vendor, account.order)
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
