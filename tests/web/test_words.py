import pytest
from starlette.requests import HTTPConnection

from stepsign.web import words


@pytest.mark.parametrize(
    ("query", "browser", "configured", "expected"),
    [
        ("", "fr, de-CH;q=0.8", None, "de"),
        ("", "zh-Hant-HK", None, "zh-TW"),
        ("", "zh", None, "zh-CN"),
        ("", "de", "zh-TW", "zh-TW"),
        ("lang=en", "de", "zh-TW", "en"),
        ("lang=<b>", "", None, "en"),
    ],
)
def test_the_choice_of_language(query, browser, configured, expected):
    headers = [(b"accept-language", browser.encode())]
    request = HTTPConnection({"type": "http", "query_string": query.encode(), "headers": headers})
    assert words.language_of(request, configured) == expected
