"""Taiwan's e-invoice (電子發票), from its MIG XML or from the QR codes of its printed proof."""

import re
from base64 import b64decode
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any
from xml.etree.ElementTree import Element

from stepsign.values import Money

from ..errors import text, unreadable
from .einvoice import EInvoice, EInvoiceLine, added, line_warnings
from .tax_invoices import discounted, line, total_warnings
from .xml_nodes import DECIMAL, Node, read_day

_DOLLAR = Fraction(1)
_MESSAGE = re.compile(r"\{urn:GEINV:eInvoiceMessage:([A-Z][0-9]{4}):")
_WITHDRAWAL = re.compile(r"(?:Cancel|Void|Reject)(?:Invoice|Allowance)(?:Confirm)?")
_DISCOUNT = re.compile(r"折扣|折讓|折價|優惠|discount", re.IGNORECASE)
_UNTAXED = ("2", "3")  # the tax types of zero-rated and exempt sales

_MAX_QR_BYTES = 20_000  # a QR code holds 2,953
_LEFT = re.compile(
    rb"(?P<number>[A-Z]{2}[0-9]{8})(?P<day>[0-9]{7})[0-9A-Za-z ]{4}(?P<sales>[0-9A-Fa-f]{8})"
    rb"(?P<total>[0-9A-Fa-f]{8})(?P<buyer>[0-9]{8})(?P<seller>[0-9]{8})"
)
# After the seal: the seller's own field, the items in the codes and in all, and their encoding.
_COUNTS = re.compile(rb"[^:]*:[^:]*:[0-9]+:(?P<count>[0-9]{1,4}):(?P<encoding>[0-3]):?")
_RIGHT = re.compile(rb"\*\*:?[^:*\n]+:[-0-9.]+:[-0-9.]+(?::.*)?")


def read_mig(root: Element) -> EInvoice | None:
    """None if this is another format."""
    name, message = root.tag.rpartition("}")[2], _MESSAGE.match(root.tag)
    if _WITHDRAWAL.fullmatch(name):
        raise unreadable(
            text(
                "This {element} message withdraws an invoice or allowance note. Attach the one "
                "that replaces it.",
                element=name,
            )
        )
    if name not in ("Invoice", "Allowance") or root.find("{*}Main") is None:
        if not message:
            return None
        raise unreadable(
            text(
                "This {element} message is no invoice or allowance note. Attach the one that it "
                "is about.",
                element=name,
            )
        )
    head = Node(root, "TWD", text("The invoice"))
    buyer = _tax_number(head.words("Main/Buyer/Identifier"))
    return EInvoice(
        syntax="MIG",
        type_code=message[1] if message else None,
        number=head.required(f"Main/{name}Number"),
        date=head.day(f"Main/{name}Date"),
        vendor=head.required("Main/Seller/Name"),
        vendor_tax_number=head.required("Main/Seller/Identifier"),
        # A consumer's name is any four characters, and a till may repeat the tax number there.
        buyer=named if buyer and (named := head.words("Main/Buyer/Name")) != buyer else None,
        buyer_tax_number=buyer,
        order_reference=None,  # RelateNumber is the seller's own
        **(_invoice(head) if name == "Invoice" else _allowance(head)),
    )


def _invoice(head: Node) -> dict[str, Any]:
    taxable, total = head.money("Amount/SalesAmount"), head.money("Amount/TotalAmount")
    tax, deducted = head.money("Amount/TaxAmount"), head.money_or_zero("Amount/DiscountAmount")
    sales = (
        taxable
        + head.money_or_zero("Amount/ZeroTaxSalesAmount")
        + head.money_or_zero("Amount/FreeTaxSalesAmount")
    )
    warnings = _currency(head, total)
    if sales + tax - deducted != total:
        warnings += total_warnings(sales, tax, total)
        if deducted.amount:
            warnings.append(
                text(
                    "It states a deduction of {amount} that its total does not take off. Check "
                    "whether that much is paid already.",
                    amount=deducted,
                )
            )
    # To a consumer, the tax is inside the sales and is stated as 0.
    inside = taxable.amount and not tax.amount and head.words("Amount/TaxType") not in _UNTAXED
    lines = [_line(n, part, "Description") for n, part in enumerate(_items(head), 1)]
    figures = _figures(lines, None if inside else sales, sales + tax)
    return figures | {
        "kind": "invoice",
        "tax": None if inside else tax,
        "tax_exclusive": None if inside else total - tax,
        "tax_inclusive": total,
        "total": total,
        "warnings": figures["warnings"] + warnings,
    }


def _allowance(head: Node) -> dict[str, Any]:
    """Unlike an invoice's, an allowance note's TotalAmount is without tax."""
    net, parts = head.money("Amount/TotalAmount"), _items(head)
    total = net + head.money("Amount/TaxAmount")
    lines = [_line(n, part, "OriginalDescription") for n, part in enumerate(parts, 1)]
    return _figures(lines, net, total) | {
        "kind": "credit_note",
        "corrects": list(dict.fromkeys(part.required("OriginalInvoiceNumber") for part in parts)),
        "tax": total - net,
        "tax_exclusive": net,
        "tax_inclusive": total,
        "total": total,
    }


def _items(head: Node) -> list[Node]:
    return head.lines("Details/ProductItem")


def _line(number: int, part: Node, description: str) -> EInvoiceLine:
    quantity, price = part.decimal("Quantity"), part.decimal("UnitPrice")
    item, unit = part.words(description), part.words("Unit")
    return line(number, item, quantity, unit, price, part.money("Amount"), _DOLLAR)


