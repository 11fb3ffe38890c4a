"""Step `batch`: who is paid how much, to which account, and what is left out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from stepsign import Case, Database, Query
from stepsign.values import Money

from ..books.order_book import order_book
from ..books.payables import Payable
from ..companies import numbers
from ..companies.name_matching import company, spelling
from ..models.vendors import Bank, Vendor
from ..problems import Review
from ..settings import Settings
from ..vendors import lookup
from ..vendors.register import vendors
from . import book, steps
from .book import Free
from .models import Batch, BatchGate, Item, LeftOut, Transfer, Why

MAX_REFERENCE = 140  # characters that a transfer carries to its payee
FAR_AHEAD = timedelta(days=31)

Group = tuple[Vendor | None, list[Free]]  # what is owed to one vendor, in one currency


@dataclass(frozen=True)
class Owed:
    groups: list[Group]
    changes: dict[str, list[Vendor]]  # that wait for a signature, by the vendor's code
    gone: set[str]  # the orders of these deposits that no longer stand


@Query
def owed(db: Database, case: Case, gate: BatchGate) -> Owed:
    records: dict[tuple[str | None, str], Vendor | None] = {}
    groups: dict[tuple[str, str, str], Group] = {}
    for each in book.free(db, case):
        payable = each.payable
        if (named := (payable.vendor_code, payable.vendor)) not in records:
            records[named] = _record_of(case, payable)
        record = records[named]
        code = record.code if record else payable.vendor_code or ""
        key = (code, "" if code else payable.vendor_key, payable.amount.currency)
        groups.setdefault(key, (record, []))[1].append(each)
    codes = sorted({record.code for record in records.values() if record})
    changes = {code: db.pending(vendors, code) for code in codes}
    found = (each.payable for _, group in groups.values() for each in group)
    stands = "order_number = :number AND kind = 'ordered'"
    paid_ahead = {number for each in found for number in _deposit_on(each)}
    gone = {number for number in paid_ahead if not db.entries(order_book, stands, number=number)}
    return Owed([groups[key] for key in sorted(groups)], changes, gone)


def _deposit_on(payable: Payable) -> list[str]:
    return payable.order_numbers.split() if payable.deposit and payable.deposit.amount > 0 else []


def _record_of(case: Case, payable: Payable) -> Vendor | None:
    """One that had no record when it was approved goes by its very name, and by no alias."""
    if payable.vendor_code:
        return case.record(vendors, payable.vendor_code)
    found = case.find(vendors, company(payable.vendor))
    return found if found and company(found.name) == company(payable.vendor) else None


def gather(case: Case, gate: BatchGate) -> Batch:
    run, groups = case[steps.selection], case[owed].groups
    held, refunds = _held_back(case, gate, groups), _refunded(case, gate, groups)
    for each in refunds:
        _take(case, each)
    refunded = [book.item(each.payable) for each in refunds]
    payments: list[Transfer] = []
    set_off: list[Item] = []
    left_out: list[LeftOut] = []
    for record, group in groups:
        left_out += _left_out((each for each in group if each.claim in held), "held_back")
        if not (
            group := [each for each in group if each.claim not in held and each not in refunds]
        ):
            continue
        entries = [each.payable for each in group]
        (net,) = totals(each.amount for each in entries)
        if why := _why_not(case, record, entries, net):
            left_out += _left_out(group, why)
            continue
        for each in group:
            _take(case, each)
        if record and record.bank and net.amount:
            number = f"{run.number}-{len(payments) + 1}"
            payments.append(_transfer(number, record.name, record.bank, entries, net))
            for doubt in _doubts(case, record, record.bank, entries):
                case.warn(doubt)
        else:
            set_off += map(book.item, entries)
    _warn_of_run(case, bool(payments), left_out)
    return Batch(
        number=run.number,
        pay_on=run.pay_on,
        outcome=outcome(case, payments, left_out, refunded),
        totals=totals(payment.amount for payment in payments),
        paid_from=_own_account(case) if payments else None,
        payments=payments,
        set_off=set_off,
        refunded=refunded,
        left_out=left_out,
        carried=case[book.open_when_proposed].carried,
    )


def totals(amounts: Iterable[Money]) -> list[Money]:
    """One for each currency."""
    sums: dict[str, Money] = {}
    for amount in amounts:
        before = sums.get(amount.currency)
        sums[amount.currency] = before + amount if before else amount
    return [sums[currency] for currency in sorted(sums)]


def _held_back(case: Case, gate: BatchGate, groups: list[Group]) -> set[str]:
    """Their claims. A credit is never held back: its vendor would be paid too much."""
    named: dict[str, set[str]] = defaultdict(set)
    for record, group in groups:
        names = (record.code, record.name, *record.aliases) if record else ()
        for each in (each for each in group if each.payable.amount.amount > 0):
            for name in (*names, each.payable.vendor, _document(each.payable)):
                named[spelling(name)].add(each.claim)
    review = Review(case)
    for index, name in enumerate(gate.hold_back):
        if spelling(name) not in named:
            review.refuse(
                f"hold_back.{index}",
                "invalid",
                "No vendor or invoice that this run would pay is called {name}.",
                name=name,
            )
    review.finish()
    return {claim for name in gate.hold_back for claim in named[spelling(name)]}


def _refunded(case: Case, gate: BatchGate, groups: list[Group]) -> list[Free]:
    """A number that two vendors have used takes its vendor's name or code before it."""
    named: dict[str, dict[int, list[Free]]] = defaultdict(lambda: defaultdict(list))
    for at, (record, group) in enumerate(groups):
        for each in (each for each in group if each.payable.amount.amount < 0):
            for vendor in {"", each.payable.vendor, record.code if record else ""}:
                named[spelling(vendor + _document(each.payable))][at].append(each)
    review, found = Review(case), dict[str, Free]()
    for index, name in enumerate(gate.refunded):
        if len(by_vendor := named[spelling(name)]) != 1:
            review.refuse(
                f"refunded.{index}",
                "invalid",
                "Give the number of one open credit note. If two vendors have used it, put the "
                "vendor's name before it.",
            )
        found |= {each.claim: each for own in by_vendor.values() for each in own}
    review.finish()
    for credit in (each.payable for each in found.values()):
        text = case.text(
            "Credit {number} of {vendor} will never be deducted. Sign only if the bank's statement "
            "shows that {amount} came back, or was kept back from a transfer.",
            number=_document(credit),
            vendor=credit.vendor,
            amount=-credit.amount,
        )
        case.warn(text)
    return list(found.values())


