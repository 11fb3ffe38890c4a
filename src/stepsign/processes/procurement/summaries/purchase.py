"""A purchase as it stands: what, from whom, and how much is ordered, received and paid."""

from fractions import Fraction

from stepsign import Case, Cell, Database, Summary, Table
from stepsign.values import Money

from .. import steps
from ..books.papers import unmatched
from ..models.forms import Contract, Requisition
from ..models.results import Orders
from ..orders import amendments
from ..orders.balance import Account, accounts_of
from ..pricing import Pricing, as_quantity, counted, total
from .lists import few
from .progress import Progress, progress_of


def so_far(db: Database, case: Case) -> Summary:
    standing = case.get(steps.order)
    held = [] if standing else [o.number for o in amendments.issued(case).values()]
    earlier = case.superseded(steps.requisition)[-1:] if held else []
    if not (asked := case.get(steps.requisition) or next(iter(earlier), None)):
        return Summary()
    assignment, decision = case.get(steps.assignment), case.get(steps.award)
    facts: list[tuple[str, object]] = [(case.label("department"), asked.department)]
    if assignment:
        facts.append((case.label("buyer"), assignment.buyer))
    accounts = list(accounts_of(case).values()) if held or standing else []
    if held:
        facts.insert(0, (case.text("Orders being amended"), held))
    awaited = not accounts or any(account.is_open for account in accounts)
    if accounts:
        progress, pricing = [progress_of(db, case, each) for each in accounts], accounts[0].pricing
        amounts = [_amounts(case, *each) for each in zip(accounts, progress, strict=True)]
        sums: dict[str, object] = {
            label: _added(pricing, [each[label] for each in amounts]) for label in amounts[0]
        }
        if (adjusted := _added(pricing, [each.adjusted for each in progress])).amount:
            note = case.text("with {amount} in differences and credits", amount=adjusted)
            sums[case.label("invoiced")] = Cell(sums[case.label("invoiced")], note=note)
        facts = [*sums.items(), *_unmatched(db, case, accounts), *facts]
        tables = [_orders(case, accounts, amounts), _lines(case, accounts)]
    else:
        tables = [_requested(case, asked)]
    return Summary(
        amount=decision.total if decision else None,
        party=few(each.vendor for each in decision.awards) if decision else "",
        purpose=asked.title,
        reference=assignment.number if assignment else "",
        due=asked.need_by if awaited and not case.given_up else None,
        facts=facts,
        tables=tables,
    )


def amended(case: Case, issued: Orders) -> Summary:
    """Only where a revision's own total is not what its order comes to."""
    if not any(order.whole for order in issued.orders):
        return Summary()
    rows = [
        [Cell(order.vendor, note=order.number), order.total, order.whole or order.total]
        for order in issued.orders
    ]
    columns = [case.label("vendor"), case.text("As revised"), case.label("whole")]
    return Summary(
        amount=case[steps.award].total,
        party=few(order.vendor for order in issued.orders),
        tables=[Table(case.label("orders"), columns, rows)],
    )


def contract(case: Case, drafted: Contract) -> Summary:
    orders, title = case[steps.order].orders, case.label("terms")
    terms = drafted.terms or case.text("No contract")
    return Summary(
        amount=case[steps.award].total,
        party=few(order.vendor for order in orders),
        purpose=case[steps.requisition].title,
        reference=few(order.number for order in orders),
        facts=[(o.number, Cell(o.whole or o.total, note=o.vendor)) for o in orders],
        tables=[Table(title, [title], [[terms]])],
    )


def _unmatched(db: Database, case: Case, accounts: list[Account]) -> list[tuple[str, object]]:
    numbers = unmatched(db, [account.order.number for account in accounts])
    return [(case.text("Invoices that wait to be matched"), numbers)] if numbers else []


def _amounts(case: Case, account: Account, progress: Progress) -> dict[str, Money]:
    return {
        case.text("Ordered"): account.ordered_value,
        case.text("Received and accepted"): account.value,
        case.label("invoiced"): progress.invoiced,
        case.text("Approved for payment"): progress.approved,
        case.text("Paid"): progress.paid,
    }


def _added(pricing: Pricing, amounts: list[Money]) -> Money:
    """In the orders' currency if they share one, else at the award's rates."""
    if len({each.currency for each in amounts}) == 1:
        return total(amounts, amounts[0].currency)
    exact = sum((pricing.exchange(each, pricing.currency) for each in amounts), Fraction(0))
    return Money.rounded(exact, pricing.currency)


def _orders(case: Case, accounts: list[Account], amounts: list[dict[str, Money]]) -> Table:
    ordered, *others = amounts[0]
    columns = [*others, ordered]
    rows = [
        [Cell(account.order.vendor, note=account.order.number), *(own[name] for name in columns)]
        for account, own in zip(accounts, amounts, strict=True)
    ]
    return Table(case.label("orders"), [case.label("vendor"), *columns], rows)


def _lines(case: Case, accounts: list[Account]) -> Table:
    lines = accounts[0].pricing.lines
    rows: list[list[object]] = []
    for account in accounts:
        vendor, received = account.order.vendor, account.on_hand
        for outcome in (outcome for each in account.deliveries for outcome in each.lines):
            received[outcome.line] += counted(lines[outcome.line], outcome.rejected)
        rows += [[vendor]] if len(accounts) > 1 else []
        for number, terms in account.terms.items():
            counts = received[number], account.accepted[number]
            so_far = (as_quantity(lines[number], count) if count else None for count in counts)
            rows.append([Cell(terms.item, note=terms.spec), terms.price, *so_far, terms.quantity])
    columns = [*map(case.label, ("item", "price", "received", "accepted")), case.text("Ordered")]
    return Table(case.label("lines"), columns, rows)


def _requested(case: Case, asked: Requisition) -> Table:
    rows = [[Cell(line.item, note=line.spec), line.quantity] for line in asked.lines]
    return Table(case.label("lines"), [case.label("item"), case.label("quantity")], rows)
