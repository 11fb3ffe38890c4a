"""The pages' own words. Each file in texts/ maps an English phrase to its translations."""

import tomllib
from functools import cache
from pathlib import Path

from starlette.requests import HTTPConnection

from stepsign.i18n.process_texts import Language

LANGUAGES: dict[Language, str] = {
    "en": "English",
    "zh-TW": "繁體中文",
    "zh-CN": "简体中文",
    "de": "Deutsch",
}
COOKIE = "stepsign_language"

_TRADITIONAL = ("zh-tw", "zh-hk", "zh-mo", "zh-hant")


@cache
def catalogue() -> dict[str, dict[str, str]]:
    files = sorted((Path(__file__).parent / "texts").glob("*.toml"))
    return {k: v for file in files for k, v in tomllib.loads(file.read_text("utf-8")).items()}


def translate(language: Language, phrase: str, /, **values: object) -> str:
    translated = catalogue().get(phrase, {}).get(language, phrase)
    return translated.format(**values) if values else translated


def language_of(request: HTTPConnection, configured: Language | None) -> Language:
    """The reader's own choice, else the server's setting if it has one, else the browser's."""
    wishes = [request.query_params.get("lang"), request.cookies.get(COOKIE), configured]
    wishes += request.headers.get("accept-language", "").split(",")
    for wish in filter(None, wishes):
        tag = wish.partition(";")[0].strip().lower()
        if tag.startswith(_TRADITIONAL):
            return "zh-TW"
        for language in ("en", "zh-CN", "de"):
            if tag.partition("-")[0] == language[:2]:
                return language
    return "en"
