"""When two spellings name the same vendor, document or account."""

import re
import unicodedata
from functools import cache, lru_cache

from opencc import OpenCC

_LEGAL_FORMS = {
    *("co", "company", "corp", "corporation", "inc", "incorporated", "llc", "ltd", "limited"),
    *("plc", "pte", "pty", "gmbh", "ag", "kg", "ohg", "ug", "se", "sa", "bv", "nv"),
}
_CHINESE_LEGAL_FORM = re.compile(r"(?<=.)(?:股份?)?(?:有限)?(?:责任)?公司$")
_JOINERS = ("and", "und")  # as & is punctuation


def account_key(typed: str) -> str:
    """As the server tells one account's name from another's."""
    return unicodedata.normalize("NFKC", typed).strip().casefold()


@lru_cache(1024)
def spelling(name: str) -> str:
    """The name without its letter case, width, spacing and punctuation, in one Chinese script."""
    return "".join(_words(name))


@lru_cache(1024)
def company(name: str) -> str:
    """The name as `plain`, without a legal form at its end."""
    words = _words(name.replace(".", ""))
    while len(words) > 1 and words[-1] in (*_LEGAL_FORMS, *_JOINERS):
        words.pop()
    return _CHINESE_LEGAL_FORM.sub("", plain(" ".join(words)))


def tax_digits(number: str) -> str:
    """A tax number without its country's prefix. Empty for a filler such as 0000000000."""
    bare = re.sub("^[a-z]{2}", "", spelling(number))
    return bare if re.search("[1-9]", bare) else ""


def plain(text: str) -> str:
    """The spelling, in which Müller, Mueller and Muller are alike, and so are & and 'and'."""
    words = _words(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)))
    kept = [word for word in words if word not in _JOINERS] or words
    return re.sub("(?<=[aou])e+", "", "".join(kept))


def _words(name: str) -> list[str]:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold())
    return str(_simplifier().convert(" ".join(words))).split()


@cache
def _simplifier() -> OpenCC:
    return OpenCC("t2s")
