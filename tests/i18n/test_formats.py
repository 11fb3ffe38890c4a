"""Values as people read them, and type them back."""

from datetime import date
from decimal import Decimal
from itertools import product

import pytest
from pydantic import TypeAdapter, ValidationError

from stepsign.i18n.catalogue import catalogue
from stepsign.i18n.languages import LANGUAGES
from stepsign.i18n.text import Text
from stepsign.values import Conventions, Day, Money, Number, Quantity, UnitPrice
from stepsign.values.units import UNITS

AMOUNTS = ["1", "0.125", "1.125", "12.5", "1500", "150000", "1500.125", "1234567", "1.0625"]
FORMS = {
    "decimal": (Number, ["{}", "-{}"]),
    "money": (Money, ["{} KWD"]),
    "quantity": (Quantity, ["{} kg", "{} sheet"]),
    "unit_price": (UnitPrice, ["{} EUR/kg", "{} JPY/piece", "2 EUR/{} sheet"]),
}


@pytest.mark.parametrize(
    ("kind", "wire", "english", "german", "chinese"),
    [
        ("quantity", "50 sheet", "50 sheets", "50 Tafeln", "50 張"),
        ("quantity", "1 box", "1 box", "1 Karton", "1 箱"),
        ("quantity", "1500 kg", "1500 kg", "1500 kg", "1500 kg"),
        ("money", "-37246.24 CNY", "-37,246.24 CNY", "-37.246,24 CNY", "-37,246.24 CNY"),
        (
            "unit_price",
            "5.30 EUR/100 piece",
            "5.30 EUR/100 pieces",
            "5,30 EUR/100 Stück",
            "5.30 EUR/100 件",
        ),
        ("decimal", "1.125", "1.125", "1,1250", "1.125"),
        ("date", "2024-03-04", "Mar 4, 2024", "04.03.2024", "2024年3月4日"),
        ("money", "about 5", "about 5", "about 5", "about 5"),
    ],
)
def test_each_language_writes_a_value_in_its_way(kind, wire, english, german, chinese):
    shown = [catalogue(language).value(kind, wire) for language in ("en", "de", "zh-TW")]
    assert shown == [english, german, chinese]


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("kind", FORMS)
def test_a_shown_number_reads_back_under_any_decimal_mark(language, kind):
    adapter = TypeAdapter(FORMS[kind][0])
    for form, amount, mark in product(FORMS[kind][1], AMOUNTS, (None, ".", ",")):
        if (kind, amount) == ("money", "1.0625"):  # finer than the currency
            continue
        padded = amount + "0" * ("." in amount)  # which has one reading
        value = adapter.validate_python(form.format(padded))
        shown = catalogue(language).value(kind, adapter.dump_python(value, mode="json"))
        assert adapter.validate_python(shown, context=Conventions(decimal_mark=mark)) == value


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_shown_unit_reads_back(language):
    for unit, count in product(UNITS, (1, 2)):
        shown = catalogue(language).value("quantity", f"{count} {unit}")
        assert Quantity.parse(shown) == Quantity(Decimal(count), unit), shown


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_shown_date_is_never_read_as_another(language):
    shown, days = catalogue(language).value("date", "2024-03-04"), TypeAdapter(Day)
    for order in (None, "DMY", "MDY"):
        if (language, order) == ("de", "MDY"):
            with pytest.raises(ValidationError, match="may mean"):
                days.validate_python(shown, context=Conventions(date_order=order))
        else:
            read = days.validate_python(shown, context=Conventions(date_order=order))
            assert read == date(2024, 3, 4)


@pytest.mark.parametrize(
    ("language", "one", "two"),
    [("en", "1 day", "2 days"), ("de", "1 Tag", "2 Tage"), ("zh-CN", "1 天", "2 天")],
)
def test_a_count_chooses_the_form(language, one, two):
    texts = (Text("{count} day", "{count} days", count=count) for count in (1, 2))
    assert [catalogue(language).show(text) for text in texts] == [one, two]
