"""A quantity that is copied from a page is read as the one that was shown."""

from decimal import Decimal
from typing import get_args

import pytest

from stepsign.i18n.catalogue import Language, catalogue
from stepsign.values import Quantity, UnitPrice
from stepsign.values.units import UNITS


@pytest.mark.parametrize(
    ("language", "one", "several"),
    [
        ("en", "1 sheet", "50 sheets"),
        ("de", "1 Tafel", "50 Tafeln"),
        ("zh-TW", "1 張", "50 張"),
        ("zh-CN", "1 张", "50 张"),
    ],
)
def test_a_unit_has_the_readers_word(language, one, several):
    assert catalogue(language).value("quantity", "1 sheet") == one
    assert catalogue(language).value("quantity", "50 sheet") == several


@pytest.mark.parametrize("language", get_args(Language))
def test_each_unit_is_read_back(language):
    show = catalogue(language).value
    for unit in UNITS:
        for amount in map(Decimal, ("1", "50", "2.5", "1234.5")):
            assert Quantity.parse(show("quantity", f"{amount} {unit}")) == Quantity(amount, unit)
        price = UnitPrice.parse(show("unit_price", f"5.32 EUR/{unit}"))
        assert price == UnitPrice(Decimal("5.32"), "EUR", unit)
