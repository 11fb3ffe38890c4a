from decimal import Decimal
from fractions import Fraction

import pytest

from stepsign.values import Money, Quantity, UnitPrice, ValueProblem


@pytest.mark.parametrize(
    ("quantity", "each", "price", "cost"),
    [
        ("50 sheet", "140.023461888 kg", "5.15 CNY/kg", "36056.04 CNY"),
        ("50 sheet", "140.023461888 kg", "5700 CNY/t", "39906.69 CNY"),
        ("10 piece", "2.5 kg", "100 EUR/kg", "2500.00 EUR"),
        ("110 kg", None, "5.15 EUR/kg", "566.50 EUR"),
        ("1 pack", "100 piece", "1 EUR/piece", "100.00 EUR"),
        ("50 piece", None, "2 EUR/100 piece", "1.00 EUR"),
        ("7 piece", None, "12 EUR/dozen", "7.00 EUR"),
        ("0 kg", None, "12 EUR/g", "0.00 EUR"),
    ],
)
def test_cost(quantity, each, price, cost):
    price = UnitPrice.parse(price)
    exact = price.cost(Quantity.parse(quantity), each and Quantity.parse(each))
    assert str(Money.rounded(exact, price.currency)) == cost


@pytest.mark.parametrize(
    ("unit", "each"), [("kg", None), ("piece", None), ("L", "140 kg"), ("kg", "0 kg")]
)
def test_sheets_do_not_convert_without_a_fitting_each(unit, each):
    with pytest.raises(ValueProblem) as caught:
        Quantity.parse("50 sheet").to(unit, each and Quantity.parse(each))
    assert caught.value.code == "unit_mismatch"


@pytest.mark.parametrize(
    ("exact", "output"),
    [
        (Decimal("0.125"), "0.13 EUR"),
        (Decimal("-0.125"), "-0.13 EUR"),
        (Decimal("-0.001"), "0.00 EUR"),
        (Fraction(500000, 11), "45455 JPY"),
        (1000000 / Fraction("159.2915"), "6277.80 USD"),
        (7000 * Fraction("1.5289"), "10702.30 USD"),
        (Fraction("773.41") * Fraction("1.19"), "920.36 EUR"),
    ],
)
def test_rounds_half_away_from_zero(exact, output):
    assert str(Money.rounded(exact, output[-3:])) == output


def test_sums_keep_every_digit():
    large, cent = Money.parse("1" * 30 + " EUR"), Money.parse("0.01 EUR")
    assert str(-(large + cent)) == "-" + "1" * 30 + ".01 EUR"
    assert large - cent < large <= large < large + cent


@pytest.mark.parametrize("operation", ["add", "sub", "lt", "le", "gt", "ge"])
def test_currencies_do_not_mix(operation):
    with pytest.raises(ValueProblem, match="differ in currency"):
        getattr(Money.parse("1 EUR"), f"__{operation}__")(Money.parse("1 USD"))


def test_values_are_frozen_and_hashable():
    assert len({Money.parse("€5"), Money.parse("5,00 EUR"), Money.parse("5 USD")}) == 2
    with pytest.raises(AttributeError):
        Money.parse("€5").amount = Decimal(6)
