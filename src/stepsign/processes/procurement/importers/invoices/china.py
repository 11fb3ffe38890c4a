"""China's fully digital invoice (数电票), from its XML."""

import re
from decimal import Decimal
from fractions import Fraction
from xml.etree.ElementTree import Element

from ..errors import text
from .einvoice import EInvoice, EInvoiceLine, line_warnings
from .tax_invoices import discounted, line, total_warnings
from .xml_nodes import Node

_FEN = Fraction(1, 100)
_SELLER = "EInvoiceData/SellerInformation"
_BUYER = "EInvoiceData/BuyerInformation"
_SUMS = "EInvoiceData/BasicInformation"
_TAX_CLASS = re.compile(r"^\*[^*]+\*")  # as in *黑色金属冶炼压延品*热轧钢板


def read_xml(root: Element) -> EInvoice | None:
    """None if this is another format. A red-letter invoice keeps its negative amounts."""
    if root.find("{*}EInvoiceData") is None:
        return None
    head = Node(root, "CNY", text("The invoice"))
    net, tax = head.money(f"{_SUMS}/TotalAmWithoutTax"), head.money_or_zero(f"{_SUMS}/TotalTaxAm")
    total = head.money(f"{_SUMS}/TotalTax-includedAmount")
    red = total.amount < 0 or head.words("Header/InherentLabel/InIssuType/LabelCode") == "N"
    original = head.words("EInvoiceData/SpecificInformation/RedEInvoice/OriginalInvoiceCode")
    account = head.words(f"{_SELLER}/SellerBankAccNum")
    lines = _lines(head.lines("EInvoiceData/IssuItemInformation"))
    return EInvoice(
        kind="credit_note" if red else "invoice",
        syntax="数电票",
        number=head.required("TaxSupervisionInfo/InvoiceNumber"),
        date=head.day("TaxSupervisionInfo/IssueTime"),
        vendor=head.required(f"{_SELLER}/SellerName"),
        vendor_tax_number=head.words(f"{_SELLER}/SellerIdNum"),
        buyer=head.words(f"{_BUYER}/BuyerName"),
        buyer_tax_number=head.words(f"{_BUYER}/BuyerIdNum"),
        accounts=[account] if account else [],
        corrects=[original] if original else [],
        line_total=net,
        tax=tax,
        tax_exclusive=net,
        tax_inclusive=total,
        total=total,
        lines=lines,
        warnings=[*line_warnings(lines, net, _FEN), *total_warnings(net, tax, total)],
    )


def _lines(parts: list[Node]) -> list[EInvoiceLine]:
    lines: list[EInvoiceLine] = []
    above = None
    for number, part in enumerate(parts, 1):
        name, amount = _TAX_CLASS.sub("", part.required("ItemName")), part.money("Amount")
        # A service, like a discount, may leave out its quantity and price.
        quantity = part.decimal("Quantity") if part.words("Quantity") else Decimal(0)
        if name == above and not quantity and amount.exact * lines[-1].amount.exact < 0:
            lines[-1] = discounted(lines[-1], amount)
            continue
        if quantity and part.words("UnPrice"):
            unit, price = part.words("MeaUnits"), part.decimal("UnPrice")
        else:
            quantity, unit, price = Decimal(1), None, amount.amount
        item = f"{name} {part.words('SpecMod') or ''}".strip()
        lines.append(line(number, item, quantity, unit, price, amount, _FEN))
        above = name
    return lines
