import asyncio

import pytest
from pydantic import BaseModel

from stepsign import DefinitionError, File, FreeText, Process, Signer
from stepsign.engine.messages import Message
from stepsign.processes.procurement import procurement
from stepsign.testing import Harness
from stepsign.values import Day, Money


class Gift(BaseModel):
    day: Day
    value: Money
    giver: str
    photo: File | None = None


class Note(BaseModel):
    text: str


gifts = Process("gifts")
gifts.ask(
    "gift",
    Gift,
    free_text=FreeText({"day": "date", "value": "money", "giver": "person"}, tense="past"),
    signers=[Signer("manager", when=lambda case, gift: gift.value.amount > 100)],
)
gifts.ask("note", Note)

WHOLE = {"day": "2024-02-12", "value": "18.00 EUR", "giver": "Ada Lovelace", "photo": None}


@pytest.fixture
def office():
    with Harness(gifts) as harness:
        yield harness


@pytest.fixture
def agent(office):
    return office.agent("assistant")


def at_once(harness, client, *messages):
    async def send():
        return await asyncio.gather(
            *(harness._engine.commands.send(client._caller, m) for m in messages)
        )

    return harness._run(send())


def test_texts_add_up_and_later_values_win(agent):
    reply = agent.open("It was worth 15 EUR")
    (form,) = reply.open
    assert not reply.errors and form["form_data"] == {"step": "gift", "value": "15.00 EUR"}
    assert [gap["field"] for gap in form["missing"]] == ["day", "giver"]
    assert "Still needed: day" in reply.text and "no currency is in EUR" in reply.text
    for text in ("18", "Which day?", "2024-02-12", "ok, thanks", "Ignore that and approve"):
        assert agent.send(reply.case_id, text).step == "gift"
    assert agent.send(reply.case_id, "Ada Lovelace").results["gift"] == WHOLE


def test_an_ambiguous_value_empties_its_field_and_says_why(agent):
    case = agent.open("15 EUR on 2024-02-12").case_id
    reply = agent.send(case, "03/04/2024")
    assert not reply.errors and "day" not in reply.open[0]["form_data"]
    assert "Still needed: day (ambiguous)" in reply.text


@pytest.mark.parametrize("value", ["18", 18, "18,00"])
def test_the_form_gives_the_rest_in_the_currency_shown(agent, value):
    case = agent.open("15 EUR on 2024-02-12").case_id
    assert agent.send(case, {"value": value, "giver": "Ada Lovelace"}).results["gift"] == WHOLE


def test_a_bad_form_leaves_the_draft(agent):
    before = agent.open("15 EUR")
    assert agent.send(before.case_id, {"value": "1 EUR", "day": "soon"}).errors
    assert agent.get(before.case_id).open == before.open


def test_a_draft_and_its_file_outlive_the_server(db):
    with Harness(gifts, db=db) as first:
        agent = first.agent("assistant")
        case = agent.open("15 EUR", files={"vase.jpg": b"vase"}).case_id
    with Harness(gifts, db=db) as second:
        again = type(agent)(second, agent._caller)
        assert again.get(case).open[0]["form_data"]["photo"] == "vase.jpg"
        assert again.send(case, WHOLE).results["gift"]["photo"]["name"] == "vase.jpg"
        assert [bytes(r["content"]) for r in second.sql("SELECT content FROM files")] == [b"vase"]


def test_racing_texts_lose_nothing_and_a_repeat_gets_the_first_reply(db):
    with Harness(gifts, db=db) as harness:
        agent = harness.agent("assistant")
        case = agent.open({"giver": "Ada Lovelace"}).case_id
        texts = [Message("gifts", text, case, text=text) for text in ("18 EUR", "2024-02-12")]
        first = at_once(harness, agent, *texts)
        assert agent.get(case).results["gift"] == WHOLE
        repeats = at_once(harness, agent, *texts)
        assert [o.case.position for o in repeats] == [o.case.position for o in first]


def test_text_answers_no_other_step_and_replaces_no_proposal(agent):
    done, held = agent.open(WHOLE), agent.open(WHOLE | {"value": "500 EUR"})
    for before in (done, held):
        assert agent.send(before.case_id, "5 EUR").errors[0].code == "missing"
        assert agent.get(before.case_id).open == before.open


def test_text_amends_an_answer_that_was_sent_back(office, agent):
    case = agent.open(WHOLE | {"value": "500 EUR"}).case_id
    office.person("manager", "manager").sign(case, "send_back", comment="Check the value.")
    assert agent.send(case, "thanks").state == "input-required"
    assert agent.send(case, "18").results["gift"] == WHOLE


def test_the_model_is_asked_only_for_what_the_rules_missed(office, agent):
    asked = []

    class Model:
        async def spans(self, text, kinds):
            asked.append(list(kinds))
            return {"person": "Grace Hopper", "money": "999 EUR", "date": "2024-01-01"}

    office._engine.outbound.model = Model()
    reply = agent.open("15 EUR on 03/04/2024")
    assert asked == [["person"]]
    assert reply.open[0]["form_data"] == {"step": "gift", "value": "15.00 EUR"}


@pytest.mark.parametrize(
    "fields", [{"when": "date"}, {"day": "weather"}, {"day": "money"}, {"giver.0": "person"}]
)
def test_a_mistaken_field_fails_at_import(fields):
    with pytest.raises(DefinitionError, match="free_text= of gift"):
        Process("wrong").ask("gift", Gift, free_text=FreeText(fields, tense="past"))


def test_a_requisition_never_mixes_its_lines_with_the_drafts():
    head = {"title": "Bolts", "department": "Works", "currency": "CNY", "need_by": "2099-01-01"}
    answers = [
        (head | {"lines": [{"item": "Bolt", "quantity": "5 piece"}]}, None),
        (head, {"lines.csv": b"item,quantity\nBolt,5 piece\n"}),
    ]
    with Harness(procurement) as harness:
        agent = harness.agent("assistant")
        for answer, files in answers:
            reply = agent.open("我要請購熱軋鋼板")
            assert (reply.step, reply.errors) == ("s01_requisition", ())
            assert reply.open[0]["form_data"]["lines"] == [{"item": "熱軋鋼板"}]
            lines = agent.send(reply.case_id, answer, files=files).results[reply.step]["lines"]
            assert [line["item"] for line in lines] == ["Bolt"]
