"""What a settlement posts: its goods as invoiced, its payable, and the numbers of its papers."""

from collections.abc import Iterator
from datetime import date
from fractions import Fraction
from typing import Any

from stepsign import Case
from stepsign.values import Money

from ..books import order_book, papers
from ..books.order_book import Kind, Movement, vendor_key
from ..books.papers import Paper, Settlement
from ..books.payables import Payable
from ..models.payments import Billed, Payment, Report, Share
from ..orders.balance import accounts_of, passed
from ..pricing import in_units, minor_unit
from ..settings import Settings
from .balance import blank_share, exact


def movements(share: Share, document: str | None, dated: date | None) -> Iterator[Movement]:
    head = share.model_dump(include={"order_number", "vendor", "cost_centre", "rate"})
    head |= {"vendor_key": vendor_key(share.vendor), "document": document, "dated": dated}
    kinds: dict[Kind, list[Billed]] = {"invoiced": share.invoiced, "returned": share.returned}
    for kind, lines in kinds.items():
        for line in lines:
            yield Movement(
                kind=kind, requisition_currency=share.requisition_currency, **head, **dict(line)
            )


def approved(
    case: Case, shares: list[Share], withheld: Fraction = Fraction(0), **more: Any
) -> Payable:
    """One payable for shares of one vendor, cost centre and rate."""
    first, currency = shares[0], shares[0].payable.currency
    goods = tax = expense = Fraction(0)
    # With no order, the tax is as the document states it.
    unit = case.settings(Settings).currency_units.get(currency) if first.order_number else None
    for share in shares:
        goods += exact(*(b.net for b in share.invoiced), *(-b.net for b in share.returned))
        tax += exact(*(b.tax for b in share.invoiced), *(-b.tax for b in share.returned))
        taxed = exact(share.adjustment) * share.order_tax.exact / (share.order_total.exact or 1)
        taxed = in_units(taxed, Fraction(unit or minor_unit(currency)))
        tax, expense = tax + taxed, expense + exact(share.adjustment) - taxed
    payable = exact(*(share.payable for share in shares))
    otherwise = exact(*(share.paid_otherwise for share in shares))
    parts = {
        "goods": goods,
        "expense": expense,
        "tax": tax,
        # A credit that stays on its order is money of ours that the vendor holds, as a deposit is.
        "deposit": payable + otherwise - goods - expense - tax,
        "withheld": withheld,
        "paid_otherwise": otherwise,
    }
    if currency != first.requisition_currency:
        more |= {"rate": first.rate, "rate_currency": first.requisition_currency}
    more |= {name: Money.rounded(part, currency) for name, part in parts.items() if part}
    if payable == withheld:
        more["pay_by"] = "instruction"  # nothing is left for a run
    return Payable(
        kind="approved",
        vendor=first.vendor,
        vendor_key=vendor_key(first.vendor),
        order_numbers=" ".join(share.order_number for share in shares),
        cost_centre=first.cost_centre,
        amount=Money.rounded(payable - withheld, currency),
        **more,
    )


def if_any(entry: Payable) -> list[Payable]:
    parts = (entry.goods, entry.expense, entry.tax, entry.deposit, entry.paid_otherwise)
    return [entry] if any(parts) else []


def settled(shares: list[Share]) -> list[Settlement]:
    return [
        Settlement(order_number=each.order_number, share=each.model_dump_json(exclude_none=True))
        for each in shares
    ]


def payment_goods(case: Case, paid: Payment) -> Iterator[Movement]:
    return movements(_share_of(case, paid), *_paper_of(paid))


def payment_payable(case: Case, paid: Payment) -> list[Payable]:
    document, dated = _paper_of(paid)
    entry = approved(
        case,
        [_share_of(case, paid)],
        vendor_code=paid.vendor_code,
        payee=paid.payee,
        document=document,
        reference=paid.instruction.reference if paid.instruction else paid.reference or "",
        dated=dated or case.today,
        due=paid.due or case.today,
        pay_by=paid.pay_by or "instruction",
    )
    return if_any(entry)


def payment_papers(case: Case, paid: Payment) -> Iterator[Paper]:
    yield from papers.entries("invoice", [paid.invoice, *paid.late_invoices])
    yield from papers.entries("credit", paid.credit_notes)


def report_payables(case: Case, report: Report) -> Iterator[Payable]:
    for share in report.settled:
        number = next(iter([*share.credit_from, *(m.number for m in share.matches)]), None)
        yield from if_any(
            approved(case, [share], document=number, dated=case.today, due=case.today)
        )


def report_settlements(case: Case, report: Report) -> list[Settlement]:
    return settled(report.settled)


def report_papers(case: Case, report: Report) -> Iterator[Paper]:
    return papers.entries("invoice", report.late_invoices)


def _paper_of(paid: Payment) -> tuple[str | None, date | None]:
    paper = next(filter(None, (paid.invoice, *paid.late_invoices, *paid.credit_notes)), None)
    return (paper.number, paper.date) if paper else (None, None)


def _share_of(case: Case, paid: Payment) -> Share:
    names = ("payable", "paid_otherwise", "invoiced", "adjustment")
    values = {name: getattr(paid, name) for name in names}
    if paid.pay_by is None:  # of release 0.1.0, in which a payment settles its own delivery
        accepted = order_book.accepted(case, passed(case))
        values["invoiced"] = [Billed(**dict(e)) for e in accepted if e.kind == "accepted"]
        extras = (amount for m in paid.matches for amount in (m.difference, m.corrected))
        values["adjustment"] = sum(extras, -paid.credited)
    return blank_share(case, accounts_of(case)[paid.vendor]).model_copy(update=values)