def _take(case: Case, free: Free) -> None:
    taken = case.text("Another run has taken this payable. Gather the batch again.")
    case.claim(free.claim, field="", message=taken)


def _why_not(case: Case, record: Vendor | None, entries: list[Payable], net: Money) -> Why | None:
    if net.amount <= 0:
        return "credit_waits" if net.amount else None
    names = {each.vendor for each in entries}
    if record:
        names |= {record.name, *record.aliases, record.tax_number or record.name}
    if (record and record.blocked) or any(lookup.is_configured_blocked(case, n) for n in names):
        return "vendor_blocked"
    if record is None:
        return "not_registered"
    return None if record.bank else "no_account"


def _left_out(group: Iterable[Free], why: Why) -> list[LeftOut]:
    """A later credit that changes no payment must not change the batch."""
    return [
        LeftOut(vendor=each.vendor, document=_document(each), amount=each.amount, reason=why)
        for each in (free.payable for free in group if not free.later)
    ]


def _document(payable: Payable) -> str:
    return payable.document or payable.reference or payable.order_numbers


def _transfer(number: str, payee: str, bank: Bank, entries: list[Payable], net: Money) -> Transfer:
    return Transfer(
        number=number,
        payee=payee,
        amount=net,
        reference=_reference([each.reference or _document(each) for each in entries]) or number,
        items=[book.item(each) for each in entries],
        **dict(_as_filed(bank)),
    )


