"""Where a trip goes, for how many nights, and who travels."""

import re
from itertools import pairwise

from stepsign.i18n.text import Text

from ..values.conventions import ValueProblem
from ..values.place_names import AIRPORT_NAMES, CITY_AIRPORTS, CITY_NAMES
from ..values.places import Place
from .matches import END, GAP, HAN, LATIN, START, Mention, after, attempt, before, blank, words
from .numerals import NUMERAL, whole
from .vocabulary import EXPENSE, FILLER, FRAME

_CAPITALISED = rf"(?-i:[A-ZÀ-ÖØ-Þ])[{LATIN}'-]{{1,30}}"
_AIRPORT = r"(?: international)? airport|[ -]flughafen|(?:国际|國際)?[机機][场場]"
_CODES = "|".join(code for codes in CITY_AIRPORTS.values() for code in codes)
_NAMES = " ".join(name.replace(" ", "_") for name in [*CITY_NAMES, *AIRPORT_NAMES, "Zürich"])
KNOWN = re.compile(rf"(?:{words(_NAMES)}|{START}(?-i:{_CODES}){END})市?(?:{_AIRPORT})?", re.I)
_ARROW = "(?:-+>?|→|=>|>)"
_FROM = words("from leaving departing out_of von vom ab aus [从從自由] origin start 出[发發]地")
_TO = words("to into nach visit(?:ing)? destination ziel [到去至往赴飞飛] 目的地")
_OR = ",? ?" + words("or oder bzw 或[者是]? [还還]是")
_LINK = "(?: is| ist|[:是])?(?: the)?(?: flughafen)?"
_RIDE_ON = r"(?:to|zum|ins|到|去|至) ?(?:the |my )?(?:hotel|酒店|[饭飯]店|旅[馆館])"
_NOT_A_NAME = re.compile(
    rf"{FRAME}|{FILLER}|{EXPENSE}|"
    + words("book fly plan trip travel airport business buchen? nacht"),
    re.I,
)


def find_places(text: str) -> list[Mention]:
    """Our main places wherever they stand, and any other after "from" or "to"."""
    mentions: list[Mention] = []
    for match in KNOWN.finditer(text):
        if mentions and match.start() < mentions[-1].end:
            continue
        mention = Mention(*match.span(), attempt(Place, match[0]))
        # London, Ontario
        more = after(rf",? ?{_CAPITALISED}", text, match.end())
        if more and isinstance(longer := attempt(Place, text[mention.start : more.end()]), str):
            mention = Mention(mention.start, more.end(), longer)
        if mentions and re.fullmatch(r" ?\(?", text[mentions[-1].end : mention.start]):
            joined = attempt(Place, text[mentions[-1].start : mention.end])
            mention = (
                Mention(mentions.pop().start, mention.end, joined)
                if isinstance(joined, str)
                else mention
            )
        mentions.append(mention)
    cue = words("from to von nach ab [从從到去飞飛]")
    other = rf"{cue} ?(?=({_CAPITALISED}(?:,? {_CAPITALISED}){{0,2}}))"
    for match in re.finditer(other, blank(text, mentions), re.I):
        parts = list(re.finditer(_CAPITALISED, match[1]))
        if not _NOT_A_NAME.fullmatch(parts[0][0]):
            names = [match[1][: part.end()] for part in reversed(parts)]
            name = next((name for name in names if is_place(name)), names[-1])
            if is_place(name) or len(name) != 3:
                mentions.append(
                    Mention(match.start(1), match.start(1) + len(name), attempt(Place, name))
                )
    starts = {mention.start for mention in mentions}
    for mention in list(mentions):
        second = after(rf"{_OR} ?({_CAPITALISED})", text, mention.end)
        if second and second.start(1) not in starts and is_place(second[1]):
            mentions.append(Mention(*second.span(1), attempt(Place, second[1])))
    return sorted(mentions, key=lambda mention: mention.start)


def is_place(name: str) -> bool:
    """In a sentence, Bob is not the airport BOB."""
    place = attempt(Place, name)
    return isinstance(place, str) and (name.isupper() or place != name.upper())


def find_route(text: str, places: list[Mention]) -> tuple[list[Mention], list[Mention]]:
    """The origins and the destinations among the places."""
    origins, destinations, loose = [], [], []
    for mention in places:
        if before(
            words("back return(?:ing)? zurück 回") + "(?: to| nach|到)?", text, mention.start
        ):
            continue
        if after(_RIDE_ON, text, mention.end):
            loose.append(mention)
        elif before(_FROM + _LINK, text, mention.start):
            origins.append(mention)
        elif before(_TO + _LINK, text, mention.start) or (
            origins and before(_ARROW, text, mention.start)
        ):
            destinations.append(mention)
        elif after(
            rf"{_ARROW}|{words('to nach 出[发發] 直?[飞飛] 前往 [到去至]')}", text, mention.end
        ):
            origins.append(mention)
        else:
            loose.append(mention)
    if not origins and not destinations and len(loose) == 2 and loose[1].start - loose[0].end < 2:
        return loose[:1], loose[1:]
    if not destinations:
        stay = rf"{words('hotel nights? nächte nacht stay days tage meeting')} in"
        destinations = [
            mention
            for mention in loose
            if before(stay, text, mention.start) or after("出差|的?酒店|住|trip", text, mention.end)
        ]
    for first, second in pairwise(places):
        if re.fullmatch(f"{_OR} ?", text[first.end : second.start], re.I):
            for end in (origins, destinations):
                if first in end or second in end:
                    end += [mention for mention in (first, second) if mention in loose]
    return _narrowed(origins, loose, text), _narrowed(destinations, loose, text)


