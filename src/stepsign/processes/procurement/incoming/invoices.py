"""An EN 16931 invoice or credit note, in UBL or CII, with its figures as stated."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction
from unicodedata import normalize
from xml.etree.ElementTree import Element, ParseError

from stepsign import Refused
from stepsign.values import Money, ValueProblem

from .errors import Say, library, unreadable
from .stated import Stated, StatedLine

MAX_BYTES = 20_000_000

_CREDIT_CODES = {"81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "532"}
_DECIMAL = re.compile(r"[-+]?(?:[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})")
_DAY = re.compile(r"([0-9]{4})-?([0-9]{2})-?([0-9]{2})(?:Z|[-+][0-9]{2}:[0-9]{2})?")

_TRADE = "SupplyChainTradeTransaction"
_AGREEMENT = f"{_TRADE}/ApplicableHeaderTradeAgreement"
_SETTLEMENT = f"{_TRADE}/ApplicableHeaderTradeSettlement"
_SUMS = f"{_SETTLEMENT}/SpecifiedTradeSettlementHeaderMonetarySummation"
_PRICE = "SpecifiedLineTradeAgreement/NetPriceProductTradePrice"
_LINE = "SpecifiedLineTradeSettlement"
# Where each term stands in UBL and in CII. Of paths with a space between, the first found counts.
_PATHS = {
    "number": ("ID", "ExchangedDocument/ID"),
    "date": ("IssueDate", "ExchangedDocument/IssueDateTime/DateTimeString"),
    "type_code": ("InvoiceTypeCode CreditNoteTypeCode", "ExchangedDocument/TypeCode"),
    "currency": ("DocumentCurrencyCode", f"{_SETTLEMENT}/InvoiceCurrencyCode"),
    "vendor": (
        "AccountingSupplierParty/Party/PartyLegalEntity/RegistrationName "
        "AccountingSupplierParty/Party/PartyName/Name",
        f"{_AGREEMENT}/SellerTradeParty/Name",
    ),
    "order": ("OrderReference/ID", f"{_AGREEMENT}/BuyerOrderReferencedDocument/IssuerAssignedID"),
    "line_total": ("LegalMonetaryTotal/LineExtensionAmount", f"{_SUMS}/LineTotalAmount"),
    "tax_exclusive": ("LegalMonetaryTotal/TaxExclusiveAmount", f"{_SUMS}/TaxBasisTotalAmount"),
    "tax_inclusive": ("LegalMonetaryTotal/TaxInclusiveAmount", f"{_SUMS}/GrandTotalAmount"),
    "prepaid": ("LegalMonetaryTotal/PrepaidAmount", f"{_SUMS}/TotalPrepaidAmount"),
    "rounding": ("LegalMonetaryTotal/PayableRoundingAmount", f"{_SUMS}/RoundingAmount"),
    "total": ("LegalMonetaryTotal/PayableAmount", f"{_SUMS}/DuePayableAmount"),
    "lines": ("InvoiceLine CreditNoteLine", f"{_TRADE}/IncludedSupplyChainTradeLineItem"),
    "id": ("ID", "AssociatedDocumentLineDocument/LineID"),
    "item": ("Item/Name", "SpecifiedTradeProduct/Name"),
    "order_line": (
        "OrderLineReference/LineID",
        "SpecifiedLineTradeAgreement/BuyerOrderReferencedDocument/LineID",
    ),
    "quantity": ("InvoicedQuantity CreditedQuantity", "SpecifiedLineTradeDelivery/BilledQuantity"),
    "price": ("Price/PriceAmount", f"{_PRICE}/ChargeAmount"),
    "base_quantity": ("Price/BaseQuantity", f"{_PRICE}/BasisQuantity"),
    "amount": (
        "LineExtensionAmount",
        f"{_LINE}/SpecifiedTradeSettlementLineMonetarySummation/LineTotalAmount",
    ),
    "adjustments": ("AllowanceCharge", f"{_LINE}/SpecifiedTradeAllowanceCharge"),
    "is_charge": ("ChargeIndicator", "ChargeIndicator/Indicator"),
    "adjustment": ("Amount", "ActualAmount"),
}
_UBL = "{urn:oasis:names:specification:ubl:schema:xsd:"
_ROOTS = {
    _UBL + "Invoice-2}Invoice": False,
    _UBL + "CreditNote-2}CreditNote": False,
    "{urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100}CrossIndustryInvoice": True,
}


def read_invoice(content: bytes, text: Say = str.format) -> Stated:
    root = _parse(content, text)
    if root.tag not in _ROOTS:
        raise unreadable(
            text("This XML is no UBL or CII invoice or credit note. Type its figures in.")
        )
    head = _Node(root, _ROOTS[root.tag], text, text("The invoice"))
    currency, code = head.required("currency"), head.words("type_code")
    lines = [_line(node, currency) for node in head.below("lines")]
    total = head.money("total", currency)
    sums = {
        term: head.money(term, currency) if head.words(term) else None
        for term in ("line_total", "tax_exclusive", "tax_inclusive", "prepaid", "rounding")
    }
    warnings = [
        text(
            "{place} states {amount}, but quantity times price is {product}.",
            place=text("Invoice line {line}", line=line.id),
            amount=line.amount,
            product=line.recomputed,
        )
        for line in lines
        if line.recomputed
    ]
    added = Money.rounded(sum(line.amount.exact for line in lines), currency)
    if sums["line_total"] not in (None, added):
        warnings.append(
            text(
                "The lines add up to {added}, not to the stated {stated}.",
                added=added,
                stated=sums["line_total"],
            )
        )
    return Stated(
        kind="credit_note" if "CreditNote" in root.tag or code in _CREDIT_CODES else "invoice",
        syntax="CII" if head.cii else "UBL",
        type_code=code,
        number=head.required("number"),
        date=head.day(),
        vendor=head.required("vendor"),
        order_reference=head.words("order"),
        total=total,
        lines=lines,
        warnings=warnings,
        **sums,
    )


def _parse(content: bytes, text: Say) -> Element:
    if len(content) > MAX_BYTES:
        raise unreadable(
            text("An e-invoice may have {size} MB. Type its figures in.", size=MAX_BYTES // 10**6)
        )
    parse, errors = library("defusedxml.ElementTree").fromstring, library("defusedxml")
    try:
        root: Element = parse(content.removeprefix(BOM_UTF8).lstrip(), forbid_dtd=True)
    except errors.DefusedXmlException:
        raise unreadable(
            text("An e-invoice has no DOCTYPE or entities. Ask for a new one.")
        ) from None
    except (ParseError, LookupError, ValueError) as error:
        raise unreadable(
            text(
                "This is not XML in the encoding that it declares ({error}). Give the "
                "e-invoice's XML file as the vendor sent it.",
                error=error,
            )
        ) from None
    return root


def _line(node: "_Node", currency: str) -> StatedLine:
    quantity, price = node.decimal("quantity"), node.decimal("price")
    node.check_currency("price", currency)
    base = node.decimal("base_quantity") if node.words("base_quantity") else None
    if base is not None and base <= 0:
        raise node.problem("base_quantity", node.text("This is not above zero. Ask for a new one."))
    adjustment = sum(
        part.money("adjustment", currency).exact
        * (1 if part.required("is_charge").lower() in ("true", "1") else -1)
        for part in node.below("adjustments")
    )
    exact = Fraction(quantity) * Fraction(price) / Fraction(base or 1) + adjustment
    amount, recomputed = node.money("amount", currency), Money.rounded(exact, currency)
    return StatedLine(
        id=node.required("id"),
        item=node.words("item"),
        order_line=node.words("order_line"),
        quantity=quantity,
        unit_code=node.attribute("quantity", "unitCode"),
        price=price,
        base_quantity=base,
        base_unit_code=node.attribute("base_quantity", "unitCode"),
        adjustment=Money.rounded(adjustment, currency),
        amount=amount,
        recomputed=None if recomputed == amount else recomputed,
    )


@dataclass(frozen=True)
class _Node:
    element: Element
    cii: bool
    text: Say
    place: str

    def below(self, term: str) -> list["_Node"]:
        return [
            _Node(
                element,
                self.cii,
                self.text,
                self.text("Invoice line {line}", line=n) if term == "lines" else self.place,
            )
            for n, element in enumerate(self._all(term), 1)
        ]

    def problem(self, term: str, message: str, code: str = "invalid") -> Refused:
        element = _PATHS[term][self.cii].split()[0].rpartition("/")[2]
        return unreadable(f"{self.place}, {element}: {message}", code)

    def words(self, term: str) -> str | None:
        found = {" ".join((element.text or "").split()) for element in self._all(term)}
        if len(found) > 1:
            raise self.problem(term, self.text("This is stated twice. Ask for a new one."))
        return normalize("NFC", "".join(found)) or None

    def required(self, term: str) -> str:
        if not (words := self.words(term)):
            raise self.problem(term, self.text("This is missing. Ask for a new one."), "missing")
        return words

    def attribute(self, term: str, name: str) -> str | None:
        return next((element.get(name) for element in self._all(term)), None)

    def decimal(self, term: str) -> Decimal:
        if not _DECIMAL.fullmatch(words := self.required(term)):
            raise self._misspelt(term, words, "1234.50")
        return Decimal(words)

    def money(self, term: str, currency: str) -> Money:
        self.check_currency(term, currency)
        try:
            return Money(self.decimal(term), currency)
        except ValueProblem as problem:
            raise self.problem(term, problem.message) from None

    def check_currency(self, term: str, currency: str) -> None:
        if (own := self.attribute(term, "currencyID")) not in (None, currency):
            raise self.problem(
                term,
                self.text(
                    "This is in {own}, but the invoice is in {currency}.",
                    own=own,
                    currency=currency,
                ),
            )

    def day(self) -> date:
        match = _DAY.fullmatch(words := self.required("date"))
        try:
            return date.fromisoformat("-".join(match.groups()) if match else "")
        except ValueError:
            raise self._misspelt("date", words, "2024-01-15") from None

    def _misspelt(self, term: str, words: str, example: str) -> Refused:
        message = self.text(
            "'{typed}' is not written like {example}. Ask for a new one.",
            typed=words[:50],
            example=example,
        )
        return self.problem(term, message)

    def _all(self, term: str) -> list[Element]:
        for path in _PATHS[term][self.cii].split():
            if found := self.element.findall("{*}" + path.replace("/", "/{*}")):
                return found
        return []
