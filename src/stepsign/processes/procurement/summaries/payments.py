"""Step 15 for its signer: what is paid to whom, against which goods and which invoices."""

from collections.abc import Iterator

from stepsign import Case, Cell, Summary, Table

from .. import steps
from ..models.invoices import Invoice
from ..models.payments import Payment
from ..orders.balance import Account, accounts_of

# Each is shown if the payment has it.
_BEFORE = ("paid_before", "credited", "paid_otherwise", "withheld")
_AFTER = ("self_billed", "credit_left")


def payment(case: Case, paid: Payment) -> Summary:
    account, instruction = accounts_of(case)[paid.vendor], paid.instruction

    def amounts(names: tuple[str, ...]) -> list[tuple[str, object]]:
        found = ((name, getattr(paid, name)) for name in names)
        return [(case.label(name), money) for name, money in found if money and money.amount]

    used = Cell(paid.credit_used, note=paid.credit_from)
    facts: list[tuple[str, object]] = [
        (case.text("Ordered"), account.ordered_value),
        (case.label("accepted_value"), paid.accepted_value),
        *amounts(_BEFORE),
        *([(case.label("credit_used"), used)] if paid.credit_used else []),
        (case.label("payable"), Cell(paid.payable, strong=True)),
        *amounts(_AFTER),
    ]
    if paid.due and paid.payable.amount > 0:
        facts.append((case.label("due"), paid.due))
    if instruction and instruction.payee != paid.vendor:
        facts.append((case.label("vendor"), paid.vendor))
    if paid.invoice and paid.invoice.account:
        facts.append((case.label("account"), paid.invoice.account))
    if instruction:
        facts.append((case.label("payment_reference"), instruction.reference))
    if photo := case[steps.receipt].photo:
        facts.append((case.label("photo"), photo))
    facts += [(case.label("file"), file) for file in case.files]
    return Summary(
        amount=paid.payable,
        party=instruction.payee if instruction else paid.vendor,
        purpose=case[steps.requisition].title,
        reference=paid.order_number,
        facts=facts,
        notes=list(_in_order(case, paid)),
        tables=[table for table in (_papers(case, paid), _goods(case, account)) if table.rows],
    )


def _in_order(case: Case, paid: Payment) -> Iterator[str]:
    for match in paid.matches:
        exact = not (match.difference.amount or match.corrected.amount)
        if exact and match.delivery_notes and not paid.withheld:
            yield case.text(
                "The total of invoice {number} matches the accepted goods at the order's prices.",
                number=match.number,
            )


def _papers(case: Case, paid: Payment) -> Table:
    matches = {match.number: match for match in paid.matches}

    def row(paper: Invoice, credit: bool) -> list[object]:
        match = None if credit else matches.get(paper.number)
        return [
            Cell(paper.number, note=case.text("Credit note") if credit else ""),
            paper.date,
            match.goods_value if match else None,
            match.difference if match and match.difference.amount else None,
            _total(case, paper),
        ]

    rows = [row(paper, False) for paper in (paid.invoice, *paid.late_invoices) if paper]
    rows += [row(paper, True) for paper in paid.credit_notes]
    columns = [*map(case.label, ("number", "date", "goods_value", "difference", "amount"))]
    return Table(case.text("Invoices"), columns, rows)


def _total(case: Case, paper: Invoice) -> Cell:
    """The step itself warns of each figure that the files do not bear out."""
    if not case.files:
        return Cell(paper.total, source=case.text("no file attached"), tone="care")
    return Cell(paper.total)


def _goods(case: Case, account: Account) -> Table:
    delivery, rows = account.deliveries[-1], []
    for outcome in delivery.lines:
        terms = account.terms[outcome.line]
        weighed = [case.label("weighed"), outcome.weighed] if outcome.weighed else ""
        rows.append(
            [
                Cell(terms.item, note=terms.spec),
                terms.price,
                terms.quantity,
                Cell(outcome.received, note=weighed),
                outcome.rejected if outcome.rejected.amount else None,
                outcome.accepted,
            ]
        )
    item, price, *counts = map(case.label, ("item", "price", "received", "rejected", "accepted"))
    title = case.text("Delivery {note}", note=delivery.delivery_note)
    return Table(title, [item, price, case.text("Ordered"), *counts], rows)
