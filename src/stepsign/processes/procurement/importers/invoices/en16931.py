"""An EN 16931 invoice or credit note, in UBL or CII, with its figures as stated."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from xml.etree.ElementTree import Element

from stepsign.values import Money

from ...models.invoices import Kind, PaidBy
from ..errors import text
from .einvoice import EInvoice, EInvoiceLine, line_warnings
from .en16931_terms import Terms

_UBL = "{urn:oasis:names:specification:ubl:schema:xsd:"
_CII = "{urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100}CrossIndustryInvoice"
_ROOTS = {_UBL + "Invoice-2}Invoice", _UBL + "CreditNote-2}CreditNote", _CII}

# Document types, from UNTDID 1001.
_CREDIT_CODES = {
    *("81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "502", "503", "532")
}
_FACTORED_CODES = {"393", "472", "473", "501"}
_KINDS: dict[Kind, set[str]] = {
    "pro_forma": {"325"},
    "corrected": {"384", "471", "472", "473"},
    "prepayment": {"386", "500"},
    "self_billed": {"389", "501", "527"},
}
# Payment means, from UNTDID 4461. Of several that an invoice offers, the first here counts.
_MEANS: dict[PaidBy, set[str]] = {
    "direct_debit": {"3", "7", "14", "18", "27", "29", "36", "40", "43", "49", "59"},
    "transfer": {"2", "6", "13", "30", "31", "42", "45", "50", "56", "58", "93", "94", "95"},
    "card": {"48", "54", "55"},
    "cash": {"10"},
    "offset": {"97"},
}
_NO_MEANS = {"1", "ZZZ"}


def read_xml(root: Element) -> EInvoice | None:
    if root.tag not in _ROOTS:
        return None
    head = Terms(root, "", text("The invoice"), cii=root.tag == _CII)
    head, code = replace(head, currency=head.required("currency")), head.words("type_code")
    vendor, payee = head.required("vendor"), head.first("payee")
    billed = (n for n in head.lines("lines") if n.first("role") not in ("GROUP", "INFORMATION"))
    sums = {
        term: head.money(term) if head.words(term) else None
        for term in ("line_total", "tax_exclusive", "tax_inclusive", "prepaid", "rounding")
    }
    stated = EInvoice(
        kind="credit_note" if "CreditNote" in root.tag or code in _CREDIT_CODES else "invoice",
        syntax="CII" if head.cii else "UBL",
        type_code=code,
        special="copy" if head.holds("copy") else _special(code),
        number=head.required("number"),
        date=head.day("date"),
        vendor=vendor,
        vendor_tax_number=_tax_number(head.every("vendor_tax_number")),
        buyer=head.first("buyer"),
        buyer_tax_number=_tax_number(head.every("buyer_tax_number")),
        payee=None if payee in (vendor, *head.every("vendor_names")) else payee,
        accounts=head.every("accounts"),
        paid_by=_paid_by(head),
        payment_reference=head.first("payment_reference"),
        corrects=head.every("corrects"),
        delivery_notes=head.every("delivery_notes"),
        order_reference=head.words("order"),
        allowances=_overall(head, charge=False),
        charges=_overall(head, charge=True),
        tax=head.figure("tax"),
        total=head.money("total"),
        lines=[_line(node) for node in billed],
        **sums,
    )
    # The MINIMUM profile has no place for a prepayment: it shows only in a lower amount due.
    minimum = (head.first("profile") or "").endswith(":minimum")
    if minimum and not stated.prepaid and (whole := stated.tax_inclusive):
        stated.prepaid = whole - stated.total if whole > stated.total else None
    stated.warnings = [*_wrong_sums(stated), *_doubts(stated, head)]
    return stated


def _special(code: str | None) -> Kind | None:
    return next((kind for kind, codes in _KINDS.items() if code in codes), None)


def _tax_number(numbers: list[str]) -> str | None:
    """A VAT number, which starts with its country, before a local one."""
    return min(numbers, key=lambda number: not number[:2].isalpha(), default=None)


def _paid_by(head: Terms) -> PaidBy | None:
    if head.first("mandate"):
        return "direct_debit"
    if head.first("card"):
        return "card"
    offered = head.every("means")
    return next((means for means, codes in _MEANS.items() if codes.intersection(offered)), None)


def _overall(head: Terms, charge: bool) -> Money | None:
    """The allowances, or the charges, on the whole invoice."""
    if stated := head.figure("charges" if charge else "allowances"):
        return stated
    parts = (part for part in head.below("overall") if part.holds("is_charge") == charge)
    added = sum(_exact(part.figure("adjustment")) for part in parts)
    return Money.rounded(added, head.currency) if added else None


def _exact(money: Money | None) -> Fraction:
    return money.exact if money else Fraction(0)


def _line(node: Terms) -> EInvoiceLine:
    quantity, price = node.decimal("quantity"), node.decimal("price")
    node.check_currency("price")
    base = node.decimal("base_quantity") if node.words("base_quantity") else None
    if base is not None and base <= 0:
        raise node.problem("base_quantity", text("This is not above zero. Ask for a new one."))
    discount = charge = Money.rounded(0, node.currency)
    for part in node.below("adjustments"):
        if part.required("is_charge").lower() in ("true", "1"):
            charge += part.money("adjustment")
        else:
            discount += part.money("adjustment")
    adjustment = charge - discount
    exact = Fraction(quantity) * Fraction(price) / Fraction(base or 1) + adjustment.exact
    amount, recomputed = node.money("amount"), Money.rounded(exact, node.currency)
    return EInvoiceLine(
        id=node.required("id"),
        item=node.words("item"),
        order_line=node.words("order_line"),
        quantity=quantity,
        unit_code=node.attribute("quantity", "unitCode"),
        price=price,
        base_quantity=base,
        base_unit_code=node.attribute("base_quantity", "unitCode"),
        adjustment=adjustment,
        charge=charge if charge.amount else None,
        amount=amount,
        recomputed=None if recomputed == amount else recomputed,
    )


def _wrong_sums(stated: EInvoice) -> Iterator[str]:
    """By the standard's rules BR-CO-10, 13, 15 and 16."""
    yield from line_warnings(stated.lines, stated.line_total, Fraction(0))
    for start, change, end in (
        (
            stated.line_total,
            _exact(stated.charges) - _exact(stated.allowances),
            stated.tax_exclusive,
        ),
        (stated.tax and stated.tax_exclusive, _exact(stated.tax), stated.tax_inclusive),
        (stated.tax_inclusive, _exact(stated.rounding) - _exact(stated.prepaid), stated.total),
    ):
        if start and end and start.exact + change != end.exact:
            yield text(
                "Its totals do not add up: it states {stated} where its own figures give {added}.",
                stated=end,
                added=Money.rounded(start.exact + change, end.currency),
            )


def _doubts(stated: EInvoice, head: Terms) -> Iterator[str]:
    """What bears on the payment and has no field in the form."""
    if head.holds("test"):
        yield text("It is marked as a test.")
    if stated.type_code in _FACTORED_CODES and not stated.payee:
        yield text("It is assigned to a factor, but names no payee. Ask who is to be paid.")
    if not stated.paid_by and (codes := set(head.every("means")) - _NO_MEANS):
        yield text(
            "It names the payment means {codes}, which is no bank transfer. Check that it is not "
            "paid already.",
            codes=sorted(codes),
        )
