"""What the readers of Taiwan's and China's tax invoices share."""

from decimal import Decimal
from fractions import Fraction

from stepsign.values import Money

from ..errors import text
from .einvoice import EInvoiceLine


def line(
    number: int,
    item: str | None,
    quantity: Decimal,
    unit: str | None,
    price: Decimal,
    amount: Money,
    step: Fraction,
) -> EInvoiceLine:
    """The issuer may round quantity times price, up or down, to a multiple of `step`."""
    exact = Fraction(quantity) * Fraction(price)
    agrees = abs(exact - amount.exact) < step
    return EInvoiceLine(
        id=str(number),
        item=item,
        quantity=quantity,
        unit_code=unit,
        price=price,
        adjustment=amount * 0,
        amount=amount,
        recomputed=None if agrees else Money.rounded(exact, amount.currency),
    )


def discounted(goods: EInvoiceLine, discount: Money) -> EInvoiceLine:
    """Both formats give a discount a line of its own, with the opposite sign."""
    return goods.model_copy(
        update={
            "adjustment": goods.adjustment + discount,
            "amount": goods.amount + discount,
            "recomputed": goods.recomputed and goods.recomputed + discount,
        }
    )


def total_warnings(sales: Money, tax: Money, total: Money) -> list[str]:
    if sales + tax == total:
        return []
    return [
        text(
            "Sales of {sales} and tax of {tax} do not add up to the stated total of {total}.",
            sales=sales,
            tax=tax,
            total=total,
        )
    ]
