"""Where each term of EN 16931 stands in UBL and in CII, and how it is spelt."""

import re
from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction
from xml.etree.ElementTree import Element

from stepsign import Refused
from stepsign.values import Money, ValueProblem

from ..errors import text
from .xml_nodes import DECIMAL, Node, words_of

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
class Terms(Node):
    """A node whose values are found by their term, in either syntax."""

    cii: bool

    def below(self, term: str) -> list["Terms"]:
        return [replace(self, element=element) for element in self._all(term)]

    def problem(self, term: str, message: str, code: str = "invalid") -> Refused:
        return super().problem(_PATHS[term][self.cii].split()[0].rpartition("/")[2], message, code)

    def every(self, term: str) -> list[str]:
        """Of a term that may be stated several times."""
        return list(dict.fromkeys(filter(None, map(words_of, self._all(term)))))

    def first(self, term: str) -> str | None:
        return next(iter(self.every(term)), None)

    def holds(self, term: str) -> bool:
        return (self.first(term) or "").lower() in ("true", "1")

    def figure(self, term: str) -> Money | None:
        """Of a sum that only checks others. The tax may be repeated in a second currency."""
        for element in self._all(term):
            own, words = element.get("currencyID", self.currency), words_of(element)
            if own == self.currency and DECIMAL.fullmatch(words):
                return Money.rounded(Fraction(words), own)
        return None

    def attribute(self, term: str, name: str) -> str | None:
        return next((element.get(name) for element in self._all(term)), None)

    def money(self, term: str) -> Money:
        self.check_currency(term)
        try:
            return Money(self.decimal(term), self.currency)
        except ValueProblem as problem:
            raise self.problem(term, problem.message) from None

    def check_currency(self, term: str) -> None:
        if (own := self.attribute(term, "currencyID")) not in (None, self.currency):
            message = text(
                "This is in {own}, but the invoice is in {currency}.",
                own=own,
                currency=self.currency,
            )
            raise self.problem(term, message)

    def day(self, term: str) -> date:
        match = _DAY.fullmatch(words := self.required(term))
        try:
            return date.fromisoformat("-".join(match.groups()) if match else "")
        except ValueError:
            raise self.misspelt(term, words, "2024-01-15") from None

    def _all(self, term: str) -> list[Element]:
        return next(filter(None, map(super()._all, _PATHS[term][self.cii].split())), [])