def _reference(parts: list[str]) -> str:
    """As many whole references as fit, and how many more there are."""
    parts = list(dict.fromkeys(filter(None, parts)))
    if len(whole := ", ".join(parts)) <= MAX_REFERENCE or len(parts) == 1:
        return whole[:MAX_REFERENCE]
    room = MAX_REFERENCE - len(f" +{len(parts)}")
    text, count = parts[0][:room], 1
    while len(longer := f"{text}, {parts[count]}") <= room:
        text, count = longer, count + 1
    return f"{text} +{len(parts) - count}"


def _as_filed(bank: Bank) -> Bank:
    code = numbers.compact(bank.bank_code or "")[:35] or None
    return Bank(holder=bank.holder, account=numbers.compact(bank.account), bank_code=code)


def _own_account(case: Case) -> Bank:
    if not (bank := case.settings(Settings).bank):
        Review(case).stop(
            "",
            "missing",
            "There is no account to pay from. Ask the operator to set procurement.bank.",
        )
    return _as_filed(bank)


def outcome(
    case: Case, payments: list[Transfer], left_out: list[LeftOut], refunded: list[Item]
) -> str:
    day = case[steps.selection].pay_on
    if payments:
        return case.plural(
            "{count} payment on {day}.", "{count} payments on {day}.", len(payments), day=day
        )
    if refunded:
        return case.text("Nothing is paid. A refund is recorded.")
    if left_out:
        return case.text("Nothing can be paid on {day}. See what is left out, and why.", day=day)
    return case.text(
        "Nothing is to be paid by {day}. What another run holds is not counted here.", day=day
    )


def _doubts(case: Case, record: Vendor, bank: Bank, entries: list[Payable]) -> Iterator[str]:
    vendor = record.name
    for change in case[owed].changes[record.code]:
        if change.bank != bank:
            yield case.text(
                "A change to the bank account of {vendor} is pending. This run pays the signed "
                "account, {account}.",
                vendor=vendor,
                account=bank.account,
            )
        if change.blocked:
            yield case.text(
                "A block on {vendor} is pending. This run would still pay it.", vendor=vendor
            )
    if not (numbers.is_iban(bank.account) or bank.bank_code):
        yield case.text(
            "The account of {vendor} has no bank code, so the bank may refuse it.", vendor=vendor
        )
    for each in (each for each in entries if each.payee):
        yield case.text(
            "{number} names {payee} as its payee. This run pays the registered account of "
            "{vendor}.",
            number=_document(each),
            payee=each.payee,
            vendor=vendor,
        )
    for each in entries:
        if gone := [number for number in _deposit_on(each) if number in case[owed].gone]:
            yield case.text(
                "{number} is a deposit on {orders}, which is cancelled or being amended. Hold it "
                "back unless it is still owed.",
                number=_document(each),
                orders=gone,
            )
    if unregistered := [_document(each) for each in entries if not each.vendor_code]:
        yield case.text(
            "{vendor} was not in the register when {number} was approved. Check that the record "
            "{code} is the same company.",
            vendor=vendor,
            number=_reference(unregistered),
            code=record.code,
        )


def _warn_of_run(case: Case, pays: bool, left_out: list[LeftOut]) -> None:
    for vendor in dict.fromkeys(
        each.vendor for each in left_out if each.reason not in ("credit_waits", "held_back")
    ):
        case.warn(
            case.text(
                "{vendor} is left out: it is blocked, or has no account in the register.",
                vendor=vendor,
            )
        )
    day = case[steps.selection].pay_on
    if pays and day < case.today:
        case.warn(case.text("{day} has passed. A bank may refuse a file for that day.", day=day))
    elif pays and day - case.today > FAR_AHEAD:
        case.warn(case.text("{day} is more than a month away. Check the date.", day=day))
