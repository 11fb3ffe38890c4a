import ast
import tomllib
from pathlib import Path
from string import Formatter

import pytest
from jinja2 import nodes
from starlette.requests import HTTPConnection

from stepsign.web import words
from stepsign.web.context import templates

WEB = Path(words.__file__).parent


def template_phrases():
    for name in templates.list_templates():
        tree = templates.parse(templates.loader.get_source(templates, name)[0])
        for call in tree.find_all(nodes.Call):
            said = getattr(call.node, "name", "") == "_" or getattr(call.node, "attr", "") == "say"
            if said and isinstance(call.args[0], nodes.Const):
                yield call.args[0].value


def code_phrases():
    for file in WEB.rglob("*.py"):
        for call in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(call, ast.Call) and getattr(call.func, "attr", "") in ("say", "fail"):
                constants = (arg.value for arg in call.args if isinstance(arg, ast.Constant))
                yield from (value for value in constants if isinstance(value, str))


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_every_phrase_in_use_is_in_the_catalogue():
    used = {*template_phrases(), *code_phrases()}
    assert "Log in" in used
    assert used - words.catalogue().keys() == set()


def test_every_phrase_has_each_language_with_the_same_placeholders():
    for file in (WEB / "texts").glob("*.toml"):
        for phrase, translations in tomllib.loads(file.read_text("utf-8")).items():
            assert translations.keys() == words.LANGUAGES.keys() - {"en"}, phrase
            for text in translations.values():
                assert text and placeholders(text) == placeholders(phrase), phrase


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
