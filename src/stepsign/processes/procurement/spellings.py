"""When two spellings name the same vendor or document."""

import re
import unicodedata

_LEGAL_FORMS = {
    *("co", "company", "corp", "corporation", "inc", "incorporated", "llc", "ltd", "limited"),
    *("plc", "pte", "pty", "gmbh", "ag", "kg", "ohg", "ug", "se", "sa", "bv", "nv"),
}
_CHINESE_LEGAL_FORM = re.compile(r"(?<=.)(?:股份)?(?:有限)?(?:責任|责任)?公司$")


def spelling(name: str) -> str:
    """The name without its letter case, width, spacing and punctuation."""
    return "".join(_words(name))


def company(name: str) -> str:
    """The spelling without a legal form at its end."""
    words = _words(name.replace(".", ""))
    while len(words) > 1 and words[-1] in _LEGAL_FORMS:
        words.pop()
    return _CHINESE_LEGAL_FORM.sub("", "".join(words))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold())
