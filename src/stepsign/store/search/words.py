"""The search index, which finds any part of a word: it holds each of the word's endings.

A term only points to a case. Whether that case matches, and for whom, is decided by `listed`.
So no term is ever taken out.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from opencc import OpenCC
from sqlalchemy import Connection, Select, Text, bindparam, func, select
from sqlalchemy.dialects import postgresql

from stepsign.store.backends.dialect import add_if_absent
from stepsign.store.backends.prepared import Statement
from stepsign.store.tables.system import search_terms

TERM = 10  # characters of each ending
MAX_INDEXED = 100_000  # characters of one step's words
MAX_WORDS = 10  # of a search
FEW = 1_000  # entries of the index: a word with more is a common one

_ALIKE = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "−": "", "×": "x"}
    | dict.fromkeys("'‘’ʼ")  # a phone curls the apostrophe
    | dict.fromkeys("“”„", '"')
)
_PADDING = re.compile(r"(?<=[a-z])0+(?=[1-9][0-9]*$)")
_WORD = re.compile(r"[\u3400-\u9fff]+|[^\s\u3400-\u9fff]+")  # Chinese needs no space beside it
_add_each = add_if_absent(search_terms)
_add_all = Statement(
    postgresql.insert(search_terms)
    .from_select(
        ["term", "case_id"],
        select(
            func.unnest(bindparam("terms", type_=postgresql.ARRAY(Text))),
            bindparam("case", type_=Text),
        ),
    )
    .on_conflict_do_nothing()
)


def plain(text: str) -> str:
    """Without case, width, accents, apostrophes and dashes, and in simplified characters."""
    return "".join(map(_plain, text))


def kept(texts: Iterable[str]) -> str:
    """Their plain words, each once. PO-000007 is kept as PO-7 too."""
    words = [word for text in texts for word in plain(text[:MAX_INDEXED]).split()]
    short = [_PADDING.sub("", word) for word in words if len(word) < 30]
    return " ".join(dict.fromkeys(words + short))[:MAX_INDEXED]


def asked(search: str | None) -> list[str]:
    return _WORD.findall(plain(" ".join((search or "").split()[:MAX_WORDS])))[: 2 * MAX_WORDS]


def terms(words: str) -> list[str]:
    return sorted({w[start : start + TERM] for w in words.split() for start in range(len(w))})


def add(connection: Connection, case_id: str, new: Sequence[str]) -> None:
    if new and connection.dialect.name == "postgresql":
        _add_all.write(connection, {"terms": list(new), "case": case_id})
    elif new:
        _add_each.write(connection, *({"term": term, "case_id": case_id} for term in new))


def holders(word: str) -> Select[str]:
    """The cases that may hold a word. A long number is told by its end."""
    term, start = search_terms.c.term, word[-TERM:]
    return select(search_terms.c.case_id).where(term >= start, term < f"{start}\U0010ffff")


def few_holders(connection: Connection, words: Sequence[str]) -> set[str] | None:
    """The cases that may hold all the words, or None if each word is a common one."""
    parts = [word[:end] for word in words for end in (*range(len(word), TERM, -TERM), TERM)]
    for part in sorted(dict.fromkeys(parts), key=len, reverse=True)[: 2 * MAX_WORDS]:
        found = connection.scalars(holders(part).order_by(search_terms.c.term).limit(FEW + 1)).all()
        if len(found) <= FEW:
            return set(found)
    return None


@lru_cache(65_536)
def _plain(character: str) -> str:
    """One at a time, so that the plain form of a part is a part of the plain form."""
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    kinds = ((part, unicodedata.category(part)) for part in parts)
    bare = "".join(
        " " if kind in ("Cc", "Cs") or part == "\U0010ffff" else part
        for part, kind in kinds
        if kind not in ("Mn", "Cf", "Pd")
    ).translate(_ALIKE)
    is_chinese = any(unicodedata.name(part, "").startswith("CJK") for part in bare)
    return str(_simplifier().convert(bare)) if is_chinese else bare


@cache
def _simplifier() -> OpenCC:
    return OpenCC("t2s")
