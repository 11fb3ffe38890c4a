"""The step `match`: what a document makes payable, and when."""

from dataclasses import dataclass, field
from fractions import Fraction

from stepsign import Case
from stepsign.values import Money

from .. import approvals
from .. import steps as purchase
from ..books.order_book import rate_in_settings
from ..listing import first_few
from ..models.payments import Share
from ..payment import warnings
from ..payment.balance import Balance, exact
from ..payment.line_match import size
from ..payment.settlement import due_on, instruction
from ..payment.three_way_match import gross, needs_transfer
from ..problems import Review
from ..settings import Settings
from ..vendors.lookup import record_of, vendor_of
from . import budget, credits, orders, splitting, steps, twins
from .goods import GoodsMatcher
from .models import Compared, Document, Matched, MatchGate


@dataclass
class _Settled:
    shares: list[Share]
    compared: list[Compared] = field(default_factory=list)
    excess: Money | None = None
    is_deposit: bool = False


def match(case: Case, gate: MatchGate) -> Matched:
    paper, review = case[steps.document], Review(case)
    centre = None if orders.named(case, gate) else gate.cost_centre or paper.cost_centre
    cancelled = orders.cancelled(case, gate) if paper.credit_note else None
    if centre or cancelled:
        balances = []
    elif orders.named(case, gate):
        balances = orders.check_named(review, paper)
    else:
        balances = orders.find(review, paper)
    order = balances[0].account.order if balances else cancelled
    named = order.vendor if order else paper.vendor or ""
    vendor = vendor_of(case, order) if order else named
    if not paper.credit_note:
        approvals.refuse_blocked(case, *filter(None, (vendor, named, paper.payee)))
    if centre:
        settled = _Settled([_without_order(case, paper, centre)])
        budget.warn(case, settled.shares[0])
    elif cancelled:
        settled = _Settled([credits.of_cancelled(case, paper, cancelled)])
    elif paper.credit_note:
        settled = _Settled(list(credits.shares(case, paper, balances)))
    else:
        matchers = [GoodsMatcher(case, balance, paper) for balance in balances]
        settled = _deposit(case, paper, matchers) or _goods(case, gate, paper, matchers)
    _warn(case, paper, vendor, balances, settled)

    currency, record = paper.total.currency, record_of(case, vendor)
    owed = exact(*(share.payable for share in settled.shares))
    withheld = _withheld(review, paper, owed)
    payable = Money.rounded(owed - withheld, currency)
    numbers = [share.order_number for share in settled.shares if share.order_number]
    deducted = [number for share in settled.shares for number in share.credit_from]
    transfer = instruction(case, vendor, paper, [*numbers, paper.number, *deducted], payable)
    pay_by = "run" if payable.amount < 0 else case.settings(Settings).pay_by
    at_once = settled.is_deposit or paper.credit_note
    awarded, at_stake = _at_stake(paper, balances, settled)
    return Matched(
        vendor=vendor,
        vendor_code=record.code if record else None,
        number=paper.number,
        order_numbers=numbers,
        cost_centre=centre,
        payable=payable,
        due=paper.date
        if at_once
        else due_on(case, vendor, order.terms if order else None, paper.date),
        pay_by=pay_by,
        instruction=transfer if payable.amount and pay_by == "instruction" else None,
        reference=transfer.reference,
        payee=transfer.payee if transfer.payee != vendor else None,
        withheld_tax=Money.rounded(withheld, currency) if withheld else None,
        excess=settled.excess,
        compared=settled.compared,
        settled=settled.shares,
        at_stake=at_stake,
        awarded=awarded,
    )


def _withheld(review: Review, paper: Document, owed: Fraction) -> Fraction:
    """Below zero for a credit note, which takes it back."""
    withheld, sign = size(paper.withheld_tax), -1 if paper.credit_note else 1
    if withheld > max(sign * owed, Fraction(0)):
        review.stop(
            "withheld_tax",
            "invalid",
            "Only {payable} is payable, so this tax cannot be kept back. Correct the document.",
            payable=Money.rounded(owed, paper.total.currency),
        )
    return sign * withheld


def _deposit(case: Case, paper: Document, matchers: list[GoodsMatcher]) -> _Settled | None:
    """It says that it is one, or it has the deposit's amount and no accepted goods have."""
    billed, unit, first = gross(paper), matchers[0].unit, matchers[0].balance
    agreed = exact(*(matcher.balance.account.order.deposit_amount for matcher in matchers))
    due = [matcher.deposit_due for matcher in matchers]
    if paper.kind != "prepayment":
        asks = any(each and abs(billed - each) <= unit for each in (agreed, sum(due)))
        if not asks or any(m.fits(paper) for m in matchers):
            return None
        # Of a deposit of one half, the second invoice may be for the other half.
        is_rest = (
            abs(2 * agreed - exact(*(m.balance.account.order.total for m in matchers))) <= unit
        )
        if not all(due) and (is_rest or any(m.balance.account.value.amount for m in matchers)):
            return None
    if not all(due) or billed > sum(due) + unit:
        Review(case).stop(
            "total",
            "invoice_mismatch",
            "It asks for a deposit of {billed}, but the order's terms leave {due} to be paid in "
            "advance. A deposit is billed before any goods are.",
            billed=first.money(billed),
            due=first.money(sum(due, Fraction(0))),
        )
    shares, rest = [], billed
    for matcher, own in zip(matchers, due, strict=True):
        amount = rest if matcher is matchers[-1] else min(rest, own)
        rest, balance = rest - amount, matcher.balance
        matcher.prepayment(paper.model_copy(update={"total": balance.money(amount)}))
        shares.append(balance.share(deposit=amount))
    warnings.of_terms(case, vendor_of(case, first.account.order), paper, Fraction(0))
    return _Settled(shares, is_deposit=True)


