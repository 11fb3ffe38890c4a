"""Which of our languages a reader asks for."""

import re

from stepsign.i18n.catalogue import Language

LANGUAGES: dict[Language, str] = {
    "en": "English",
    "zh-TW": "繁體中文",
    "zh-CN": "简体中文",
    "de": "Deutsch",
}

_RANGE = re.compile(r"([a-z0-9*-]+)(?:\s*;\s*q=(0(?:\.[0-9]*)?|1(?:\.0*)?))?")


def matching(tag: str) -> list[Language]:
    """Those that a language tag stands for, the likeliest first."""
    language, *subtags = tag.lower().split("-")
    if language != "zh":
        return [each for each in LANGUAGES if language in (each, "*")]
    if not subtags:
        return ["zh-CN", "zh-TW"]
    # A script stands before a region, and decides: zh-Hans-HK is simplified.
    return ["zh-TW"] if subtags[0] in ("hant", "tw", "hk", "mo") else ["zh-CN"]


def negotiate(accept_language: str) -> Language:
    """By the header's weights (RFC 9110, 12.5.4). A weight of 0 rules a language out."""
    ranges = (_RANGE.fullmatch(part.strip()) for part in accept_language.lower().split(","))
    weighed = [(found[1], float(found[2] or 1)) for found in ranges if found]
    weights: dict[Language, tuple[float, int]] = {}
    # A tag for one language overrules one for several, such as `zh` or `*`.
    for breadth in range(len(LANGUAGES), 0, -1):
        for place, (tag, weight) in sorted(enumerate(weighed), key=lambda e: (e[1][1], -e[0])):
            if len(languages := matching(tag)) == breadth:
                weights |= dict.fromkeys(languages, (weight, -place if weight else 0))

    def rank(language: Language) -> tuple[float, int, bool]:
        weight, place = weights.get(language, (0, 1))  # unnamed is better than ruled out
        return weight, place, language != "zh-TW"

    return max(LANGUAGES, key=rank)
