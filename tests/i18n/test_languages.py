import pytest
from starlette.testclient import TestClient

from stepsign import create_app
from stepsign.i18n.languages import negotiate
from stepsign.processes.expense import expense


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("", "en"),
        ("fr, de-CH;q=0.8", "de"),
        ("en;q=0.5, de;q=0.9", "de"),
        ("de, en", "de"),
        ("de-AT, en;q=0.9, de;q=0.8", "de"),
        ("en ; Q=0.1, ZH-tw ; q=1.0", "zh-TW"),
        ("de;q=0", "en"),
        ("de;q=0.000, zh;q=0.001", "zh-CN"),
        ("en;q=0, *", "zh-CN"),
        ("en;q=0.2, zh;q=0, *;q=0.5", "de"),
        ("zh-CN;q=0, zh", "zh-TW"),
        ("de;q=much, zh-TW;q=0.1, en;q=7", "zh-TW"),
        ("zh", "zh-CN"),
        ("zh-SG", "zh-CN"),
        ("zh-Hans-HK", "zh-CN"),
        *((tag, "zh-TW") for tag in ("zh-Hant", "zh-Hant-HK", "zh-Hant-CN", "zh-HK", "zh-MO")),
    ],
)
def test_the_browsers_weights_count(header, expected):
    assert negotiate(header) == expected


@pytest.mark.parametrize(
    ("query", "settings", "expected"),
    [
        ("", {}, "de"),
        ("", {"language": "zh-TW"}, "zh-TW"),
        ("lang=en", {"language": "zh-TW"}, "en"),
        ("lang=<b>", {}, "de"),
    ],
)
def test_a_choice_beats_the_setting_and_that_the_browser(db, query, settings, expected):
    with TestClient(create_app(expense, db=db, **settings), "http://127.0.0.1") as browser:
        page = browser.get(f"/login?{query}", headers={"Accept-Language": "de"})
    assert f'<html lang="{expected}">' in page.text
