from datetime import date, datetime
from decimal import Decimal

import pytest
from pydantic import BaseModel, TypeAdapter, ValidationError

from stepsign.values import Conventions, Currency, Day, Money, Number, Quantity, UnitPrice

ADAPTERS = {kind: TypeAdapter(kind) for kind in (Money, Quantity, UnitPrice, Day, Currency, Number)}


def read(kind, text, **settings):
    return ADAPTERS[kind].validate_python(text, context=Conventions(**settings))


def refusal(kind, text, **settings):
    with pytest.raises(ValidationError) as caught:
        read(kind, text, **settings)
    return caught.value.errors()[0]


TYPED = [
    (UnitPrice, "5.32 CNY/kg", "RMB 5.32/kg|5.32 rmb / KG|5.32元/公斤|每公斤5.32元|¥5.32/千克"),
    (UnitPrice, "5.32 CNY/kg", "5.32元每公斤|5.32元一公斤|人民幣5.32元／㎏|5.32 CNY per KGM"),
    (UnitPrice, "0.125 USD/piece", "0.125 USD/pc|US$0.125 each|0,125 USD je Stk."),
    (UnitPrice, "2.00 EUR/100 piece", "2,- € pro 100 Stück|€2/100pcs|2欧元/百个|每100個2歐元"),
    (UnitPrice, "5700.00 CNY/t", "5,700 CNY/t|5700 CNY/噸|0.57万元/吨|5 700 RMB per metric ton"),
    (Money, "1234.00 TWD", "NT$1,234|新台幣1,234元整|1234 twd"),
    (Money, "1234.50 EUR", "1.234,50 €|€1,234.50|1\u202f234,5 Euro|EUR 1’234.50|1\u00a0234,50€"),
    (Money, "38000.00 CNY", "3.8万元|3.8萬 RMB|38千元|38000元人民币"),
    (Money, "-20.00 EUR", "-20.00 €|−€20|EUR -20|-20,- €"),
    (Quantity, "1.5 kg", "1,5 kg|1.50 Kilo|1.5千克|１．５公斤|1.500公斤"),
    (Quantity, "1000 piece", "1.000 Stück|1,000 pcs|1,000個|1千件|1000 H87"),
    (Quantity, "1000 piece", "1.000 St.|1000塊|1000条"),
    (Quantity, "3 drum", "3桶|3 drums|3 Fässer"),
    (UnitPrice, "35.00 CNY/bag", "35元/袋|35块一袋"),
    (Day, "2024-01-15", "113/01/15|113.1.15|2024-01-15 00:00:00|2024-01-15T00:00:00.000Z"),
    (Quantity, "2 m2", "2 m²|2㎡|2 qm|2平方公尺"),
    (Day, "2024-01-15", "15. Januar 2024|Jan 15, 2024|2024/1/15|2024年1月15日|民國113年1月15日"),
    (Day, "2024-01-15", "15.01.2024|1/15/2024|15th of January 2024|15-Jan-2024|20240115"),
    (Day, "2024-04-03", "03.04.2024"),
    (Currency, "CNY", "RMB|人民幣|cny|元"),
    (Currency, "TWD", "NT$"),
    (Currency, "EUR", "euro| € "),
    (Number, "1234.5", "1.234,50|1,234.5|1234,5"),
]


@pytest.mark.parametrize(
    ("kind", "text", "output"),
    [(kind, text, output) for kind, output, texts in TYPED for text in texts.split("|")],
)
def test_reads_as_people_type(kind, text, output):
    assert str(read(kind, text, currency="CNY")) == output


