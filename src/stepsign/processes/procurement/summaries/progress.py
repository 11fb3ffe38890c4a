"""How much of an order is invoiced, approved and paid, by step 15 and by any other case."""

from collections import Counter
from dataclasses import dataclass

from stepsign import Case, Database
from stepsign.values import Money

from ..books.papers import settlements
from ..books.payables import payables
from ..models.payments import Share
from ..orders.balance import Account
from ..payment.balance import Balance, exact, on_book


@dataclass(frozen=True)
class Progress:
    invoiced: Money  # also the goods that were settled with no invoice
    adjusted: Money  # of that: differences, less credits
    approved: Money
    paid: Money


def progress_of(db: Database, case: Case, account: Account) -> Progress:
    number = account.order.number
    balance = Balance(case, account, on_book(db, number))
    approved = exact(balance.paid, *(match.paid_otherwise for match in balance.matches))
    shares = db.entries(settlements, "order_number = :number", number=number)
    own = "kind = 'approved' AND pay_by = 'run' AND case_id IN :cases"
    for_runs = db.entries(payables, own, cases=[case.id, *(share.case_id for share in shares)])
    for_runs = [entry for entry in for_runs if number in entry.order_numbers.split()]
    times_paid: Counter[str | None] = Counter()
    for entry in db.entries(payables, "settles IN :ids", ids=[entry.id for entry in for_runs]):
        times_paid[entry.settles] += 1 if entry.kind == "paid" else -1
    waiting = [entry for entry in for_runs if times_paid[entry.id] <= 0]
    # An invoice's payable may be for other orders too, so only this order's share counts.
    parts = {each.case_id: Share.model_validate_json(each.share).payable for each in shares}
    unpaid = exact(*(e.amount if e.case_id == case.id else parts[e.case_id] for e in waiting))
    adjusted = balance.extras() - balance.credited
    amounts = balance.goods + adjusted, adjusted, approved, approved - unpaid
    return Progress(*map(balance.money, amounts))
