"""A run for its signers, in lists, and at the top of its page."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from stepsign import Case, Cell, Summary, Table
from stepsign.values import Money

from . import steps
from .batch import outcome, totals
from .models import Batch, Confirmation, Item, Selected, Transfer


def batch(case: Case, run: Batch) -> Summary:
    facts: list[tuple[str, object]] = [
        (case.label("pay_on"), run.pay_on),
        *((case.label("totals"), Cell(total, strong=True)) for total in run.totals),
    ]
    if own := run.paid_from:
        facts.append((case.label("paid_from"), Cell(own.account, note=own.holder)))
    left_out = [
        [Cell(each.vendor, note=each.document), case.label(each.reason), each.amount]
        for each in run.left_out
    ]
    columns = [*map(case.label, ("vendor", "reason", "amount"))]
    tables = (
        _payments(case, "payments", run.payments),
        Table(case.label("left_out"), columns, left_out),
        _items(case, "items", [item for payment in run.payments for item in payment.items]),
        _items(case, "set_off", run.set_off),
        _items(case, "refunded", run.refunded),
    )
    checked = case.text("Each account is the one that finance signed for in the vendor register.")
    return replace(
        _head(case, run),
        reference=run.number,
        facts=facts,
        notes=[checked] if run.payments else [],
        tables=[table for table in tables if table.rows],
    )


def confirmation(case: Case, result: Confirmation) -> Summary:
    if not result.returned:
        return Summary(purpose=case.text("The bank made every payment."))
    run = case[steps.selection]
    return Summary(
        amount=_single(totals(each.amount for each in result.returned)),
        party=_payees(result.returned),
        purpose=case.label("returned"),
        reference=run.returned_from or run.number,
        facts=[(each.payee, each.reason) for each in result.returned],
        tables=[_payments(case, "returned", result.returned)],
    )


def so_far(case: Case) -> Summary:
    run = case.get(steps.batch) or case.pending(steps.batch, Batch)
    return replace(_head(case, run), reference=run.number) if run else Summary()


def selection_listed(case: Case, run: Selected) -> Summary:
    due = None if run.returned_from else run.pay_on
    return Summary(reference=run.number, due=due, keywords=[run.returned_from or run.number])


def batch_listed(case: Case, run: Batch) -> Summary:
    refunded = (item.document or item.vendor for item in run.refunded)
    documents = (item.document for payment in run.payments for item in payment.items)
    return replace(
        _head(case, run),
        keywords=[*(each.payee for each in run.payments), *filter(None, documents), *refunded],
    )


def confirmation_listed(case: Case, result: Confirmation) -> Summary:
    return Summary(due=date.max, keywords=[each.payee for each in result.returned])


def _head(case: Case, run: Batch) -> Summary:
    return Summary(
        amount=_single(run.totals),
        party=_payees(run.payments),
        purpose=outcome(case, run.payments, run.left_out, run.refunded),
    )


def _single(amounts: list[Money]) -> Money | None:
    return amounts[0] if len(amounts) == 1 else None


def _payees(payments: Sequence[Transfer]) -> str:
    names = list(dict.fromkeys(each.payee for each in payments))
    return ", ".join(names[:3]) + (f" +{len(names) - 3}" if len(names) > 3 else "")


def _payments(case: Case, title: str, payments: Sequence[Transfer]) -> Table:
    rows = [
        [
            Cell(each.payee, note=each.number),
            Cell(" ".join(filter(None, (each.bank_code, each.account))), note=each.holder),
            Cell(
                each.reference,
                note=[_less(case, item) for item in each.items if item.amount.amount < 0],
            ),
            each.amount,
        ]
        for each in payments
    ]
    columns = [*map(case.label, ("payee", "account", "reference", "amount"))]
    return Table(case.label(title), columns, rows)


def _less(case: Case, credit: Item) -> str:
    number = credit.document or credit.order_numbers
    return case.text("less {amount} of credit {number}", amount=-credit.amount, number=number)


def _items(case: Case, title: str, items: list[Item]) -> Table:
    rows = [
        [
            Cell(each.vendor, note=each.document or ""),
            each.order_numbers or None,
            each.due,
            each.amount,
        ]
        for each in items
    ]
    columns = [*map(case.label, ("vendor", "order_numbers", "due_on", "amount"))]
    return Table(case.label(title), columns, rows)