def _currency(head: Node, total: Money) -> list[str]:
    """Amounts are in TWD beside a foreign original. Only a seller abroad bills in its own."""
    currency, original = head.words("Amount/Currency"), "Amount/OriginalCurrencyAmount"
    if currency in (None, "TWD", "NTD"):
        return []
    if head.money_or_zero(original).amount in (0, total.amount):
        unclear = text("The currency of its amounts is not clear. Type its figures in.")
        raise head.problem("Amount/Currency", unclear, "ambiguous")
    return [
        text(
            "Its total is converted from {amount} {currency}.",
            amount=head.decimal(original),
            currency=currency,
        )
    ]


def _figures(lines: list[EInvoiceLine], net: Money | None, gross: Money) -> dict[str, Any]:
    """Nothing says whether the lines include tax, but their sum shows it."""
    together = added(lines, "TWD").exact
    stated = gross
    if net is not None and abs(together - net.exact) <= abs(together - gross.exact):
        stated = net
    with_tax = stated is not net
    lines = [line.model_copy(update={"gross": with_tax}) for line in lines]
    return {
        "lines": _with_discounts(lines),
        "line_total": None if with_tax or not lines else net,
        "warnings": list(line_warnings(lines, stated, _DOLLAR)),
    }


def _with_discounts(lines: list[EInvoiceLine]) -> list[EInvoiceLine]:
    """A negative line goes into the one above if it can be a discount on that one alone."""
    alone = sum(line.amount.amount > 0 for line in lines) == 1
    kept: list[EInvoiceLine] = []
    for each in lines:
        above, name = kept[-1] if kept else each, each.item or ""
        is_discount = each.amount.amount < 0 < above.amount.amount and _DISCOUNT.search(name)
        if is_discount and (alone or (above.item and above.item in name)):
            kept[-1] = discounted(above, each.amount)
        else:
            kept.append(each)
    return kept


def _tax_number(identifier: str | None) -> str | None:
    """A consumer's is all zeros."""
    return identifier if identifier and identifier.strip("0") else None


def read_qr(scanned: bytes | str) -> EInvoice | None:
    """The left code's text, with the right one's before or after it. None for any other text."""
    code = scanned.encode() if isinstance(scanned, str) else scanned
    if len(code) > _MAX_QR_BYTES:
        return None
    code = code.removeprefix(BOM_UTF8).strip()
    if code.startswith(b"**"):
        right, _, left = code.partition(b"\n")
        if not left and _RIGHT.fullmatch(right):
            raise unreadable(
                text("This is the right QR code of an invoice. Scan the left one too.")
            )
        code = left.strip() + right.strip()
    if not (head := _LEFT.match(code)):
        return None
    if any(other[0] != head[0] for other in _LEFT.finditer(code)):
        raise unreadable(text("Attach one invoice at a time."), "ambiguous")
    if not (day := read_day(head["day"].decode())):
        raise unreadable(
            text("The QR code's date, {day}, is no day. Scan it again.", day=head["day"].decode())
        )
    sales, total = (Money.rounded(int(head[name], 16), "TWD") for name in ("sales", "total"))
    counts = _COUNTS.match(code, head.end())
    if not total.amount or (counts and counts["encoding"] == b"3"):  # 3: a seller abroad
        raise unreadable(text("The QR code states no total in TWD. Type the invoice's figures in."))
    if total < sales:
        raise unreadable(
            text(
                "The QR code's sales of {sales} exceed its total of {total}. Scan it again.",
                sales=sales,
                total=total,
            )
        )
    buyer = _tax_number(head["buyer"].decode())
    # A till that does not work out the tax gives 0, or a consumer the total again.
    net = sales if sales.amount and (buyer or sales != total) else None
    lines = _qr_lines(code[counts.end() :], counts, isinstance(scanned, str)) if counts else []
    return EInvoice(
        kind="invoice",
        syntax="QR",
        number=head["number"].decode(),
        date=day,
        vendor=None,
        vendor_tax_number=head["seller"].decode(),
        buyer_tax_number=buyer,
        tax_exclusive=net,
        tax_inclusive=total,
        total=total,
        **_figures(lines, net, total),
    )


def _qr_lines(items: bytes, counts: re.Match[bytes], pasted: bool) -> list[EInvoiceLine]:
    """All of the invoice's lines or none: a part does not show whether prices include tax."""
    wanted = 3 * int(counts["count"])
    left, _, right = (half.strip() for half in items.partition(b"**"))
    charset = "cp950" if counts["encoding"] == b"0" and not pasted else "utf-8"
    for words in _readings(left, right, charset, base64=counts["encoding"] == b"2"):
        fields = [field.strip() for field in words.split(":")[:wanted]]  # a remark may follow
        names, quantities, prices = fields[::3], fields[1::3], fields[2::3]
        if len(fields) == wanted and all(map(DECIMAL.fullmatch, quantities + prices)):
            rows = zip(names, map(Decimal, quantities), map(Decimal, prices), strict=True)
            return [_qr_line(number, *row) for number, row in enumerate(rows, 1)]
    return []


def _qr_line(number: int, name: str, quantity: Decimal, price: Decimal) -> EInvoiceLine:
    amount = Money.rounded(Fraction(quantity) * Fraction(price), "TWD")
    return line(number, name or None, quantity, None, price, amount, _DOLLAR)


def _readings(left: bytes, right: bytes, charset: str, base64: bool) -> Iterator[str]:
    """Tills break the items at any byte or between fields, and encode them before or after."""
    halves = [(left, right)]
    if base64:
        halves = []
        for first, second in ((left, right), (left + right, b"")):
            with suppress(ValueError):
                halves.append((b64decode(first, validate=True), b64decode(second, validate=True)))
    for first, second in halves:
        for joined in (first + second, first.rstrip(b":") + b":" + second.lstrip(b":")):
            with suppress(UnicodeDecodeError):
                yield joined.decode(charset)
