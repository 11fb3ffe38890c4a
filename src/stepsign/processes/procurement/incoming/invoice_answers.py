"""From attached files to the fields of step 15."""

from collections.abc import Mapping
from typing import Any

from stepsign import File, LiveCase
from stepsign.values import Money, ValueProblem

from ..forms import Line
from ..names import spelling
from ..results import Order
from . import invoices
from .attachments import Fields, read_file, warn_of
from .errors import unreadable
from .invoice_lines import invoice_lines
from .stated import Stated


async def payment(case: LiveCase, given: Fields, order: Order, lines: Mapping[int, Line]) -> Fields:
    found: dict[str, list[Fields]] = {"invoice": [], "credit_note": []}
    for file in case.files:
        if file.name.lower().endswith(".xml") or file.media_type.endswith("/xml"):
            stated = await read_file(
                case, file, lambda body: invoices.read_invoice(body, case.text)
            )
            kind, fields = _entry(case, file, stated, order, lines)
            found[kind].append(fields)
    if len(found["invoice"]) > 1:
        raise unreadable(case.text("Attach one invoice at a time."), "ambiguous")
    for invoice in found["invoice"]:
        entered = given.get("invoice")
        names_file = any(entered == file.name for file in case.files)
        if entered and not names_file and not _same(case, entered, invoice):
            raise unreadable(
                case.text(
                    "The attached invoice is {number} over {total}, and the typed one is not. "
                    "Leave the typed one out.",
                    number=invoice["number"],
                    total=invoice["total"],
                ),
                "invoice_mismatch",
                "invoice",
            )
        given["invoice"] = invoice
    notes, typed = found["credit_note"], given.get("credit_notes") or []
    if notes and isinstance(typed, list):
        others = [entry for entry in typed if not any(_same(case, entry, n) for n in notes)]
        given["credit_notes"] = others + notes
    return given


def _entry(
    case: LiveCase, file: File, stated: Stated, order: Order, lines: Mapping[int, Line]
) -> tuple[str, Fields]:
    kind, total, notes = stated.kind, stated.total, list(stated.warnings)
    if total.amount < 0:
        if kind == "credit_note" or (stated.prepaid and stated.prepaid.amount):
            negative = case.text("Its amount payable is negative. Ask for a new one.")
            raise unreadable(f"{file.name}: {negative}")
        kind, total = "credit_note", -total  # EN 16931 allows either form
    if stated.order_reference and spelling(stated.order_reference) != spelling(order.number):
        other = case.text(
            "It names the order {stated}, not {number}.",
            stated=stated.order_reference,
            number=order.number,
        )
        case.warn(f"{file.name}: {other}", acknowledge=stated.number)
    unusual = {
        "325": case.text("It is a pro forma invoice."),
        "384": case.text("It is a corrected invoice."),
        "386": case.text("It is a prepayment invoice."),
        "389": case.text("It is a self-billed invoice."),
    }
    if stated.type_code in unusual:
        notes.append(unusual[stated.type_code])
    fields = stated.model_dump(mode="json", include={"number", "date", "vendor"})
    if kind == "invoice":
        fields["lines"] = invoice_lines(stated, order, lines, case.text, notes)
    warn_of(case, file, notes)
    return kind, fields | {"total": str(total)}


def _same(case: LiveCase, typed: Any, read: Fields) -> bool:
    try:
        total = str(Money.parse(typed["total"], case.conventions))
        return total == read["total"] and spelling(str(typed["number"])) == spelling(read["number"])
    except (KeyError, TypeError, ValueProblem):
        return False