def _goods(case: Case, gate: MatchGate, paper: Document, matchers: list[GoodsMatcher]) -> _Settled:
    if paper.withheld_tax:  # some print their total after it
        before = matchers[0].balance.money(paper.total.exact + size(paper.withheld_tax))
        whole = paper.model_copy(update={"total": before})
        waiting = exact(*(rest for m in matchers for rest in m.balance.uninvoiced.values()))
        if gross(whole) == waiting or (matchers[0].fits(whole) and not matchers[0].fits(paper)):
            paper = whole
    settled = _Settled([])
    for matcher, part in splitting.parts(case, matchers, paper):
        balance, outcome = matcher.balance, matcher.match_any(part, gate.for_accepted_goods)
        warnings.of_match(case, balance, part, outcome.match)
        hand_over = credits.leaves_order(case, balance)
        settled.shares.append(
            balance.share(prepaid=size(part.prepaid), lines=outcome.goods, hand_over=hand_over)
        )
        if outcome.lines:
            settled.compared += outcome.lines.compared()
            settled.excess = balance.money(exact(settled.excess, outcome.match.difference))
    return settled


def _without_order(case: Case, paper: Document, centre: str) -> Share:
    currency, vendor = paper.total.currency, paper.vendor or ""
    zero = Money.rounded(0, currency)
    prepaid = zero if paper.credit_note else Money.rounded(size(paper.prepaid), currency)
    cost, payable = paper.total + prepaid, paper.total if needs_transfer(paper) else zero
    if not paper.credit_note:
        warnings.of_terms(case, vendor, paper, Fraction(0))
        if others := [each.account.order.number for each in orders.candidates(case, paper)]:
            text = case.text(
                "This vendor has goods with no invoice on {orders}. Check that {number} is not for "
                "them, as they would be paid twice.",
                orders=first_few(case, others),
                number=paper.number,
            )
            case.warn(text, acknowledge=paper.number)
    rate, home = rate_in_settings(case, currency)
    return Share(
        order_number="",
        vendor=vendor,
        cost_centre=centre,
        rate=rate,
        requisition_currency=home,
        order_total=max(cost, -cost),
        order_tax=Money.rounded(size(paper.tax), currency),
        payable=payable,
        credited=zero,
        credit_left=zero,
        paid_otherwise=cost - payable if cost != payable else None,
        adjustment=cost,
    )


def _warn(
    case: Case, paper: Document, vendor: str, balances: list[Balance], settled: _Settled
) -> None:
    # What was noted as the document was read is for this step's signers.
    for earlier in case.warnings(steps.document):
        case.warn(case.text("{note}", note=earlier.text), acknowledge=earlier.acknowledge)
    plain = paper.model_copy(update={"kind": None}) if settled.is_deposit else paper
    warnings.of_paper(case, vendor, [balance.account for balance in balances], plain)
    twins.warn(case, paper)
    for share in settled.shares if not paper.credit_note else ():
        warnings.of_share(case, share)
    if left := exact(*(share.credit_left for share in settled.shares if paper.credit_note)):
        credit = Money.rounded(left, paper.total.currency)
        case.warn(case.text("A credit of {credit} is left and carried forward.", credit=credit))
    owed = exact(*(share.payable for share in settled.shares))
    if owed < 0 and case.settings(Settings).pay_by == "instruction":
        text = case.text(
            "No instruction deducts this credit. Once the vendor has refunded it, or you have "
            "deducted it from a transfer, record that in a payment run."
        )
        case.warn(text)
    if settled.excess is not None:
        text = case.text(
            "Invoice {number} differs from the order and the accepted goods, by {difference} in "
            "its total. Send it back, or give your reason for accepting it in the comment.",
            number=paper.number,
            difference=settled.excess,
        )
        case.warn(text, acknowledge=paper.number)
    for row in (row for row in settled.compared if row.difference):
        case.warn(
            case.text(
                "Line {line}, {item}: {accepted} is accepted at {price}. The invoice differs by "
                "{difference}.",
                **dict(row),
            )
        )


def _at_stake(
    paper: Document, balances: list[Balance], settled: _Settled
) -> tuple[list[Money], list[Money]]:
    """What the awards came to, and what they come to with all the differences so far."""
    if not balances:
        (share,) = settled.shares
        whole = share.order_total.exact * Fraction(share.rate)
        return [], [Money.rounded(whole, share.requisition_currency)]
    awarded, at_stake = [], [max(paper.total, -paper.total)]
    for balance in balances:
        excess = balance.money(exact(*(match.excess for match in balance.standing)))
        for amount in approvals.at_stake(balance.case[purchase.award]):
            more = balance.account.pricing.exchange(excess, amount.currency)
            awarded.append(amount)
            at_stake.append(Money.rounded(amount.exact + more, amount.currency))
    return awarded, at_stake
