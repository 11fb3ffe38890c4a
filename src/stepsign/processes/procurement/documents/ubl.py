"""The purchase order as a UBL 2.1 Order. The schema fixes the order of the elements."""

from decimal import Decimal
from fractions import Fraction
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from stepsign.values import Money, Quantity

from ..models.results import Awarded
from ..pricing import counted
from .purchase_order import Paper, Party, legible

_UBL = "urn:oasis:names:specification:ubl:schema:xsd:"
_NAMESPACES = {
    "xmlns": f"{_UBL}Order-2",
    "xmlns:cac": f"{_UBL}CommonAggregateComponents-2",
    "xmlns:cbc": f"{_UBL}CommonBasicComponents-2",
}
_PRICE_PLACES = 10


def render(paper: Paper) -> bytes:
    order, asked = paper.order, paper.asked
    root = Element("Order", _NAMESPACES)
    _put(root, "UBLVersionID", "2.1")
    _put(root, "ID", order.number)
    _put(root, "IssueDate", paper.issued)
    _put(root, "Note", asked.title)
    for label, text in paper.approval:
        _put(root, "Note", f"{label}: {text}")
    _put(root, "DocumentCurrencyCode", paper.currency)
    _party(_group(root, "BuyerCustomerParty/Party"), paper.buyer, paper.contact)
    seller = _group(root, "SellerSupplierParty")
    if order.code:
        _put(seller, "CustomerAssignedAccountID", order.code)
    _party(_group(seller, "Party"), paper.seller)
    delivery = _group(root, "Delivery")
    if paper.ship_to:
        _address(_group(delivery, "DeliveryLocation/Address"), paper.ship_to)
    _put(_group(delivery, "RequestedDeliveryPeriod"), "EndDate", asked.need_by)
    if paper.terms:
        _put(_group(root, "PaymentTerms"), "Note", paper.terms)
    if order.deposit_amount:
        deposit = _group(root, "PaymentTerms")
        _put(deposit, "Note", paper.deposit)
        _put(deposit, "PaymentPercent", f"{order.deposit:f}")
        _money(deposit, "Amount", order.deposit_amount)
    _money(_group(root, "TaxTotal"), "TaxAmount", order.tax)
    totals = _group(root, "AnticipatedMonetaryTotal")
    _money(totals, "LineExtensionAmount", order.net)
    _money(totals, "TaxExclusiveAmount", order.net)
    _money(totals, "TaxInclusiveAmount", order.total)
    _money(totals, "PayableAmount", order.total)
    for line, net in zip(order.lines, paper.nets, strict=True):
        _line(_group(root, "OrderLine/LineItem"), paper, line, net)
    indent(root)
    content: bytes = tostring(root, "utf-8", xml_declaration=True)
    return content


def _party(parent: Element, party: Party, contact: str = "") -> None:
    _put(_group(parent, "PartyName"), "Name", party.name)
    if party.address or party.country:
        _address(_group(parent, "PostalAddress"), party.address or "", party.country)
    if party.tax_number:
        scheme = _group(parent, "PartyTaxScheme")
        _put(scheme, "CompanyID", party.tax_number)
        _put(_group(scheme, "TaxScheme"), "ID", "VAT")
    if contact:
        _put(_group(parent, "Contact"), "Name", contact)


def _address(parent: Element, lines: str, country: str | None = None) -> None:
    for line in filter(str.strip, lines.splitlines()):
        _put(_group(parent, "AddressLine"), "Line", line)
    if country:
        _put(_group(parent, "Country"), "IdentificationCode", country.upper())


def _line(parent: Element, paper: Paper, line: Awarded, net: Money) -> None:
    case, currency = paper.case, paper.currency
    _put(parent, "ID", line.line)
    included = f" ({case.label('tax_included')})" if line.tax_included else ""
    _put(parent, "Note", f"{case.label('price')}: {line.price}{included}")
    _quantity(parent, "Quantity", line.quantity)
    _money(parent, "LineExtensionAmount", net)
    if line.freight:
        charge = _group(parent, "AllowanceCharge")
        _put(charge, "ChargeIndicator", "true")
        _put(charge, "AllowanceChargeReason", case.label("freight"))
        freight = paper.pricing.exchange(line.freight, currency)
        _money(charge, "Amount", Money.rounded(freight, currency))
    _price(_group(parent, "Price"), paper, line)
    item = _group(parent, "Item")
    if spec := paper.pricing.lines[line.line].spec:
        _put(item, "Description", spec)
    _put(item, "Name", line.item)
    if line.tax_rate is not None:
        category = _group(item, "ClassifiedTaxCategory")
        _put(category, "Percent", f"{line.tax_rate:f}")
        _put(_group(category, "TaxScheme"), "ID", "VAT")


def _price(parent: Element, paper: Paper, line: Awarded) -> None:
    """Receivers multiply it by the quantity, so it is net, in the order's currency and unit."""
    unit, pricing = line.quantity.unit, paper.pricing
    base = Quantity(line.price.per if line.price.unit == unit else Decimal(1), unit)
    count = counted(pricing.lines[line.line], base)
    exact = pricing.goods(line.line, line.price, count, paper.currency)
    if line.tax_included:
        exact /= 1 + Fraction(line.tax_rate or 0) / 100
    amount = Decimal(f"{round(exact * 10**_PRICE_PLACES)}E-{_PRICE_PLACES}").normalize()
    _put(parent, "PriceAmount", f"{amount:f}", currencyID=paper.currency)
    _quantity(parent, "BaseQuantity", base)


def _quantity(parent: Element, name: str, quantity: Quantity) -> None:
    amount, code = quantity.amount, quantity.unit_code
    if code is None:  # the two 斤
        kilograms = quantity.to("kg")
        amount, code = Decimal(kilograms.numerator) / kilograms.denominator, "KGM"
    _put(parent, name, f"{amount:f}", unitCode=code)


def _money(parent: Element, name: str, money: Money) -> None:
    _put(parent, name, f"{money.amount:f}", currencyID=money.currency)


def _group(parent: Element, path: str) -> Element:
    for name in path.split("/"):
        parent = SubElement(parent, f"cac:{name}")
    return parent


def _put(parent: Element, name: str, value: object, **attributes: str) -> None:
    SubElement(parent, f"cbc:{name}", attributes).text = legible(str(value))
