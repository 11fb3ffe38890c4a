"""Approved claims as CSV."""

import csv
import datetime
import io
import sys
from decimal import Decimal

from pydantic import BaseModel, TypeAdapter, ValidationError

from stepsign import Database, Problem, Refused
from stepsign.values import Conventions, Day, Money

_APPROVED = """
    SELECT e.request_id, e.claimant, e.date, e.amount, e.amount_currency AS currency, e.purpose,
        e.category, e.receipt, COALESCE(s.signer, 'policy') AS approved_by, e.case_id
    FROM expense_claim e
    LEFT JOIN signatures s ON s.case_id = e.case_id AND s.round = e.round AND NOT s.void
    WHERE NOT e.superseded AND e.date BETWEEN :since AND :until
    ORDER BY e.date, e.entered_at, e.request_id
"""


class Row(BaseModel):
    request_id: str
    claimant: str
    date: datetime.date
    amount: Decimal
    currency: str
    purpose: str
    category: str | None
    receipt: str | None
    approved_by: str
    case_id: str


def export(db: Database, conventions: Conventions, since: str = "", until: str = "") -> None:
    """Print approved claims as CSV for payroll: all, or those dated from --since to --until."""
    first = _day("--since", since, conventions) if since else datetime.date.min
    last = _day("--until", until, conventions) if until else datetime.date.max
    if first > last:
        raise Refused(Problem("--until", "invalid", "Give a day that is not before --since."))
    sheet = io.StringIO()
    writer = csv.writer(sheet)
    writer.writerow(Row.model_fields)
    for row in db.select(Row, _APPROVED, since=first, until=last):
        row.amount = Money(row.amount, row.currency).amount
        writer.writerow(_inert(value) for _, value in row)
    sys.stdout.buffer.write(sheet.getvalue().encode())


def _day(option: str, text: str, conventions: Conventions) -> datetime.date:
    try:
        return TypeAdapter[datetime.date](Day).validate_python(text, context=conventions)
    except ValidationError as error:
        raise Refused(Problem(option, "invalid", error.errors()[0]["msg"])) from None


def _inert(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{value}" if risky else value