@pytest.mark.parametrize(
    ("kind", "text", "named", "setting", "output"),
    [
        (Day, "03/04/2024", "2024-03-04", {"date_order": "DMY"}, "2024-04-03"),
        (Day, "03/04/2024", "2024-04-03", {"date_order": "MDY"}, "2024-03-04"),
        (Quantity, "3 斤", "500 g", {"jin": 600}, "3 taijin"),
        (Quantity, "2 ton", "short_ton", {"ton": "metric"}, "2 t"),
        (Money, "¥500", "CNY or JPY", {"currency": "JPY"}, "500 JPY"),
        (Money, "２０ 元", "CNY", {"currency": "TWD"}, "20.00 TWD"),
        (Money, "1.234 €", "1234 or 1.234", {"decimal_mark": ","}, "1234.00 EUR"),
        (Money, "1.234 EUR", "1234 or 1.234", {"decimal_mark": ","}, "1234.00 EUR"),
        (Money, "1,234 KWD", "1234 or 1.234", {"decimal_mark": ","}, "1.234 KWD"),
        (Quantity, "1,234 kg", "1234 or 1.234", {"decimal_mark": "."}, "1234 kg"),
        (Quantity, "1.500 kg", "1500 or 1.5", {"decimal_mark": "."}, "1.5 kg"),
        (UnitPrice, "1,799 €/L", "1799 or 1.799", {"decimal_mark": ","}, "1.799 EUR/L"),
        (Number, "1,500", "1500 or 1.5", {"decimal_mark": ","}, "1.5"),
    ],
)
def test_ambiguous_until_a_setting_decides(kind, text, named, setting, output):
    error = refusal(kind, text, currency="EUR")
    assert error["type"] == "ambiguous"
    assert named in error["msg"]
    assert next(iter(setting)) in error["msg"]
    assert str(read(kind, text, **setting)) == output


def test_a_setting_does_not_overrule_the_spelling():
    assert refusal(Quantity, "1.500 kg", decimal_mark=",")["type"] == "ambiguous"
    assert refusal(Day, "03.04.2024", date_order="MDY")["type"] == "ambiguous"


INVALID = [
    (Money, ["5", 5, 5.5, None, "", "NaN EUR", "1e400 EUR", "1.2345 EUR", "0.5 JPY", "5 XAU"]),
    (Money, ["€5 USD", "1,23,4 EUR", "10² EUR", "--5 EUR", "5 {x}", "9" * 31 + " EUR", "1" * 999]),
    (UnitPrice, ["5.32", "NaN", "1e400", "0 CNY/kg", "-1 CNY/kg", "5 CNY", "5/kg", "5 CNY/0 kg"]),
    (Quantity, ["50", "-1 kg", "3 parsec", "1e3 kg", "1½ kg", "1 2 kg"]),
    (Day, ["2024-02-30", "13/13/2024", "1/2/24", "today", 1, datetime.fromisoformat("2024-01-15")]),
    (Currency, ["XYZ", ""]),
    (Number, ["NaN", "1e400", 0.1, True, Decimal("Infinity"), Decimal("1e999999")]),
]


@pytest.mark.parametrize(
    ("kind", "value"), [(kind, value) for kind, values in INVALID for value in values]
)
def test_invalid(kind, value):
    assert refusal(kind, value)["type"] == "invalid"


def test_as_fields_of_a_model():
    class Line(BaseModel):
        freight: Money | None = None
        quantity: Quantity
        price: UnitPrice
        due: Day
        rate: Number | None = None

    line = Line(freight="€5", quantity="50 張", price="1 RMB/kg", due=date(2024, 1, 15), rate=19.0)
    assert line.model_dump(mode="json") == {
        "freight": "5.00 EUR",
        "quantity": "50 sheet",
        "price": "1.00 CNY/kg",
        "due": "2024-01-15",
        "rate": "19",
    }
    assert line.model_dump()["freight"] == Money(Decimal(5), "EUR")
    assert Line(**line.model_dump()) == Line.model_validate_json(line.model_dump_json()) == line
    assert line.model_copy(deep=True) == line
    for mode in ("validation", "serialization"):
        fields = Line.model_json_schema(mode=mode)["properties"]
        formats = [fields[name]["format"] for name in ("quantity", "price", "due")]
        assert formats == ["quantity", "unit-price", "date"]
