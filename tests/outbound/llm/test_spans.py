import asyncio
import logging

import pytest

from stepsign.outbound.llm.spans import LanguageModel
from tests.outbound.llm.scripted import HANG, Scripted, call

TEXT = "Gestern 18 € für das Geheimprojekt"


def spans(reply, kinds=("date", "money")):
    timeout = 0.01 if reply is HANG else 60
    return asyncio.run(LanguageModel(Scripted(reply), timeout).spans(TEXT, kinds))


@pytest.mark.parametrize(
    "reply",
    [
        {"date": "Gestern", "money": None},
        {"date": " Gestern ", "money": "  "},
        {"date": "Gestern", "money": "18.00 EUR"},
        {"date": "Gestern", "money": TEXT},
        {"date": "Gestern", "money": {"amount": 18}},
        {"date": "Gestern", "purpose": "Geheimprojekt", "status": "approved"},
        'Here you are:\n```json\n{"date": "Gestern"}\n```',
        '<think>Maybe ```json\n{"money": "18 €"}\n```</think>\n{"date": "Gestern"}',
        'The text says {"money": "18 €"}.\n</think>\n\n{"date": "Gestern"}',
    ],
)
def test_only_words_of_the_text_are_given_and_only_for_the_kinds_asked(reply):
    assert spans(reply) == {"date": "Gestern"}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (HANG, "no reply in 0.01 s"),
        (OSError(f"sk-secret was refused for {TEXT}"), "failed (OSError)"),
        (TEXT, "JSON"),
        ("", "JSON"),
        ('["Gestern"]', "JSON"),
        ('{"date": "Gest', "JSON"),
        ('<think>Maybe ```json\n{"date": "Gestern"}\n```', "JSON"),
        pytest.param("[" * 100_000, "JSON", id="nested"),
        (call("approve"), "JSON"),
    ],
)
def test_a_failure_gives_nothing_and_a_log_line_that_quotes_nothing(reply, cause, caplog):
    caplog.set_level(logging.DEBUG, "stepsign")
    assert spans(reply) == {}
    assert cause in caplog.text
    assert "Geheimprojekt" not in caplog.text
    assert "sk-secret" not in caplog.text


def test_no_request_is_made_for_nothing():
    chat = Scripted({})
    asyncio.run(LanguageModel(chat, 60).spans(TEXT, []))
    asyncio.run(LanguageModel(chat, 60).spans(" ", ["date"]))
    assert chat.asked == []
