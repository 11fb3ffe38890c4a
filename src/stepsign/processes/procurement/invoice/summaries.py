"""What the pages say first of a document, and of its match."""

from dataclasses import replace
from datetime import date

from stepsign import Case, Cell, Summary, Table
from stepsign.values import Money

from ..models.payments import Billed
from ..payment.balance import exact
from ..summaries.lists import few
from . import steps
from .models import Document, Matched


def listed_document(case: Case, paper: Document) -> Summary:
    return Summary(
        amount=paper.total,
        party=paper.vendor or "",
        purpose=few(paper.order_numbers) or paper.cost_centre or "",
        reference=paper.number,
        keywords=[paper.number, *paper.order_numbers],
    )


def listed_match(case: Case, result: Matched) -> Summary:
    return Summary(
        amount=result.payable,
        purpose=few(result.order_numbers) or result.cost_centre or "",
        due=result.due if case.pending(steps.match, Matched) else date.max,
        keywords=result.order_numbers,
    )


def so_far(case: Case) -> Summary:
    if result := case.get(steps.match):
        return replace(matched(case, result), due=None)
    if not (paper := case.get(steps.document)):
        return Summary()
    return replace(listed_document(case, paper), facts=[(case.label("date"), paper.date)])


def matched(case: Case, result: Matched) -> Summary:
    paper, shares = case[steps.document], result.settled

    def added(name: str) -> Money | None:
        amount = exact(*(getattr(share, name) for share in shares))
        return Money.rounded(amount, paper.total.currency) if amount else None

    total = Cell(paper.total)
    if not paper.file:
        total = Cell(paper.total, source=case.text("no file attached"), tone="care")
    facts = {
        "total": total,
        "date": paper.date,
        "cost_centre": result.cost_centre,
        "excess": result.excess,
        **{name: added(name) for name in ("deposit_change", "paid_otherwise", "credit_left")},
        "credit_used": (used := added("credit_used"))
        and Cell(used, note=[number for share in shares for number in share.credit_from]),
        "withheld_tax": result.withheld_tax,
        "payable": Cell(result.payable, strong=True),
        "due_on": result.due if result.payable.amount > 0 else None,
        "payment_reference": result.reference if result.payable.amount > 0 else None,
        "file": paper.file,
    }
    tables = [_compared(case, result), _orders(case, result)]
    tables += [_goods(case, result, kind) for kind in ("invoiced", "returned")]
    return Summary(
        amount=result.payable,
        party=result.instruction.payee if result.instruction else result.vendor,
        purpose=_purpose(case, paper, result),
        reference=paper.number,
        facts=[(case.label(name), value) for name, value in facts.items() if value],
        notes=_in_order(case, result),
        tables=[table for table in tables if table.rows],
    )


def _purpose(case: Case, paper: Document, result: Matched) -> str:
    if paper.credit_note:
        return case.text("Credit note")
    if result.cost_centre:
        return case.text("Invoice with no order")
    if any(exact(share.deposit_change) > 0 for share in result.settled):
        return case.text("Deposit on {orders}", orders=result.order_numbers)
    return case.text("Invoice for {orders}", orders=result.order_numbers)


def _in_order(case: Case, result: Matched) -> list[str]:
    matches = [match for share in result.settled for match in share.matches]
    if result.excess or any(m.difference.amount or not m.delivery_notes for m in matches):
        return []
    text = case.text(
        "The total of invoice {number} matches the accepted goods at the order's prices.",
        number=result.number,
    )
    return [text] if matches else []


def _compared(case: Case, result: Matched) -> Table:
    names = ("accepted", "price", "billed_quantity", "billed_price", "difference")
    rows = [
        [Cell(row.item, note=row.order_number), *(getattr(row, name) for name in names)]
        for row in result.compared
    ]
    return Table(case.label("compared"), [*map(case.label, ("item", *names))], rows)


def _orders(case: Case, result: Matched) -> Table:
    rows = [
        [
            Cell(share.order_number, note=[n for m in share.matches for n in m.delivery_notes]),
            share.order_total,
            next((match.goods_value for match in share.matches if match.delivery_notes), None),
            share.payable,
        ]
        for share in result.settled
        if share.order_number
    ]
    columns = ("order_number", "order_total", "goods_value", "payable")
    return Table(case.label("orders"), [*map(case.label, columns)], rows)


def _goods(case: Case, result: Matched, kind: str) -> Table:
    lines: list[tuple[str, Billed]] = [
        (share.order_number, line) for share in result.settled for line in getattr(share, kind)
    ]
    rows = [[Cell(line.item, note=order), line.quantity, line.net] for order, line in lines]
    return Table(case.label(kind), [*map(case.label, ("item", "quantity", "net"))], rows)
