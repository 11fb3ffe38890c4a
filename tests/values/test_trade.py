"""The units and prices of the trade."""

from collections import Counter
from datetime import date

import pytest
from pydantic import TypeAdapter, ValidationError

from stepsign import freetext
from stepsign.i18n.catalogue import catalogue
from stepsign.values import Conventions, Money, Quantity, UnitPrice, ValueProblem, says_free
from stepsign.values.units import UNITS, factor

TAIWAN = Conventions(currency="TWD")
NAMES = {
    "month": "months|Monate|個月|个月|月|MON",
    "day": "days|Tage|天|DAY",
    "year": "yrs|Jahre|年|ANN",
    "lot": "lots|Los|批|LO",
    "lump_sum": "式|psch.|lump sum|LS",
    "job": "項|项",
    "service": "次|Mal|E48",
    "licence": "licenses|Lizenzen|授權",
    "pallet": "pallets|Paletten|棧板|托盘|XPX",
    "ream": "reams|Ries|令|RM",
    "bottle": "bottles|Fl.|XBO",
    "can": "cans|Dosen|罐|XCX",
    "case": "cases|Kästen|XCS",
    "piece": "瓶|C62",
}


@pytest.mark.parametrize(("unit", "names"), NAMES.items())
def test_a_unit_under_its_names(unit, names):
    for name in names.split("|"):
        assert str(Quantity.parse(f"3 {name}")) == f"3 {unit}"
        price = UnitPrice.parse(f"12 EUR/{name}")
        assert price.unit == unit
        assert price.stands_in(f"12 €/{name}")
        assert not price.stands_in("12 €/kg")
    assert unit == "piece" or [other for other in UNITS if factor(unit, other)] == [unit]


def test_no_name_has_two_units():
    names = Counter(
        name for unit in UNITS.values() for name in {*" ".join(unit[2:]).lower().split()}
    )
    assert {name for name, times in names.items() if times > 1} == {"瓶", "c62"}


@pytest.mark.parametrize("language", ["de", "zh-TW", "zh-CN"])
def test_every_unit_has_a_name_on_paper(language):
    assert all(f"unit\x04{unit}" in catalogue(language).messages for unit in UNITS)


PRICES = {
    "25900.00 TWD/t": "每公噸 2萬5,900元|每噸2萬5千9百元|每噸NT$25,900|25,900元/噸|2萬5900元/公噸"
    "|每公噸 2 萬 5,900 元|每噸單價 2萬5千9元|一噸2.59萬元|每公噸為新台幣２萬５，９００元",
    "25000.00 TWD/t": "2萬5元/噸|每噸2万5千元",
    "20005.00 TWD/t": "2萬零5元/噸",
    "120000000.00 TWD/lump_sum": "1億2,000萬元/式|一式 1億2千萬元",
    "12.00 EUR/piece": "12,- € pro Stück|pro Stück 12,– €",
    "12.00 EUR/100 piece": "je 100 Stk. 12,- €|12 € je 100 Stk.",
    "12.00 EUR/month": "€12 per month|12 € monatlich|12 € im Monat|每月12歐元|12 EUR a month",
}


@pytest.mark.parametrize(
    ("output", "text"), [(out, text) for out, texts in PRICES.items() for text in texts.split("|")]
)
def test_a_price_is_read_and_found(output, text):
    price = UnitPrice.parse(text, TAIWAN)
    assert str(price) == output
    assert price.stands_in(f"SS400 {text}，未稅", TAIWAN)


@pytest.mark.parametrize("price", ["5900 TWD/t", "20000 TWD/t", "2 TWD/t", "25900 TWD/kg"])
def test_part_of_a_number_is_not_the_price(price):
    assert not UnitPrice.parse(price).stands_in("每公噸 2萬5,900元")


@pytest.mark.parametrize("text", ["5700元一次付清", "5700 can be delivered", "5700元一年保固"])
def test_an_everyday_word_is_not_a_price_s_unit(text):
    assert UnitPrice.parse("5700 TWD/t").stands_in(text)


@pytest.mark.parametrize("number", ["2萬3萬", "2萬15000", "1億2千", "2.5萬900"])
def test_multipliers_out_of_order(number):
    with pytest.raises(ValueProblem):
        Money.parse(f"{number} TWD")


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("order 50 sheets within 3 days, in 2 cases", "quantity", "50 sheet"),
        ("請購鋼板50張，3月交貨，分2批", "quantity", "50 sheet"),
        ("買一批鋼板，3月要", "quantity", None),
        ("it is a case of urgency", "quantity", None),
        ("order 5 can openers", "quantity", "5 piece"),
        ("order 10 reams of paper", "quantity", "10 ream"),
        ("請購10罐油漆", "quantity", "10 can"),
        ("機票 2萬5,900元", "money", "25900.00 TWD"),
    ],
)
def test_in_a_sentence(text, kind, value):
    assert freetext.read(text, [kind], TAIWAN, date(2024, 1, 15), tense="future").get(kind) == value


def test_what_is_free_beside_a_price_is_not_the_goods():
    assert not any(map(says_free, ["5,800元，免費裁切", "NT$5,000 免費裁切", "2 EUR, cut gratis"]))
    assert all(map(says_free, ["0,00 € gratis", "贈品，運費 800元", "2 pcs gratis, worth 20 EUR"]))


def test_what_says_free():
    free = "Setup: free|free of charge|Muster kostenlos|免費|安装免费|(贈品)|Manual\tFree\t1"
    other = (
        "free shipping|duty free|lead-free solder|Shipping: free|versandkostenfrei|免運費|免費送貨"
        "|kostenloser Versand|not free of charge|非贈品|免費報價|buy 10 get 1 free|toll free"
    )
    assert [text for text in f"{free}|{other}".split("|") if says_free(text)] == free.split("|")


def test_a_zero_price_is_read_back_from_storage_but_not_from_an_answer():
    adapter = TypeAdapter(UnitPrice)
    assert adapter.validate_json('"0.00 EUR/piece"').amount == 0
    with pytest.raises(ValidationError):
        adapter.validate_python("0.00 EUR/piece", context=Conventions())
    with pytest.raises(ValueProblem):
        UnitPrice.parse("0.00 EUR/piece")
