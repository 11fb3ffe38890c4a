"""What the signer of a payment is told. What could pay twice, or pay another, is acknowledged."""

from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

from stepsign import Case

from ..models.invoices import Invoice, PaymentGate
from ..models.payments import Match, Payment, Share
from ..orders.balance import Account
from ..pricing import as_quantity
from ..settings import Settings
from ..vendors.lookup import (
    company,
    identity,
    record_of,
    registered,
    same,
    spelling,
    tax_digits,
    vendor_of,
)
from .balance import Balance, exact
from .history import SelfBilled
from .line_match import size
from .three_way_match import needs_transfer


def other_payee(case: Case, vendor: str, invoice: Invoice) -> str | None:
    payee = invoice.payee
    return payee if payee and not same(case, payee, vendor) else None


def of_self_billing(case: Case, earlier: list[Payment], left_out: list[str]) -> None:
    case.warn(
        case.text("There is no invoice. The accepted goods are settled at the order's price.")
    )
    for paper in left_out:
        text = case.text(
            "An earlier answer had {paper}, and this one pays without it. Check that nothing is "
            "paid twice.",
            paper=paper,
        )
        case.warn(text, acknowledge=paper)
    invoices = [(old.vendor, invoice) for old in earlier for invoice in _invoices(old)]
    for vendor, last in invoices[-1:]:
        if not needs_transfer(last) or other_payee(case, vendor, last):
            text = case.text(
                "Invoice {number} was not paid by a transfer to the vendor. Check that this "
                "delivery is.",
                number=last.number,
            )
            case.warn(text, acknowledge=last.number)


def of_waiting(case: Case, numbers: list[str]) -> None:
    """An invoice that came before its goods goes on only when a buyer says so."""
    if numbers:
        text = case.text(
            "These wait in the process 'invoice', to be matched or signed: {numbers}. Go on with "
            "them there.",
            numbers=numbers,
        )
        case.warn(text)


def of_delivery(case: Case, account: Account) -> None:
    delivery = account.deliveries[-1]
    if not any(outcome.accepted.amount for outcome in delivery.lines):
        case.warn(case.text("Nothing of this delivery was accepted, so nothing is owed for it."))
    if account.value > account.ordered_value:
        case.warn(
            case.text(
                "The accepted goods come to {value}, above the order's {total}.",
                value=account.value,
                total=account.ordered_value,
            )
        )
    for closure in account.closed_by(delivery.delivery_note):
        number = closure.terms.line
        short = as_quantity(account.pricing.lines[number], closure.count)
        case.warn(case.text("Line {line} is closed {short} short.", line=number, short=short))


def of_papers(case: Case, account: Account, earlier: list[Payment], gate: PaymentGate) -> None:
    for paper in (*_invoices(gate), *gate.credit_notes):
        of_paper(case, vendor_of(case, account.order), [account], paper)
    _of_equal_invoices(case, [paper for old in earlier for paper in _invoices(old)], gate)
    named = [paper.account for old in earlier for paper in _invoices(old) if paper.account]
    for invoice in _invoices(gate):
        if not invoice.account:
            continue
        if named and spelling(invoice.account) != spelling(named[-1]):
            text = case.text(
                "Invoice {number} names the account {account}, and an earlier one {earlier}. "
                "Confirm the change with the vendor.",
                number=invoice.number,
                account=invoice.account,
                earlier=named[-1],
            )
            case.warn(text, acknowledge=invoice.number)
        named.append(invoice.account)


def _of_equal_invoices(case: Case, booked: list[Invoice], gate: PaymentGate) -> None:
    """No acknowledgement: equal deliveries on one day have equal invoices."""
    latest = {(old.date, old.total): old.number for old in booked}
    for invoice in _invoices(gate):
        if twin := latest.get((invoice.date, invoice.total)):
            case.warn(
                case.text(
                    "Invoice {number} has the same date and total as {earlier}.",
                    number=invoice.number,
                    earlier=twin,
                )
            )
        latest[invoice.date, invoice.total] = invoice.number


def of_paper(case: Case, vendor: str, accounts: list[Account], paper: Invoice) -> None:
    """What an invoice or a credit note says of itself."""
    number = paper.number
    if buyer := _other_buyer(case.settings(Settings), paper):
        case.warn(
            case.text("{number} is addressed to {buyer}, not to us.", number=number, buyer=buyer)
        )
    entry = registered(case, vendor)
    if entry and _same_tax_number(paper.vendor_tax_number, entry.tax_number) is False:
        case.warn(
            case.text(
                "{number} gives the vendor's tax number as {stated}, and the register as {known}.",
                number=number,
                stated=paper.vendor_tax_number,
                known=entry.tax_number,
            )
        )
    _of_account(case, vendor, paper)
    known = {spelling(each.delivery_note) for account in accounts for each in account.deliveries}
    if unknown := [note for note in paper.delivery_notes if spelling(note) not in known]:
        case.warn(
            case.text(
                "{number} cites delivery notes that are not booked on this order: {notes}.",
                number=number,
                notes=unknown,
            )
        )
    if paper.kind:
        case.warn(_kind(case, paper), acknowledge=number)


def _of_account(case: Case, vendor: str, paper: Invoice) -> None:
    record = record_of(case, vendor)
    if not (paper.account and record and (bank := record.bank)):
        return
    if spelling(paper.account) not in map(
        spelling, (bank.account, f"{bank.bank_code}{bank.account}")
    ):
        text = case.text(
            "{number} names the bank account {account}, but the register has {known}. This may be "
            "fraud. Pay only to the register's account, and call the vendor on a number you know.",
            number=paper.number,
            account=paper.account,
            known=bank.account,
        )
        case.warn(text, acknowledge=paper.number)


