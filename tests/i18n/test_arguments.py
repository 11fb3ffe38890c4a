"""What stands inside a text is in the reader's language too."""

from contextlib import closing

import pytest
from pydantic import BaseModel

from stepsign import Case, Process, Signer, create_app
from stepsign.i18n.catalogue import catalogue
from stepsign.i18n.text import Text
from stepsign.values import Money, Quantity, ValueProblem
from tests.web.site import log_in, submit

GERMAN = """
[messages]
"No page was found." = "Keine Seite gefunden."
"Unverified: {reason} Ask per {price_unit}." = "Ungeprüft: {reason} Je {price_unit} fragen."
"""


class Wish(BaseModel):
    title: str
    goods: Quantity
    cost: Money


class Checked(Wish):
    reason: str


class Remark(BaseModel):
    remark: str


def test_an_error_keeps_its_text():
    with pytest.raises(ValueProblem) as raised:
        Quantity.parse("much")
    shown, german = Text("{error}", error=raised.value), catalogue("de")
    assert german.show(shown) == german.show(raised.value.message) != shown


def test_a_kept_reason_a_unit_and_a_headline_reach_a_german_signer(tmp_path, db):
    (tmp_path / "de.toml").write_text(GERMAN, "utf-8")

    def warn(case, _):
        template = "Unverified: {reason} Ask per {price_unit}."
        case.warn(case.text(template, reason=case[ask].reason, price_unit=case[ask].goods.unit))

    wishes = Process("wishes", texts=tmp_path)

    @wishes.compute("ask", headline=lambda wish: (wish.title, wish.goods, wish.cost))
    def ask(case: Case, wish: Wish) -> Checked:
        return Checked(**dict(wish), reason=case.text("No page was found."))

    wishes.ask("award", Remark, check=warn, signers=[Signer("manager")])
    app = create_app(wishes, db=db)
    with closing(app.open()[0].store):
        asker, boss = log_in(app, "asker"), log_in(app, "boss", "manager")
        wish = {"title": "2 sheet", "goods": "50 張", "cost": "1234.5 EUR"}
        case = submit(asker, asker.get("/inbox/new/wishes"), "title", **wish).url.params["case"]
        submit(asker, asker.get(f"/inbox/{case}/award"), "remark", remark="Soon")

        page = boss.get(f"/inbox/{case}/award?lang=de")
        assert "Ungeprüft: Keine Seite gefunden. Je Tafel fragen." in page.text
        for path in (f"/inbox/{case}/award", "/inbox", "/ui", f"/ui/cases/{case}"):
            assert "2 sheet · 50 Tafeln · 1.234,50 EUR" in boss.get(path).text
