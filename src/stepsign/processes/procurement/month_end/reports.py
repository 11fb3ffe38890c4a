"""The reports, in the order in which they are listed."""

from functools import partial
from typing import Any

from stepsign import Report

from . import budgets, journal, orders, payments

# A warehouse sees what is to come, and none of these.
_Money = partial(Report, visible_to=["buyer", "finance", "manager"])
_SPEND = ["net", "tax", "total"]
_APPROVED = "Approved invoices and settled deliveries, less credits."

REPORTS: list[Report[Any]] = [
    Report(
        orders.open_orders,
        "Open orders",
        description="Ordered, and not yet accepted or closed.",
        totals=["net"],
    ),
    _Money(
        orders.received_not_invoiced,
        "Received and not invoiced",
        description="Accepted goods and services with no approved invoice.",
        totals=["net"],
    ),
    _Money(
        payments.payables_by_age,
        "Payables by age",
        description="Approved and unpaid, by the days since they fell due.",
        totals=[*payments.AGES, "amount"],
    ),
    _Money(payments.spend_by_vendor, "Spend by vendor", description=_APPROVED, totals=_SPEND),
    _Money(
        payments.spend_by_cost_centre, "Spend by cost centre", description=_APPROVED, totals=_SPEND
    ),
    _Money(payments.spend_by_month, "Spend by month", description=_APPROVED, totals=_SPEND),
    _Money(
        budgets.budgets,
        "Budgets",
        description="What is committed and left of each budget of that year, net.",
        totals=["budget", "committed", "left"],
    ),
    _Money(
        orders.order_book,
        "Order book",
        description="Each line of each order, from ordered to paid.",
        totals=["approved_net", "paid_net"],
    ),
    _Money(
        journal.journal,
        "Journal",
        description="Double entries for your accounting system, each with an id that stays.",
        totals=["debit", "credit"],
        formats={"hledger": journal.hledger},
    ),
]
