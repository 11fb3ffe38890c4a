"""What other payments have booked: invoice numbers, and goods that were paid with no invoice."""

import json
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from pydantic import BaseModel

from stepsign import Case, Database, Query

from ..models.invoices import PaymentGate, ReportGate
from ..vendors.lookup import spelling

_SELF_BILLED = """
    SELECT vendor, order_number, self_billed AS amount, self_billed_currency AS currency
    FROM procurement_s15_payment
    WHERE self_billed IS NOT NULL AND NOT superseded AND case_id <> :case_id
    ORDER BY entered_at DESC LIMIT 1000
"""
# An answer holds its keys from the proposal on, so these include those that await a signature.
# Zeros are ignored, to find a number however it is padded.
_CLAIMS = """
    SELECT key, case_id, step, round FROM claims
    WHERE process = 'procurement'
        AND (replace(key, '0', '') LIKE :first OR replace(key, '0', '') LIKE :again)
"""
_PAPERS = """
    SELECT 'invoice' AS kind, 's15_payment' AS step, round, invoice_number AS number,
        invoice_date AS issued, invoice_total AS amount
    FROM procurement_s15_payment WHERE case_id = :case_id AND invoice_number IS NOT NULL
    UNION ALL SELECT 'invoice', 's15_payment', round, number, date, total
    FROM procurement_s15_payment_late_invoices WHERE case_id = :case_id
    UNION ALL SELECT 'credit', 's15_payment', round, number, date, total
    FROM procurement_s15_payment_credit_notes WHERE case_id = :case_id
    UNION ALL SELECT 'invoice', 's16_report', round, number, date, total
    FROM procurement_s16_report_late_invoices WHERE case_id = :case_id
"""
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


class Booked(BaseModel):
    kind: str
    step: str
    round: int
    number: str
    issued: date
    amount: Decimal


class _Claim(BaseModel):
    key: str
    case_id: str
    step: str
    round: int


@dataclass
class Use:
    """One answer's use of a number."""

    number: str  # its spelling
    vendor_keys: set[str]
    paper: Booked | None  # None while it waits for a signature


@dataclass
class History:
    self_billed: list[SelfBilled] = field(default_factory=list)
    # By kind and number as written: the uses of that number, with any leading zeros.
    uses: dict[tuple[str, str], list[Use]] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # invoices and files of earlier answers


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
    papers = [("invoice", paper) for paper in gate.late_invoices]
    if isinstance(gate, PaymentGate):
        papers += [("invoice", gate.invoice)] if gate.invoice else []
        papers += [("credit", paper) for paper in gate.credit_notes]
    numbers = {(kind, paper.number) for kind, paper in papers}
    return History(
        db.select(SelfBilled, _SELF_BILLED, case_id=case.id),
        {(kind, number): _uses(db, case, kind, number) for kind, number in numbers},
        _left_out(db, case, {spelling(number) for kind, number in numbers if kind == "invoice"}),
    )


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


def _uses(db: Database, case: Case, kind: str, number: str) -> list[Use]:
    pattern = claim_key(kind, "%", spelling(number).replace("0", ""), 0)
    holders: dict[tuple[str, str, int, str], set[str]] = defaultdict(set)
    for claim in db.select(_Claim, _CLAIMS, first=pattern, again=f"{pattern}:%"):
        _, vendor_key, held, *_ = claim.key.split(":")
        if held == spelling(number) or same_but_for_zeros(number, held):
            holders[claim.case_id, claim.step, claim.round, held].add(vendor_key)
    uses = []
    for (case_id, step, round, held), vendor_keys in holders.items():
        papers = db.select(Booked, _PAPERS, case_id=case_id)
        booked = {(p.kind, p.step, p.round, spelling(p.number)): p for p in papers}
        paper = booked.get((kind, step, round, held))
        if paper or case_id != case.id:  # else it is the very proposal that is being judged
            uses.append(Use(held, vendor_keys, paper))
    return uses
