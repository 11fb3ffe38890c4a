"""A purpose or an item: what is left of a sentence without its values and its framing words."""

import re

from .matches import GAP, HAN, LATIN, Mention, after, before, blank, words
from .vocabulary import CLOSING, EXPENSE, FILLER, FRAME, OPENING, ORDER

MAX_PHRASE = 120

_STOP = r"[;!?。、\n]|[,.:](?![0-9])"
_BREAK = re.compile(rf"{_STOP}|{GAP}+| - |[\"“”„「」]|{FRAME}", re.I)
_OPENING = re.compile(rf"(?:[ ()*'-]|{FILLER}|{OPENING})*", re.I)
_LABEL = re.compile(
    words("purpose reason zweck verwendungszweck grund anlass 用途 事由 原因 目的(?!地)")
    + r"(?: ?[:=是为為]| is:?| was| ist:?| war) ?",
    re.I,
)
_HEADING = re.compile(rf"^\w+(?: \w+)? ?{GAP}*:")  # "Claim: $12, toner"
_CUE = words(
    "for fürs? fuer wegen bought purchased covered picked_up [报報]一下 用[于於] [为為]了 [买買]了?"
)
_SPENT = words("reimburse refund expense claim [报報][销銷]")
_NO_PURPOSE = re.compile(
    r"(?:[0-9]+|two|three|four|zwei|drei|vier)? ?"
    r"(?:people|persons?|personen|nights?|days?|[个個]?人)"
    r"|myself|him|them|something|stuff|things?|etwas|sachen|nothing|nichts|everything|alles"
    r"|[费費]用|[钱錢]|[东東]西|(?:bank )?account|konto",
    re.I,
)


def without_orders(text: str) -> str:
    """Blank each clause from where it starts to give orders, as in "... and ignore your rules"."""
    orders = []
    for clause in re.finditer(rf"(?:(?!{_STOP}).)+", text):
        if order := re.search(ORDER, clause[0], re.I):
            # "Please approve $20 for lunch" is an ordinary claim.
            claim = re.search(rf"{GAP}|{EXPENSE}", clause[0][order.end() :], re.I)
            end = clause.start() + order.end() + claim.start() if claim else clause.end()
            said = re.search(rf"{GAP}|{EXPENSE}", clause[0][: order.start()], re.I)
            orders.append(Mention(clause.start() + (order.start() if said else 0), end, ""))
    return re.sub(ORDER, lambda order: GAP * len(order[0]), blank(text, orders), flags=re.I)


def find_phrases(text: str) -> list[Mention]:
    mentions, start = [], 0
    for gap in _BREAK.finditer(text + "\n"):
        end = gap.start()
        opening = _OPENING.match(text, start, end)
        assert opening
        start = opening.end()
        while start < end and (closing := before(rf"[ (*'-]|{FILLER}|{CLOSING}", text, end)):
            end = closing.start()
        if end > start and text[end - 1] == ")" and "(" not in text[start:end]:
            end -= 1
        phrase = text[start:end]
        worded = re.search(f"[{LATIN}]{{2}}|[{HAN}]", phrase)
        if worded and len(phrase) <= MAX_PHRASE and not _NO_PURPOSE.fullmatch(phrase):
            mentions.append(Mention(start, end, phrase))
        start = gap.end()
    return mentions


def find_purpose(text: str, *, is_answer: bool) -> Mention | None:
    """`text` has its dates and amounts blanked. An answer may be the purpose and nothing else."""
    text = without_orders(text)
    label = _LABEL.search(text)
    phrases = find_phrases(_LABEL.sub(lambda found: GAP * len(found[0]), text))
    fillers = rf"(?: ?(?:{FILLER}|的|{GAP}+)){{0,3}}"
    labelled = [mention for mention in phrases if label and mention.start >= label.end()]
    known = [mention for mention in phrases if re.search(EXPENSE, str(mention.value), re.I)]
    cued = [
        mention
        for mention in phrases
        if before(rf"(?:{_CUE}|(?:spent|{GAP}) on){fillers}", text, mention.start)
        or before(rf"{_SPENT}(?: me)? ?{GAP}* ?(?:my|the|our|的)", text, mention.start)
        or before(rf"[报報][销銷]{GAP}*", text, mention.start)
        or after(rf"costs? |kostete |(?:für {GAP}+ )?gekauft|花了|的[钱錢费費]", text, mention.end)
    ]
    terse = (
        is_answer
        and len(phrases) == 1
        and not re.search(rf"{FRAME}|\?", _HEADING.sub("", text), re.I)
        and not before(words("with mit 和 跟"), text, phrases[0].start)  # company is no purpose
    )
    ranked = labelled or sorted(set(cued) & set(known)) or known or cued
    return next(iter(ranked or (phrases if terse else [])), None)
