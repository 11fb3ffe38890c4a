"""Where each term of EN 16931 stands in UBL and in CII, and how it is spelt."""

import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction
from unicodedata import normalize
from xml.etree.ElementTree import Element

from stepsign import Refused
from stepsign.values import Money, ValueProblem

from ..errors import Say, unreadable

_DECIMAL = re.compile(r"[-+]?(?:[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})")
_DAY = re.compile(r"([0-9]{4})-?([0-9]{2})-?([0-9]{2})(?:Z|[-+][0-9]{2}:[0-9]{2})?")

_TRADE = "SupplyChainTradeTransaction"
_AGREEMENT = f"{_TRADE}/ApplicableHeaderTradeAgreement"
_SETTLEMENT = f"{_TRADE}/ApplicableHeaderTradeSettlement"
_DELIVERY = f"{_TRADE}/ApplicableHeaderTradeDelivery"
_MEANS = f"{_SETTLEMENT}/SpecifiedTradeSettlementPaymentMeans"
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
    "vendor_names": (
        "AccountingSupplierParty/Party/PartyName/Name",
        f"{_AGREEMENT}/SellerTradeParty/SpecifiedLegalOrganization/TradingBusinessName",
    ),
    "vendor_tax_number": (
        "AccountingSupplierParty/Party/PartyTaxScheme/CompanyID",
        f"{_AGREEMENT}/SellerTradeParty/SpecifiedTaxRegistration/ID",
    ),
    "buyer": (
        "AccountingCustomerParty/Party/PartyLegalEntity/RegistrationName "
        "AccountingCustomerParty/Party/PartyName/Name",
        f"{_AGREEMENT}/BuyerTradeParty/Name",
    ),
    "buyer_tax_number": (
        "AccountingCustomerParty/Party/PartyTaxScheme/CompanyID",
        f"{_AGREEMENT}/BuyerTradeParty/SpecifiedTaxRegistration/ID",
    ),
    "payee": (
        "PayeeParty/PartyName/Name PayeeParty/PartyLegalEntity/RegistrationName "
        "PayeeParty/PartyIdentification/ID",
        f"{_SETTLEMENT}/PayeeTradeParty/Name {_SETTLEMENT}/PayeeTradeParty/ID",
    ),
    "means": ("PaymentMeans/PaymentMeansCode", f"{_MEANS}/TypeCode"),
    "accounts": (
        "PaymentMeans/PayeeFinancialAccount/ID",
        f"{_MEANS}/PayeePartyCreditorFinancialAccount/IBANID "
        f"{_MEANS}/PayeePartyCreditorFinancialAccount/ProprietaryID",
    ),
    "mandate": (
        "PaymentMeans/PaymentMandate/ID",
        f"{_SETTLEMENT}/SpecifiedTradePaymentTerms/DirectDebitMandateID",
    ),
    "card": (
        "PaymentMeans/CardAccount/PrimaryAccountNumberID",
        f"{_MEANS}/ApplicableTradeSettlementFinancialCard/ID",
    ),
    "payment_reference": ("PaymentMeans/PaymentID", f"{_SETTLEMENT}/PaymentReference"),
    "corrects": (
        "BillingReference/InvoiceDocumentReference/ID",
        f"{_SETTLEMENT}/InvoiceReferencedDocument/IssuerAssignedID",
    ),
    "delivery_notes": (
        "DespatchDocumentReference/ID */DespatchLineReference/DocumentReference/ID",
        " ".join(
            f"{delivery}/{kind}ReferencedDocument/IssuerAssignedID"
            for delivery in (_DELIVERY, f"{_TRADE}/*/SpecifiedLineTradeDelivery")
            for kind in ("DespatchAdvice", "DeliveryNote")
        ),
    ),
    "profile": (
        "CustomizationID",
        "ExchangedDocumentContext/GuidelineSpecifiedDocumentContextParameter/ID",
    ),
    "copy": ("CopyIndicator", "ExchangedDocument/CopyIndicator/Indicator"),
    "test": ("", "ExchangedDocumentContext/TestIndicator/Indicator"),
    "order": ("OrderReference/ID", f"{_AGREEMENT}/BuyerOrderReferencedDocument/IssuerAssignedID"),
    "line_total": ("LegalMonetaryTotal/LineExtensionAmount", f"{_SUMS}/LineTotalAmount"),
    "allowances": ("LegalMonetaryTotal/AllowanceTotalAmount", f"{_SUMS}/AllowanceTotalAmount"),
    "charges": ("LegalMonetaryTotal/ChargeTotalAmount", f"{_SUMS}/ChargeTotalAmount"),
    "overall": ("AllowanceCharge", f"{_SETTLEMENT}/SpecifiedTradeAllowanceCharge"),
    "tax": ("TaxTotal/TaxAmount", f"{_SUMS}/TaxTotalAmount"),
    "tax_exclusive": ("LegalMonetaryTotal/TaxExclusiveAmount", f"{_SUMS}/TaxBasisTotalAmount"),
    "tax_inclusive": ("LegalMonetaryTotal/TaxInclusiveAmount", f"{_SUMS}/GrandTotalAmount"),
    "prepaid": ("LegalMonetaryTotal/PrepaidAmount", f"{_SUMS}/TotalPrepaidAmount"),
    "rounding": ("LegalMonetaryTotal/PayableRoundingAmount", f"{_SUMS}/RoundingAmount"),
    "total": ("LegalMonetaryTotal/PayableAmount", f"{_SUMS}/DuePayableAmount"),
    "lines": ("InvoiceLine CreditNoteLine", f"{_TRADE}/IncludedSupplyChainTradeLineItem"),
    "id": ("ID", "AssociatedDocumentLineDocument/LineID"),
    "role": ("", "AssociatedDocumentLineDocument/LineStatusReasonCode"),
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


@dataclass(frozen=True)
class Node:
    element: Element
    cii: bool
    text: Say
    place: str

    def below(self, term: str) -> list["Node"]:
        return [
            Node(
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
        found = set(map(_words, self._all(term)))
        if len(found) > 1:
            raise self.problem(term, self.text("This is stated twice. Ask for a new one."))
        return "".join(found) or None

    def every(self, term: str) -> list[str]:
        """Of a term that may be stated several times."""
        return list(dict.fromkeys(filter(None, map(_words, self._all(term)))))

    def first(self, term: str) -> str | None:
        return next(iter(self.every(term)), None)

    def holds(self, term: str) -> bool:
        return (self.first(term) or "").lower() in ("true", "1")

    def figure(self, term: str, currency: str) -> Money | None:
        """Of a sum that only checks others. The tax may be repeated in a second currency."""
        for element in self._all(term):
            words = _words(element)
            if element.get("currencyID", currency) == currency and _DECIMAL.fullmatch(words):
                return Money.rounded(Fraction(words), currency)
        return None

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


def _words(element: Element) -> str:
    return normalize("NFC", " ".join((element.text or "").split()))
