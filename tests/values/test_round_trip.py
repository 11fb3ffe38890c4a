from decimal import Decimal
from functools import cache

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from stepsign.values import Conventions, Day, Money, Number, Quantity, UnitPrice, ValueProblem
from stepsign.values.units import UNITS

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)
currencies = st.sampled_from(["CNY", "EUR", "USD", "JPY", "KWD", "CLF", "ALL"])
units = st.sampled_from(list(UNITS))
conventions = st.builds(
    Conventions,
    st.none() | currencies,
    st.sampled_from([None, "DMY", "MDY"]),
    st.sampled_from([None, ".", ","]),
    st.sampled_from([None, "metric", "short", "long"]),
    st.sampled_from([None, 500, 600]),
)
# Half of these have the shape 1.234, which could also be a thousand times as much.
numbers = st.builds("{}E-3".format, st.integers(1000, 999999)).map(Decimal) | st.builds(
    "{}E-{}".format, st.integers(1, 10**29), st.integers(0, 30)
).map(Decimal)
prices = st.builds(UnitPrice, numbers, currencies, units, st.just(Decimal(1)) | numbers)
money = st.builds(Money.rounded, numbers | numbers.map(Decimal.copy_negate), currencies)
NUMBER, DAY = TypeAdapter(Number), TypeAdapter(Day)
_adapter = cache(TypeAdapter)


@seeded
@given(money | prices | st.builds(Quantity, numbers, units), conventions)
@example(Quantity(Decimal("100.002"), "m"), Conventions(decimal_mark=","))
@example(Quantity(Decimal("1.500"), "kg"), Conventions(decimal_mark=","))
def test_output_reads_back_under_any_conventions(value, conventions):
    assert type(value).parse(str(value), conventions) == value


@seeded
@given(numbers, st.dates().filter(lambda day: day.year >= 1000), conventions)
def test_numbers_and_days_read_back(number, day, conventions):
    for adapter, value in ((NUMBER, number), (DAY, day)):
        assert adapter.validate_json(adapter.dump_json(value), context=conventions) == value


@seeded
@given(st.builds(UnitPrice, numbers, currencies, units), conventions)
def test_a_price_stands_in_its_own_output(price, conventions):
    assert price.stands_in(f"Plate: {price}, delivered", conventions)


@seeded
@given(st.lists(st.sampled_from([*"0159.,' -/万千元€每²\n", "000", "kg", "EUR"]), max_size=9))
def test_any_text_is_read_or_refused(pieces):
    for kind in (Money, Quantity, UnitPrice):
        try:
            value = kind.parse("".join(pieces))
        except ValueProblem as problem:
            assert problem.code in ("invalid", "ambiguous")
        else:
            assert kind.parse(str(value)) == value


@seeded
@given(money | prices | st.builds(Quantity, numbers, units), conventions)
def test_a_field_reads_output_as_the_grammar_does(value, conventions):
    read = _adapter(type(value)).validate_python(str(value), context=conventions)
    assert repr(read) == repr(value) == repr(type(value).parse(str(value), conventions))


def test_a_price_of_zero_is_read_when_stored_and_refused_when_typed():
    assert _adapter(UnitPrice).validate_python("0.00 EUR/kg").amount == 0
    with pytest.raises(ValidationError, match="above zero"):
        _adapter(UnitPrice).validate_python("0.00 EUR/kg", context=Conventions())
