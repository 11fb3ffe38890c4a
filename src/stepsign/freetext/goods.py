"""The quantity and the item of a requisition."""

import re

from ..values.amounts import Quantity
from ..values.conventions import Conventions
from ..values.units import PLAIN_UNIT
from .matches import GAP, LATIN, START, Mention, after, attempt, before, blank, words
from .numerals import NUMERAL, in_digits
from .phrases import find_phrases, without_orders
from .vocabulary import FILLER

_BUY = words("""order(?:ing)? buy purchase procure requisition needs? want get request
bestellen? beschaffen? kaufen brauchen? benötigen? [请請采採订訂申][购購][单單]? [订訂]?[买買]
需要""")
_ASIDE = words("""for für by bis quantity qty menge anzahl item artikel [数數]量 品名 物料 各
(?<=\x00)[之以]?前 交[货貨期] 到[货貨]""")
_MEASURED = re.compile(
    rf"{START}(?<![-#/*×])(?P<number>{NUMERAL}|a(?= dozen)) ?"
    rf"(?P<unit>{PLAIN_UNIT})(?<![0-9](?-i:st)\.)"
    r"(?! ?(?:[请請采採][购購]|[订訂][单單]|月|星期))",
    re.I,
)
# Only where the goods follow: 5 can openers and 20 cases for phones are pieces.
_PACKED = re.compile(
    rf"{START}(?<![-#/*×])(?P<number>{NUMERAL}) ?(?P<unit>"
    r"(?:pallet|ream|bottle|can|case|bundle|coil|licen[cs]e)s?(?= of )"
    r"|(?:paletten?|ries|flaschen?|dosen?|kanister|eimer)(?= (?-i:[A-ZÄÖÜ]))"
    r"|罐(?![頭头裝装])|[栈棧]板|托[盘盤]|[捆綑令])",
    re.I,
)
_COUNTED = re.compile(
    rf"{START}(?<![-#/*×])(?P<number>{NUMERAL})(?P<unit>)(?: ?[x×])?(?= [{LATIN}]|$|[,.;])", re.I
)


def find_quantities(text: str, conventions: Conventions) -> list[Mention]:
    measured = list(_MEASURED.finditer(text))
    # Beside a count, 3 mm is the size of the item.
    sizes = [match for match in measured if match["unit"].lower() in ("mm", "cm", "毫米", "公分")]
    cue = rf"^|{_BUY}|{words('quantity qty menge anzahl of [数數]量')}:?|{words('bitte please me')}"
    matches = (
        [match for match in measured if match not in sizes]
        or [match for match in _PACKED.finditer(text) if before(cue, text, match.start())]
        or [
            match
            for match in _COUNTED.finditer(text)
            if before(cue, text, match.start()) and not after(PLAIN_UNIT, text, match.end())
        ]
    )
    return [Mention(*match.span(), attempt(_quantity, match, conventions)) for match in matches]


def _quantity(match: re.Match[str], conventions: Conventions) -> Quantity:
    number = "1" if match["number"].lower() == "a" else in_digits(match["number"])
    unit = match["unit"] or "pieces"
    return Quantity.parse(f"{number} {unit}", conventions)


def find_items(text: str, quantities: list[Mention]) -> list[Mention]:
    """The phrase beside each quantity or, with no quantity, after a word for buying."""
    rest = without_orders(blank(text, quantities))
    rest = re.sub(f"{_BUY}|{_ASIDE}", lambda word: GAP * len(word[0]), rest, flags=re.I)
    phrases = find_phrases(rest)
    if not quantities:
        return [
            mention
            for mention in phrases
            if before(rf"{_BUY}:?(?: {FILLER})?", text, mention.start)
        ][:1]
    starts, ends = (
        {mention.start: mention for mention in phrases},
        {mention.end: mention for mention in phrases},
    )
    items = []
    for start, end, _ in quantities:
        lead = before(r"[,:]? ?(?:(?:quantity|qty|menge|anzahl|[数數]量|共|[x×]):?)?", text, start)
        link = after("(?:of |的)?", text, end)
        assert lead and link
        if item := starts.get(link.end()) or ends.get(lead.start()):
            items.append(item)
    return items
