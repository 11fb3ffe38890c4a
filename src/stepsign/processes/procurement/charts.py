"""The bids of one case, and the department's figures across all cases."""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from itertools import groupby
from statistics import median

from pydantic import BaseModel

from stepsign import Case, Chart, Database
from stepsign.values import Money

from . import steps
from .month_end.payments import spend_by_month, spend_by_vendor
from .pricing import pricing_of, unpacked

# The sums are made here and not in SQL: SQLite would add decimal text up as floats.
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


class _Saved(BaseModel):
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
    """As they stand: once a price is negotiated, its bar follows."""
    quotes, negotiation, pricing = case[steps.quotes], case.get(steps.negotiation), pricing_of(case)
    offers = {(o.vendor, o.line): o.price for o in negotiation.offers} if negotiation else {}
    offered = {
        key: unpacked(quote, offers[key])
        for quote in quotes.quotes
        if (key := (quote.vendor, quote.line)) in offers
    }
    charts = []
    for number, ranked in groupby(case[steps.analysis].ranking, lambda bid: bid.line):
        bars, negotiated = [], False
        for bid in ranked:
            quote = offered.get((bid.vendor, number))
            bars.append((bid.vendor, pricing.cost(quote, bid.quantity) if quote else bid.cost))
            negotiated |= quote is not None
        title = case.text("Line {line}: {item}", line=number, item=pricing.lines[number].item)
        if negotiated:
            title = case.text("{bids}, after negotiation", bids=title)
        charts.append(Chart(title, sorted(bars, key=lambda bar: bar[1].amount)))
    return charts


def spending(db: Database, text: Callable[..., str], timezone: tzinfo | None) -> list[Chart]:
    vendors, months = spend_by_vendor(db, date.max, None), spend_by_month(db, date.max, None)
    saved: dict[str, dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for row in db.select(_Saved, _SAVED):
        saved[row.currency][row.month(timezone)] += row.amount
    charts = []
    for currency in sorted({*saved, *(row.total.currency for row in months)}):
        by_vendor = [(row.vendor, row.total) for row in vendors if row.total.currency == currency]
        by_vendor.sort(key=lambda bar: bar[1], reverse=True)
        by_month = [(row.month, row.total) for row in months if row.total.currency == currency]
        savings = [(month, Money(amount, currency)) for month, amount in saved[currency].items()]
        charts += [
            Chart(text("Spend by vendor, with tax ({currency})", currency=currency), by_vendor),
            Chart(text("Spend by month, with tax ({currency})", currency=currency), by_month),
            Chart(text("Savings by month ({currency})", currency=currency), savings),
        ]
    charts.append(_cycle_time(db.select(_Cycle, _CYCLES), text))
    return [chart for chart in charts if chart.bars]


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
