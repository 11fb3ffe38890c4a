"""What each step adds to a purchase's row in a list, and to what a search finds it by."""

from collections.abc import Iterable
from datetime import date

from stepsign import Case, Summary

from .. import steps
from ..models.forms import Requisition, Shortlist
from ..models.payments import Payment, Report
from ..models.results import Assignment, Decision, Delivery, Inspected, Orders
from ..orders.balance import accounts_of, confirmed

_NAMED = 2


def few(names: Iterable[str]) -> str:
    """Short enough for a title, and the same in every language."""
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _NAMED
    return ", ".join(distinct[:_NAMED]) + (f" (+{more})" if more > 0 else "")


def requisition(case: Case, asked: Requisition) -> Summary:
    items = [words for line in asked.lines for words in (line.item, line.spec) if words]
    return Summary(
        purpose=asked.title,
        due=asked.need_by,
        urgent=asked.urgent,
        keywords=[asked.department, *items],
    )


def number(case: Case, assignment: Assignment) -> Summary:
    return Summary(reference=assignment.number, keywords=[assignment.number])


def vendors(case: Case, shortlist: Shortlist) -> Summary:
    return Summary(keywords=[vendor.name for vendor in shortlist.vendors])


def award(case: Case, decision: Decision) -> Summary:
    return Summary(amount=decision.total, party=few(each.vendor for each in decision.awards))


def orders(case: Case, issued: Orders) -> Summary:
    numbers = [order.number for order in issued.orders]
    return Summary(
        reference=few(numbers),
        keywords=[*numbers, *(order.number for order in issued.cancelled)],
    )


def delivery(case: Case, delivered: Delivery) -> Summary:
    due = inspection(case, confirmed(delivered)).due if delivered.kind == "service" else None
    return Summary(due=due, keywords=[delivered.delivery_note])


def inspection(case: Case, inspected: Inspected) -> Summary:
    """Once all has arrived, the purchase can no longer be overdue."""
    accounts = accounts_of(case)
    accounts[inspected.vendor].book(inspected)
    is_open = any(each.is_open for each in accounts.values())
    return Summary(due=None if is_open else date.max)


def invoices(case: Case, payment: Payment) -> Summary:
    """While it waits for its signature, lists show this payment and not the whole award."""
    papers = (payment.invoice, *payment.late_invoices, *payment.credit_notes)
    numbers = [paper.number for paper in papers if paper]
    if case.pending(steps.payment, Payment) != payment:
        return Summary(keywords=numbers)
    payee = payment.instruction.payee if payment.instruction else payment.vendor
    return Summary(
        amount=payment.payable, party=payee, reference=payment.order_number, keywords=numbers
    )


def late_invoices(case: Case, report: Report) -> Summary:
    return Summary(keywords=[paper.number for paper in report.late_invoices])
