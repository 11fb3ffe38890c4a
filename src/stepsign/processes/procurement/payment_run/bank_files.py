"""A signed batch as an ISO 20022 credit transfer (pain.001.001.09), and as CSV."""

import csv
import io
import re
from datetime import datetime
from decimal import Decimal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from stepsign import Case, Document

from ..companies.numbers import is_iban
from ..documents.purchase_order import legible
from ..models.vendors import Bank
from . import steps
from .models import Batch, Transfer

NAMESPACE = "urn:iso:std:iso:20022:tech:xsd:pain.001.001.09"
COLUMNS = (
    *("payment", "pay_on", "payee", "holder", "bank_code", "account", "amount", "currency"),
    *("reference", "from_bank_code", "from_account"),
)
_BIC = re.compile("[A-Z0-9]{4}[A-Z]{2}[A-Z0-9]{2}([A-Z0-9]{3})?")
# The countries of the IBANs that a SEPA transfer reaches.
_SEPA = re.compile(
    "AD|AT|BE|BG|CH|CY|CZ|DE|DK|EE|ES|FI|FR|GB|GI|GR|HR|HU|IE|IS|IT|LI|LT|LU|LV|MC|MT|NL|NO|PL|PT"
    "|RO|SE|SI|SK|SM|VA"
)


def documents(case: Case) -> list[Document]:
    batch = case[steps.batch]
    if not (batch and (own := batch.paid_from)):
        return []
    signed = next(each.finished_at for each in case.timings if each.step == steps.batch.name)
    return [
        Document(f"{batch.number}.xml", "application/xml", lambda: pain(batch, own, signed)),
        Document(f"{batch.number}.csv", "text/csv", lambda: sheet(batch, own)),
    ]


def pain(batch: Batch, own: Bank, signed: datetime) -> bytes:
    root = Element("Document", xmlns=NAMESPACE)
    message = SubElement(root, "CstmrCdtTrfInitn")
    header = SubElement(message, "GrpHdr")
    _add(header, "MsgId", batch.number)
    _add(header, "CreDtTm", signed.isoformat(timespec="seconds"))
    _count(header, batch.payments)
    _add(header, "InitgPty/Nm", _line(own.holder, 70))
    # A bank takes one currency and one kind of transfer in each block.
    blocks: dict[tuple[str, bool], list[Transfer]] = {}
    for payment in batch.payments:
        currency = payment.amount.currency
        sepa = currency == "EUR" and _in_sepa(own.account) and _in_sepa(payment.account)
        blocks.setdefault((currency, sepa), []).append(payment)
    for number, ((_, sepa), payments) in enumerate(blocks.items(), 1):
        block, longest = SubElement(message, "PmtInf"), 70 if sepa else 140
        _add(block, "PmtInfId", f"{batch.number}-B{number}")
        _add(block, "PmtMtd", "TRF")
        _count(block, payments)
        if sepa:
            _add(block, "PmtTpInf/SvcLvl/Cd", "SEPA")
        _add(block, "ReqdExctnDt/Dt", batch.pay_on.isoformat())
        _add(block, "Dbtr/Nm", _line(own.holder, longest))
        _account(block, "DbtrAcct", own.account)
        if not _bank(block, "DbtrAgt", own.bank_code, sepa):
            _add(block, "DbtrAgt/FinInstnId/Othr/Id", "NOTPROVIDED")
        if sepa:
            _add(block, "ChrgBr", "SLEV")
        for payment in payments:
            transfer = SubElement(block, "CdtTrfTxInf")
            _add(transfer, "PmtId/EndToEndId", payment.number)
            amount = _add(transfer, "Amt/InstdAmt", f"{payment.amount.amount:f}")
            amount.set("Ccy", payment.amount.currency)
            _bank(transfer, "CdtrAgt", payment.bank_code, sepa)
            name = _line(payment.holder, longest) or _line(payment.payee, longest)
            _add(transfer, "Cdtr/Nm", name)
            _account(transfer, "CdtrAcct", payment.account)
            _add(transfer, "RmtInf/Ustrd", _line(payment.reference, 140) or payment.number)
    indent(root)
    content: bytes = tostring(root, encoding="UTF-8", xml_declaration=True)
    return content


def sheet(batch: Batch, own: Bank) -> bytes:
    """Accounts are bare, as a bank reads them. The mark at its start tells Excel it is UTF-8."""
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    writer.writerows(
        (
            *(each.number, batch.pay_on, _inert(each.payee), _inert(each.holder)),
            *(each.bank_code, each.account, f"{each.amount.amount:f}", each.amount.currency),
            *(_inert(each.reference), own.bank_code, own.account),
        )
        for each in batch.payments
    )
    return out.getvalue().encode("utf-8-sig")


def _add(parent: Element, path: str, text: str) -> Element:
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = text
    return parent


def _count(parent: Element, payments: list[Transfer]) -> None:
    """The control sum adds up all amounts, whatever their currencies."""
    _add(parent, "NbOfTxs", str(len(payments)))
    _add(parent, "CtrlSum", f"{sum((each.amount.amount for each in payments), Decimal()):f}")


def _account(parent: Element, tag: str, account: str) -> None:
    _add(parent, f"{tag}/Id/IBAN" if is_iban(account) else f"{tag}/Id/Othr/Id", account)


def _bank(parent: Element, tag: str, code: str | None, sepa: bool) -> bool:
    """Whether it could be named. SEPA takes no national code: the IBAN holds it."""
    if code and _BIC.fullmatch(code):
        _add(parent, f"{tag}/FinInstnId/BICFI", code)
    elif code and not sepa:
        _add(parent, f"{tag}/FinInstnId/ClrSysMmbId/MmbId", code)
    else:
        return False
    return True


def _in_sepa(account: str) -> bool:
    return is_iban(account) and bool(_SEPA.match(account))


def _line(text: str, longest: int) -> str:
    return " ".join(legible(text).split())[:longest]


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    line = _line(text, 200)
    return f"'{line}" if line.startswith(tuple("=+-@＝＋－＠")) else line
