"""The bids of one case, and the department's figures across all cases."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from itertools import groupby
from statistics import median

from pydantic import BaseModel

from stepsign import Case, Chart, Database
from stepsign.values import Money

from . import steps
from .vendors.lookup import company

# The sums are made here and not in SQL: SQLite would add decimal text up as floats.
_PAID = """
    SELECT vendor, entered_at AS at, payable AS amount, payable_currency AS currency
    FROM procurement_s15_payment WHERE NOT superseded
    UNION ALL SELECT vendor, entered_at, paid_otherwise, paid_otherwise_currency
    FROM procurement_s15_payment WHERE NOT superseded AND paid_otherwise IS NOT NULL
    ORDER BY 2
"""
_SAVED = """
    SELECT entered_at AS at, saved AS amount, saved_currency AS currency
    FROM procurement_s16_report WHERE NOT superseded ORDER BY entered_at
"""
_CYCLES = """
    SELECT c.opened_at AS opened, MIN(o.entered_at) AS ordered, r.entered_at AS completed
    FROM cases c JOIN procurement_s10_order o ON o.case_id = c.id
    LEFT JOIN procurement_s16_report r ON r.case_id = c.id AND NOT r.superseded
    GROUP BY c.id, c.opened_at, r.entered_at
"""


class _Sum(BaseModel):
    vendor: str = ""
    at: datetime
    amount: Decimal
    currency: str

    def month(self, timezone: tzinfo | None) -> str:
        # SQLite gives the time in UTC, with no zone.
        return f"{self.at.replace(tzinfo=self.at.tzinfo or UTC).astimezone(timezone):%Y-%m}"


class _Cycle(BaseModel):
    opened: datetime
    ordered: datetime
    completed: datetime | None


def bids(case: Case) -> list[Chart]:
    asked, analysis = case[steps.requisition], case[steps.analysis]
    return [
        Chart(
            case.text("Line {line}: {item}", line=number, item=asked.lines[number - 1].item),
            [(bid.vendor, bid.cost) for bid in ranked],
        )
        for number, ranked in groupby(analysis.ranking, lambda bid: bid.line)
    ]


def spending(db: Database, text: Callable[..., str], timezone: tzinfo | None) -> list[Chart]:
    paid, saved = db.select(_Sum, _PAID), db.select(_Sum, _SAVED)
    names = {company(row.vendor): row.vendor for row in paid}
    charts = []
    for currency in sorted({row.currency for row in paid + saved}):
        by_vendor = _totals(paid, currency, lambda row: names[company(row.vendor)])
        by_vendor.sort(key=lambda bar: bar[1], reverse=True)
        by_month, savings = (
            _totals(rows, currency, lambda row: row.month(timezone)) for rows in (paid, saved)
        )
        charts += [
            Chart(text("Spend by vendor, with tax ({currency})", currency=currency), by_vendor),
            Chart(text("Spend by month, with tax ({currency})", currency=currency), by_month),
            Chart(text("Savings by month ({currency})", currency=currency), savings),
        ]
    charts.append(_cycle_time(db.select(_Cycle, _CYCLES), text))
    return [chart for chart in charts if chart.bars]


def _totals(
    rows: Iterable[_Sum], currency: str, label: Callable[[_Sum], str]
) -> list[tuple[str, Money]]:
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for row in rows:
        if row.currency == currency:
            sums[label(row)] += row.amount
    return [(name, Money(amount, currency)) for name, amount in sums.items()]


def _cycle_time(cycles: list[_Cycle], text: Callable[..., str]) -> Chart:
    ended = [(c.opened, c.ordered, c.completed) for c in cycles if c.completed]
    spans = {
        text("Requisition to order"): [cycle.ordered - cycle.opened for cycle in cycles],
        text("Order to completion"): [end - ordered for _, ordered, end in ended],
        text("Requisition to completion"): [end - opened for opened, _, end in ended],
    }
    return Chart(
        text("Cycle time (median days)"),
        [
            (label, round(median(span / timedelta(days=1) for span in found), 1))
            for label, found in spans.items()
            if found
        ],
    )