def _narrowed(mentions: list[Mention], loose: list[Mention], text: str) -> list[Mention]:
    """A city gives way to the one of its airports that the text names."""
    mentions = [
        mention
        for mention in mentions
        if isinstance(mention.value, str) or mention.value.code != "invalid"
    ] or mentions
    # 浦东 alone is also a district.
    district = re.compile(f"[{HAN}]*[^场場]")
    named = {mention.value for mention in mentions}
    named |= {
        mention.value
        for mention in loose
        if text[mention.start].isascii() or not district.fullmatch(text, mention.start, mention.end)
    }
    narrowed = []
    for mention in mentions:
        codes = [code for code in CITY_AIRPORTS.get(str(mention.value), ()) if code in named]
        narrowed += [mention._replace(value=code) for code in codes] or [mention]
    return narrowed


_NIGHTS = re.compile(
    rf"(?:{START}(?P<count>{NUMERAL}|an?)[ -]?|(?P<label>(?:nights|nächte): ?))"
    rf"(?(label)(?P<late>[0-9]{{1,3}})|(?:(?:hotel ?)?(?:nights?|nächten?|naechte|nacht"
    rf"|übernachtung(?:en)?){END}|[个個]?(?:晚(?![餐饭飯])上?|夜|宿)))",
    re.I,
)


_NO_NIGHTS = re.compile(
    words(r"""(?:no|without(?:_a)?)_(?:hotel|overnight_stay)(?:_needed)?(?=$|[,.;!]|_please)
    (?:^|a_)day[_-]trip tagesreise
    (?:ohne|keine?)_(?:hotel|übernachtung)(?=$|[,.;!]|_bitte|_nötig)
    不(?:用|需要?|必)?(?:住宿?|[订訂](?:酒店|[饭飯]店)|[过過]夜)(?=$|[,.;!。了])
    [当當]天[往来來][返回]"""),
    re.I,
)


def find_nights(text: str) -> list[Mention]:
    counted = [Mention(*match.span(), attempt(_nights, match)) for match in _NIGHTS.finditer(text)]
    return counted + [Mention(*match.span(), "0") for match in _NO_NIGHTS.finditer(text)]


def _nights(match: re.Match[str]) -> int:
    if before(rf"{NUMERAL} ?(?:[-~到至或]|or|to|oder|bis)", match.string, match.start()):
        fix = Text("{text!r} is one of two counts. Give one number.", text=match[0])
        raise ValueProblem("ambiguous", fix)
    return whole(match["count"] or match["late"])


_SURNAMES = (
    "王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何林高罗羅郑鄭梁谢謝宋唐许許韩"
    "韓冯馮邓鄧曹彭曾肖蕭田董袁潘蒋蔣蔡余杜叶葉程苏蘇魏吕呂丁沈姚卢盧姜崔钟鍾谭譚陆陸"
    "汪范金廖贾賈夏邱洪赖賴江庄莊"
)
_HAN_NAME = f"(?:[小老][{_SURNAMES}]|[{_SURNAMES}][{HAN}]{{1,2}}?)"
_HAN_NEXT = rf"(?=[订訂预預安买買从從要想将將去到飞飛的在和{GAP}]|出差|[^{HAN}]|$)"
_TITLE = r"(?:(?:mrs?|ms|dr|prof|herrn?|frau)\.? ){0,2}"
_NAME = rf"{_TITLE}{_CAPITALISED}(?: (?:van |de )?{_CAPITALISED}){{0,2}}"
WHOLE_NAME = re.compile(f"{_NAME}|{_HAN_NAME}", re.I)
_ROLE = words("""travell?er passenger name reisender? passagier
出差人 旅客 乘客 乘[机機]人 出行人 姓名""")
_PERSONS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?:{_ROLE}(?: is| ist| ?[:是为為])?|我[叫是]) ?({_NAME}|{_HAN_NAME}{_HAN_NEXT})",
        rf"{START}(?:for|für|i am|i'm|this is|ich bin|ich heiße|book|send|fly|schicke?) "
        rf"(?:(?:my|our|meinen?|unseren?) )?(?:(?:colleague|kolleg(?:en?|in)) )?({_NAME})",
        rf"{START}({_NAME}) (?:flies|is (?:flying|going|travell?ing)|needs|wants|travels|will"
        rf"|has to|fliegt|reist|muss|möchte|braucht|soll){END}",
        rf"(?:[帮幫给給为為替]|安排|同事) ?({_NAME}|{_HAN_NAME}{_HAN_NEXT})",
        rf"(?<![{HAN}])({_HAN_NAME})(?=[从從要想将將去飞飛{GAP}]|出差|,? ?{GAP})",
    )
]


def find_persons(text: str) -> list[Mention]:
    """`text` has its dates, places and nights blanked. The surest rule that finds a name wins."""
    text = re.sub(
        rf"{START}(?:please|bitte|hi|hallo){END}", lambda w: GAP * len(w[0]), text, flags=re.I
    )
    for pattern in _PERSONS:
        matches = [match for match in pattern.finditer(text) if is_name(match[1])]
        if matches:
            return [Mention(*match.span(1), match[1]) for match in matches]
    return []


def is_name(text: str) -> bool:
    first = text.split()[0]
    return not _NOT_A_NAME.fullmatch(first) and not re.search(f"[0-9{GAP}]|高[铁鐵]|周末", text)
