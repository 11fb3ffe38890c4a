"""What the pages say first of a quotation."""

from dataclasses import replace

from stepsign import Case, Cell, Summary

from .forms import Quotation


def listed(case: Case, quoted: Quotation) -> Summary:
    return Summary(amount=quoted.total, purpose=quoted.product, reference=quoted.number)


def quotation(case: Case, quoted: Quotation) -> Summary:
    facts: dict[str, object] = {
        "quantity": quoted.quantity,
        "price": quoted.price,
        "discount": quoted.discount if quoted.discount.amount else None,
        "total": Cell(quoted.total, strong=True),
        "stock": quoted.stock,
        # Written again, since a result holds it in the server's language.
        "note": quoted.note and case.text("{note}", note=quoted.note),
    }
    shown = [(case.label(name), value) for name, value in facts.items() if value is not None]
    return replace(listed(case, quoted), facts=shown)
