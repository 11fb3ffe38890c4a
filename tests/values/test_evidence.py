import pytest

from stepsign.values import UnitPrice

HELD = {
    "5.32 CNY/kg": "熱軋鋼板 SS400 6mm 4x8 單價 5.32 RMB/kg|每公斤5.32元|¥5.32|RMB5.32/kg起|5,32"
    "|Price: 5.32.|0.73 USD 5.32 CNY|CNY 5.32 USD 0.73|5700 CNY/t 5.32 CNY/kg|5.32元包邮"
    "|單價(元/公斤): 5.32|5.32 all in|5.32元/千克|5.32 CNY / 0.73 USD",
    "5700 CNY/t": "5,700|5.700,00|５７００元／噸|5 700 RMB per ton|0.57万元/吨|4x8 5700 CNY/噸"
    "|5700 天津|5700 日照钢铁|5700 包钢|¥5700包邮|5700\t噸\t現貨|100\t5700",
    "5.5 CNY/kg": "5.50元/公斤|單價 5.5元/公斤",
    "570 CNY/t": "SS400 570 CNY",
    "2 EUR/100 piece": "2,- € je 100 Stück|€2.00/100 pcs|2,00 €/100 St.",
    "5700 EUR/t": "5.700 €/t",
}
NOT_HELD = {
    "5.32 CNY/kg": "15.32|5.321|5.32万|5.32 USD/kg|5.32 CNY/t|$5.32|5.32美元|每噸5.32元|5.32%"
    "|-5.32 CNY|5.32元/100公斤|5.32 CNY/barrel|5.32 kg|單價(元/噸): 5.32|5.32 Mio|5.32元/斤|"
    "|USD 5.32|5.32元一噸",
    "400 CNY/kg": "SS400|SS-400|400-500",
    "6 CNY/kg": "6mm|6 mm|2024-6-1|6月|6 天|6 天内|6天交貨|6 公斤起訂|6公斤現貨|6\t噸|6\tUSD",
    "4 CNY/kg": "4x8|4 × 8",
    "8 CNY/kg": "4x8|4 × 8",
    "700 CNY/t": "5,700|5 700",
    "5.7 CNY/t": "5,700 CNY/t",
    "5.7 EUR/t": "5.700 €/t",
    "100 EUR/piece": "2 EUR/100 piece|2 EUR per 100",
    "2 EUR/piece": "2 EUR/100 piece|2 EUR per 100|2 EUR/100",
}


@pytest.mark.parametrize(
    ("price", "text", "held"),
    [
        (price, text, table is HELD)
        for table in (HELD, NOT_HELD)
        for price, texts in table.items()
        for text in texts.split("|")
    ],
)
def test_stands_in(price, text, held):
    assert UnitPrice.parse(price).stands_in(text) is held


@pytest.mark.parametrize("filler", ["1", "1,", "111 ", " "])
def test_finds_a_price_after_long_filler(filler):
    assert UnitPrice.parse("5.32 CNY/kg").stands_in(filler * 50_000 + "; 5.32 CNY/kg")
