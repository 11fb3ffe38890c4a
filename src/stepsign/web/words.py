"""Which language a reader gets."""

from starlette.requests import HTTPConnection

from stepsign.i18n.catalogue import Language

LANGUAGES: dict[Language, str] = {
    "en": "English",
    "zh-TW": "繁體中文",
    "zh-CN": "简体中文",
    "de": "Deutsch",
}
COOKIE = "stepsign_language"

_TRADITIONAL = ("zh-tw", "zh-hk", "zh-mo", "zh-hant")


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
