"""What other payments have booked: invoice numbers, and goods that were paid with no invoice."""

import json
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

from pydantic import BaseModel

from stepsign import Case, Database, Query

from .. import steps
from ..books.papers import Paper, papers, stem, unmatched
from ..models.invoices import PaymentGate, ReportGate
from ..orders.balance import accounts_by_number
from ..vendors.lookup import spelling
from .balance import OnBook, on_book

_SELF_BILLED = """
    SELECT vendor, order_number, self_billed AS amount, self_billed_currency AS currency
    FROM procurement_s15_payment
    WHERE self_billed IS NOT NULL AND NOT superseded AND case_id <> :case_id
    ORDER BY entered_at DESC LIMIT 1000
"""
_CLAIMS = "SELECT key FROM claims WHERE case_id = :case_id"
# What was proposed since the case's last payment, and then sent back or replaced.
_PROPOSED = """
    SELECT payload FROM ledger
    WHERE case_id = :case_id AND step = 's15_payment' AND kind = 'proposed' AND seq > (
        SELECT coalesce(max(seq), 0) FROM ledger
        WHERE case_id = :case_id AND step = 's15_payment' AND kind = 'finished'
    )
"""


class _Event(BaseModel):
    payload: str


class SelfBilled(BaseModel):
    vendor: str
    order_number: str
    amount: Decimal
    currency: str


class _Claim(BaseModel):
    key: str


@dataclass
class Use:
    """One answer's use of a number."""

    vendor_keys: set[str]
    paper: Paper


# By kind and number as written: the uses of that number, with any leading zeros.
Uses = dict[tuple[str, str], list[Use]]


@dataclass
class History:
    self_billed: list[SelfBilled]
    uses: Uses
    left_out: list[str]  # invoices and files of earlier answers
    books: dict[str, OnBook]  # by vendor
    waiting: list[str]  # the numbers of separate invoices that name these orders


def same_but_for_zeros(number: str, other: str) -> bool:
    """As INV-2026-0077 and INV-2026-77 are. Of `other`, the spelling is enough."""
    parts = re.findall(r"\d+|\D+", unicodedata.normalize("NFKC", number))
    padded = (
        "0*+" + part.lstrip("0") if part.isdecimal() else re.escape(spelling(part))
        for part in parts
    )
    return bool(re.fullmatch("".join(padded), spelling(other)))


def claim_key(kind: str, vendor_key: str, number: str, earlier_uses: int) -> str:
    """Databases hold these keys, so their form must stay."""
    key = f"{kind}:{vendor_key}:{number}"
    return f"{key}:{earlier_uses}" if earlier_uses else key


@Query
def history(db: Database, case: Case, gate: PaymentGate | ReportGate) -> History:
    given = [("invoice", paper) for paper in gate.late_invoices]
    orders = case[steps.order].orders
    if isinstance(gate, PaymentGate):
        given += [("invoice", gate.invoice)] if gate.invoice else []
        given += [("credit", paper) for paper in gate.credit_notes]
        orders = [order for order in orders if order.vendor == case[steps.receipt].vendor]
    numbers = sorted({(kind, paper.number) for kind, paper in given})
    return History(
        db.select(SelfBilled, _SELF_BILLED, case_id=case.id),
        {(kind, number): uses_of(db, kind, number) for kind, number in numbers},
        _left_out(db, case, {spelling(number) for kind, number in numbers if kind == "invoice"}),
        {order.vendor: on_book(db, order.number) for order in orders},
        unmatched(db, [order.number for order in orders]),
    )


def invoiced_delivery(db: Database, case: Case) -> str | None:
    """Booked again as less, or at a lower price, it would stay paid in full."""
    for number, account in accounts_by_number(case).items():
        booked = {delivery.delivery_note for delivery in account.deliveries}
        matches = (match for share in on_book(db, number).shares for match in share.matches)
        if gone := [note for m in matches for note in m.delivery_notes if note not in booked]:
            return case.text(
                "Delivery {note} is invoiced, so it stands. To amend the order, finish that "
                "delivery's step 15 first. For goods that went back, enter a credit note.",
                note=gone[0],
            )
    return None


def _left_out(db: Database, case: Case, invoices: set[str]) -> list[str]:
    """Of each earlier answer to this round: its invoice's number, or else its files' names."""
    hashes, names = {file.sha256 for file in case.files}, []
    for event in db.select(_Event, _PROPOSED, case_id=case.id):
        submission = json.loads(event.payload)["data"]["submission"]
        invoice = submission["result"].get("invoice")
        if invoice and spelling(invoice["number"]) not in invoices:
            names.append(invoice["number"])
        else:
            names += [file["name"] for file in submission["files"] if file["sha256"] not in hashes]
    return list(dict.fromkeys(names))


def uses_of(db: Database, kind: str, number: str) -> list[Use]:
    """Those that are booked. One that waits for a signature holds its claim, which is enough."""
    uses = []
    for paper in db.entries(papers, "stem = :stem AND kind = :kind", stem=stem(number), kind=kind):
        held = spelling(paper.number)
        if held == spelling(number) or same_but_for_zeros(number, held):
            claims = (c.key.split(":") for c in db.select(_Claim, _CLAIMS, case_id=paper.case_id))
            uses.append(Use({key[1] for key in claims if key[:3:2] == [kind, held]}, paper))
    return uses