def of_match(case: Case, balance: Balance, invoice: Invoice, match: Match) -> None:
    number = match.number
    paid = {each.delivery_note for each in balance.payments if not each.invoice_later}
    if settled := [note for note in match.delivery_notes if note in paid]:
        case.warn(
            case.text(
                "Invoice {number} covers {notes}, settled earlier. That is not paid again.",
                number=number,
                notes=settled,
            )
        )
    if match.corrected.amount:
        case.warn(
            case.text(
                "Invoice {number} bills {excess} too much. A credit note makes up for it.",
                number=number,
                excess=match.corrected,
            )
        )
    if exact(match.underbilled) > 0:
        case.warn(
            case.text(
                "Invoice {number} is {gap} below its goods, which are worth {worth}. Only what it "
                "bills is owed.",
                number=number,
                gap=match.underbilled,
                worth=match.goods_value,
            )
        )
    of_terms(case, vendor_of(case, balance.account.order), invoice, balance.deposit, bool(settled))


def of_terms(
    case: Case, vendor: str, invoice: Invoice, deposit: Fraction, settled: bool = False
) -> None:
    """How and to whom an invoice is to be paid. `deposit` is what we know to be prepaid."""
    number = invoice.number
    if size(invoice.prepaid) > deposit:
        text = case.text(
            "Invoice {number} deducts {prepaid} as paid already. Check that this was paid.",
            number=number,
            prepaid=invoice.prepaid,
        )
        case.warn(text, acknowledge=number)
    if not needs_transfer(invoice):
        text = case.text(
            "Invoice {number} is settled by direct debit, card, cash or offset. Do not transfer "
            "its {total}.",
            number=number,
            total=invoice.total,
        )
        case.warn(text, acknowledge=number if settled else None)
    if payee := other_payee(case, vendor, invoice):
        text = case.text(
            "Invoice {number} is payable to {payee}, not to {vendor}. Confirm that with the "
            "vendor.",
            number=number,
            payee=payee,
            vendor=vendor,
        )
        case.warn(text, acknowledge=number)
    if invoice.corrects:
        text = case.text(
            "Invoice {number} refers to {earlier}. Check that the same goods are not paid twice.",
            number=number,
            earlier=invoice.corrects,
        )
        case.warn(text, acknowledge=number)


def of_credit(case: Case, balance: Balance, note: Invoice) -> None:
    unused = balance.deposit - balance.goods - balance.extras()
    if balance.deposit and balance.is_done and unused > 0:
        text = case.text(
            "{unused} of the deposit on {order} was not used up, and counts as our credit "
            "already. Check that {number} is not for that, as it would count twice.",
            unused=balance.money(unused),
            order=balance.account.order.number,
            number=note.number,
        )
        case.warn(text, acknowledge=note.number)


def of_share(case: Case, share: Share) -> None:
    if share.deposit_change and share.deposit_change.amount < 0:
        case.warn(case.text("The deposit of {deposit} is deducted.", deposit=-share.deposit_change))
    if (left := share.credit_left).amount:
        case.warn(case.text("A credit of {credit} is left and carried forward.", credit=left))


def of_self_billed_twins(case: Case, vendor: str, match: Match, others: list[SelfBilled]) -> None:
    """The vendor's other orders on which one self-billed delivery, or all, came to as much."""
    worth, key = match.goods_value, identity(case, vendor)
    orders: dict[str, list[Decimal]] = defaultdict(list)
    for old in others:
        if old.currency == worth.currency and identity(case, old.vendor) == key:
            orders[old.order_number].append(old.amount)
    if twins := [number for number, paid in orders.items() if worth.amount in (*paid, sum(paid))]:
        text = case.text(
            "This vendor was paid the same amount with no invoice on {orders}. Check that "
            "invoice {number} is not for those goods.",
            orders=twins,
            number=match.number,
        )
        case.warn(text, acknowledge=match.number)


def _invoices(answer: Payment | PaymentGate) -> list[Invoice]:
    return [*answer.late_invoices, *filter(None, [answer.invoice])]


def _other_buyer(settings: Settings, paper: Invoice) -> str | None:
    """A tax number decides where both sides give one, as a company goes by several names."""
    same = _same_tax_number(paper.addressee_tax_number, settings.tax_number)
    if same is None and paper.addressee and settings.organisation:
        same = company(paper.addressee) == company(settings.organisation)
    return (
        " ".join(filter(None, (paper.addressee, paper.addressee_tax_number)))
        if same is False
        else None
    )


def _same_tax_number(stated: str | None, known: str | None) -> bool | None:
    one, other = tax_digits(stated or ""), tax_digits(known or "")
    return one == other if one and other else None


def _kind(case: Case, paper: Invoice) -> str:
    number = paper.number
    return {
        "pro_forma": case.text("{number} is pro forma. The real one may follow.", number=number),
        "corrected": case.text(
            "{number} is a correction. The first may have been paid.", number=number
        ),
        "prepayment": case.text(
            "{number} is a prepayment invoice. The final one must deduct it.", number=number
        ),
        "self_billed": case.text("{number} is self-billed. It may have been paid.", number=number),
        "copy": case.text("{number} is a copy. The original may have been paid.", number=number),
    }[paper.kind or ""]
