import pytest

from stepsign.core.errors import StepsignError
from stepsign.processes.quote import quote
from stepsign.testing import Harness

TIERS = [{"at_least": "1 t", "percent": "7.5"}, {"at_least": "100 kg", "percent": 5}]
WIRE = {"price": "1.005 EUR/kg", "tiers": TIERS}
ASKED = {"product": "銅線 A", "quantity": "1 kg", "stock": "1 t"}


@pytest.fixture(scope="module")
def agent():
    with Harness(quote, quote={"products": {"銅線 A": WIRE}}) as harness:
        yield harness.agent("bot")


@pytest.mark.parametrize(
    ("quantity", "subtotal", "discount", "total", "short"),
    [
        ("1 kg", "1.01", "0.00", "1.01", False),
        ("99 kg", "99.50", "0.00", "99.50", False),
        ("100 公斤", "100.50", "5.02", "95.48", False),
        ("1 t", "1005.00", "75.37", "929.63", False),
        ("1001 kg", "1006.01", "75.46", "930.55", True),
    ],
)
def test_tiers_rounding_and_stock(agent, quantity, subtotal, discount, total, short):
    reply = agent.open(ASKED | {"product": " 銅線　ａ", "quantity": quantity})
    quoted = reply.results["quotation"]
    assert reply.state == "completed" and quoted["product"] == "銅線 A"
    amounts = [quoted[name] for name in ("subtotal", "discount", "total")]
    assert amounts == [f"{amount} EUR" for amount in (subtotal, discount, total)]
    assert quoted["short_stock"] == bool(quoted["note"]) == short
    assert not quoted["sample_prices"]


@pytest.mark.parametrize(
    ("field", "value", "code"),
    [
        ("product", "steel plate", "unknown_product"),  # the samples are off
        ("quantity", "0 kg", "invalid"),
        ("quantity", "3 sheet", "unit_mismatch"),
        ("stock", "3 m", "unit_mismatch"),
    ],
)
def test_a_refusal_uses_no_number(agent, field, value, code):
    first = agent.open(ASKED).results["quotation"]["number"]
    refused = agent.open(ASKED | {field: value})
    assert [(error.field, error.code) for error in refused.errors] == [(field, code)]
    mended = agent.send(refused.case_id, ASKED).results["quotation"]["number"]
    assert int(mended[2:]) == int(first[2:]) + 1


def test_sample_prices_say_so():
    with Harness(quote, language="de") as harness:
        asked = {"product": "steel plate", "quantity": "80 Tafeln", "stock": "0 Tafeln"}
        quoted = harness.agent("bot").open(asked).results["quotation"]
    assert (quoted["number"], quoted["total"]) == ("Q-000001", "7326.40 USD")
    assert quoted["sample_prices"] and quoted["short_stock"]
    assert "Beispielpreise" in quoted["note"] and "Bestand reicht nicht" in quoted["note"]


@pytest.mark.parametrize(
    ("products", "said"),
    [
        ({"a": WIRE, "A": WIRE}, "one product"),
        ({"a": WIRE | {"tiers": [*TIERS, {"at_least": "1000 kg", "percent": 1}]}}, "two tiers"),
        ({"a": WIRE | {"tiers": [{"at_least": "1 m", "percent": 1}]}}, "quote.products.a.*kg"),
        ({"a": WIRE | {"tiers": [{"at_least": "1 kg", "percent": 100}]}}, "tiers.0.percent"),
    ],
)
def test_a_bad_price_list_stops_the_start(products, said):
    with pytest.raises(StepsignError, match=said):
        Harness(quote, quote={"products": products})
