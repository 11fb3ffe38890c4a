"""Texts keep their meaning when the server's language changes."""

import json
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, ValidationError

from stepsign import Case, Database, Problem, Process, Query, Signer
from stepsign.audit.verify import verify_all
from stepsign.i18n.catalogue import catalogue
from stepsign.i18n.text import Text
from stepsign.outbound.errors import FetchError
from stepsign.testing import Harness
from stepsign.values import Money, Quantity

GERMAN = """
[messages]
"{cost} is over {limit}." = "{cost} liegt über {limit}."
"Costs {cost}." = "Kostet {cost}."
"{rate:.2f} of {cost.currency} on {day:%d.%m.} for {name!r}" = "{name!r}: {rate:.1f} {cost.amount}"
"""


class Wish(BaseModel):
    cost: Money


class Grant(Wish):
    note: str


class Limit(BaseModel):
    n: int


@Query
def limit(db: Database, case: Case, answer: Wish) -> Money:
    [cases] = db.select(Limit, "SELECT 1 + COUNT(*) AS n FROM cases WHERE id <> :id", id=case.id)
    return Money(Decimal(cases.n), "EUR")


@pytest.fixture
def texts(tmp_path):
    (tmp_path / "de.toml").write_text(GERMAN, "utf-8")
    return tmp_path


@pytest.fixture
def half_signed(run, texts):
    """A proposal that was made in English, and its last signer on a German server."""
    fund = Process("fund", texts=texts)

    @fund.compute("grant", needs=[limit], signers=[Signer("manager"), Signer("finance")])
    def grant(case: Case, wish: Wish) -> Grant:
        over = case.text("{cost} is over {limit}.", cost=wish.cost, limit=case[limit])
        case.warn(over, acknowledge="limit")
        return Grant(cost=wish.cost, note=case.text("Costs {cost}.", cost=wish.cost))

    english = run(fund)
    case = english.agent("clerk").open({"cost": "1200 EUR"}).accepted().case_id
    english.person("manager", "manager").sign(case, acknowledge=["limit"]).accepted()
    german = run(fund, language="de")
    return german, german.person("finance", "finance"), case


def test_a_signature_outlasts_a_change_of_language(half_signed):
    german, finance, case = half_signed
    done = finance.sign(case, acknowledge=["limit"]).accepted()
    assert done.state == "completed"
    assert done.results["grant"] == {"cost": "1200.00 EUR", "note": "Costs 1200.00 EUR."}
    signers = german.sql("SELECT signer FROM signatures WHERE NOT void ORDER BY signer")
    assert signers == [{"signer": "finance"}, {"signer": "manager"}]


def test_a_warning_with_another_argument_is_proposed_anew(half_signed):
    german, finance, case = half_signed
    german.agent("other").open({"cost": "5 EUR"}).accepted()  # which raises the limit
    again = finance.sign(case, acknowledge=["limit"])
    assert [problem.code for problem in again.errors] == ["stale"]
    [waiting] = again.open
    assert waiting["signed_by"] == []
    assert [w["text"] for w in waiting["warnings"]] == ["1200.00 EUR liegt über 2.00 EUR."]


def test_a_ledger_with_texts_verifies(half_signed):
    german, finance, case = half_signed
    assert finance.sign(case).errors[0].message == "Bestätigen Sie die Warnung zu: limit."
    finance.sign(case, acknowledge=["limit"]).accepted()
    ledger = json.dumps(german.sql("SELECT payload FROM ledger"))
    assert "{cost} is over {limit}." in ledger
    assert "Acknowledge the warning about: {names}." in ledger
    assert list(verify_all(german._engine.store)) == [(case, [])]


@pytest.mark.parametrize(
    ("language", "said"), [("en", "0.13 of EUR on 05.01. for 'Li'"), ("de", "'Li': 0.1 1200.00")]
)
def test_a_template_is_filled_as_str_format_fills_it(texts, language, said):
    def check(case, wish):
        template = "{rate:.2f} of {cost.currency} on {day:%d.%m.} for {name!r}"
        text = case.text(template, rate=0.126, cost=wish.cost, day=date(2030, 1, 5), name="Li")
        yield Problem("cost", "invalid", text)

    fund = Process("fund", texts=texts)
    fund.ask("wish", Wish, check=check)
    with Harness(fund, language=language) as harness:
        assert harness.agent("clerk").open({"cost": "1200 EUR"}).errors[0].message == said


class Order(BaseModel):
    count: int
    share: Annotated[Decimal, Field(gt=0)]
    code: Annotated[str, Field(max_length=2)]
    colour: Literal["red", "green", "blue"]
    day: date
    quantity: Quantity


WRONG = {
    "count": "x",
    "share": 0,
    "code": "abc",
    "colour": "pink",
    "day": "soon",
    "quantity": "3 ton",
}


def refusals(language):
    shop = Process("shop")
    shop.ask("order", Order)
    with Harness(shop, language=language) as harness:
        return [problem.message for problem in harness.agent("clerk").open(WRONG).errors]


def test_pydantics_messages_keep_their_english():
    with pytest.raises(ValidationError) as error:
        Order.model_validate(WRONG)
    assert refusals("en") == [detail["msg"] for detail in error.value.errors()]


def test_a_bad_field_is_refused_in_the_servers_language():
    assert refusals("de") == [
        "Geben Sie eine ganze Zahl an.",
        "Der Wert muss größer als 0 sein.",
        "Der Text darf höchstens 2 Zeichen haben.",
        "Wählen Sie 'red', 'green' oder 'blue'.",
        "Geben Sie ein gültiges Datum an.",
        "'ton' kann t (1000 kg), short_ton (907 kg) oder long_ton (1016 kg) bedeuten. "
        "Schreiben Sie eines davon, oder stellen Sie ton ein.",
    ]


def test_an_error_keeps_its_text_inside_another():
    error = FetchError("timeout", Text("{host} took too long to reply.", host="a.example"))
    said = catalogue("zh-TW").show(Text("{cause} Trying again.", cause=str(error)))
    assert said == "a.example 回應逾時。正在重試。"
