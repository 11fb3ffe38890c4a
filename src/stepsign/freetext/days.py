"""Dates in running text, absolute and relative."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from stepsign.i18n.text import Text

from ..values.conventions import Conventions, ValueProblem, has_chinese
from ..values.currencies import CURRENCY_IN_TEXT
from ..values.dates import MONTHS, read_day
from .matches import END, GAP, LATIN, START, Mention, after, attempt, before, blank, unclear, words
from .numerals import NUMERAL, whole

Tense = Literal["past", "future"]

_JUST_AHEAD = timedelta(days=14)
_NAMED = {
    -3: "vorvorgestern 大前天",
    -2: "day_before_yesterday vorgestern vorgestrige[mnrs]? (?<![之以目提])前[天晚]",
    -1: "yesterday(?:'s)? last_(?:night|evening)(?:'s)? gestern(?:_morgen)? gestrige[mnrs]? "
    "letzte_nacht 昨[天日晚夜早]",
    0: "today(?:'s)? tonight(?:'s)? this_(?:morning|afternoon|evening)(?:'s)? "
    "heute(?:_morgen)? heutige[mnrs]? "
    "今[天日晚早夜]",
    1: "tomorrow(?:'s)? (?<!guten_)(?<!am_)(?<!tag_)(?<!den_)morgen morgige[mnrs]? 明[天日晚早]",
    2: "day_after_tomorrow übermorgen uebermorgen (?<![然之以最])[后後]天",
    3: "大[后後]天",
}
_WEEKDAYS = """monday montag 一 1; tuesday dienstag 二 2; wednesday mittwoch 三 3;
thursday donnerstag 四 4; friday freitag 五 5; saturday samstag sonnabend 六 6;
sunday sonntag 日 天"""
_WEEKDAY = {name: n for n, names in enumerate(_WEEKDAYS.split(";")) for name in names.split()}
_WEEKDAY_NAME = "|".join(name for name in _WEEKDAY if len(name) > 1)
_SHIFTS = {
    -2: "vorletzte[mnr]? 上上 前",
    -1: "last past previous letzte[mnrs]? vergangene[mnr]? vorige[mnr]? 上 去",
    0: "this diese[mnrs]? 这 這 本 今",
    1: "next coming nächste[mnrs]? naechste[mnrs]? kommende[mnr]? 下 明",
    2: "übernächste[mnr]? 下下",
}
_SHIFT = words(" ".join(_SHIFTS.values()))

_MONEY_FOLLOWS = rf" ?(?:{CURRENCY_IN_TEXT}|bucks)(?! ?[0-9])"
_OPEN = r"(?<![0-9$€£¥#])(?<![0-9][-.,/:])"
_SHUT = rf"(?![0-9]|[-.,/:][0-9]|{_MONEY_FOLLOWS})"
_MONTH = rf"(?<![{LATIN}])(?P<month>{'|'.join(MONTHS)})(?![{LATIN}])\.?"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_UNTIL = r"(?:\.? ?(?:-|to|until|bis(?: zum)?) ?(?P<until>[0-9]{1,2})(?:st|nd|rd|th)?)?"
_YEAR = (
    rf"(?:,?[ -]?(?P<year>(?:19|20)[0-9]{{2}}){_SHUT}|,? (?P<years>{_SHIFT}) (?:year|jahre?s?))?"
)
_HAN_COUNT = "[0-9]{1,2}|[一二三四五六七八九十]{1,3}"
_PERIOD = r"(?P<period>days?|weeks?|tag(?:en)?|wochen?|天|[个個]?(?:[周週]|星期|[礼禮]拜))"
_COUNT = rf"(?P<count>{NUMERAL}|{START}an?)"


def _shift(word: str | None) -> int | None:
    found = (n for n, names in _SHIFTS.items() if re.fullmatch(words(names), word or "", re.I))
    return next(found, None)


@dataclass(frozen=True)
class Calendar:
    conventions: Conventions
    today: date
    tense: Tense

    def find(self, text: str) -> list[Mention]:
        mentions: list[Mention] = []
        for pattern, rule in _RULES:
            found = [
                Mention(*match.span(), attempt(rule, self, match))
                for match in pattern.finditer(text)
            ]
            text = blank(text, found)
            if rule is Calendar.weekday:
                # The Friday of "Friday, 12 March" is no second date.
                dated = {
                    date.fromisoformat(mention.value).weekday(): mention.value
                    for mention in mentions
                    if isinstance(mention.value, str)
                }
                found = [_same_day(mention, dated, text) for mention in found]
            mentions += found
        return mentions

    def chosen(self, text: str, mentions: list[Mention]) -> list[Mention]:
        """A trip's date is the day of leaving, not that of coming back."""
        if self.tense == "past":
            return mentions
        back = words("back return(?:ing)? until till zurück rückflug bis 返程 回程")
        return [
            mention
            for mention in mentions
            if not before(
                rf"{back}(?: (?:to|nach) \w+)?(?: on| am| zum|:)?(?: the)?", text, mention.start
            )
            and not after("返|回|zurück", text, mention.end)
        ] or (mentions if len(mentions) == 1 else [])

    def full(self, match: re.Match[str]) -> date:
        return read_day(match[0], self.conventions)

    def short_year(self, match: re.Match[str]) -> date:
        return read_day(f"{match[0][:-2]}20{match[0][-2:]}", self.conventions)

    def parts(self, match: re.Match[str]) -> date:
        part = match.groupdict()
        day, name = whole(part["day"]), part.get("month")
        if part.get("until") and self.tense == "past":
            fix = Text("{text!r} is several days. Give one of them.", text=match[0])
            raise ValueProblem("ambiguous", fix)
        if (months := _shift(part.get("months"))) is not None:
            year, index = divmod(self.today.year * 12 + self.today.month - 1 + months, 12)
            return self._nearest(match[0], [year], [index + 1], day)
        years = list(range(self.today.year - 8, self.today.year + 9))
        if written := part.get("year"):
            figures = (str(whole(figure)) for figure in written)
            years = [int("".join(figures)) + (1911 if len(written) == 3 else 0)]
            years = [years[0] + 2000] if len(written) == 2 else years
        elif (shift := _shift(part.get("years"))) is not None:
            years = [self.today.year + shift]
        in_months = [MONTHS.get(name.casefold()) or whole(name)] if name else list(range(1, 13))
        return self._nearest(match[0], years, in_months, day)

    def slashed(self, match: re.Match[str]) -> date:
        order = self.conventions.date_order or ("MDY" if has_chinese(match.string) else None)
        first, second = int(match[1]), int(match[2])
        readings = {"MDY": (first, second), "DMY": (second, first)}
        if max(first, second) > 12:
            order = "DMY" if first > 12 else "MDY"
        years = list(range(self.today.year - 8, self.today.year + 9))
        days = {
            self._nearest(match[0], years, [month], day)
            for name, (month, day) in readings.items()
            if order in (None, name)
        }
        if len(days) > 1:
            raise unclear(sorted(days))
        return days.pop()

    def named(self, match: re.Match[str]) -> date:
        assert match.lastindex
        return self.today + timedelta(list(_NAMED)[match.lastindex - 1])

    def counted(self, match: re.Match[str]) -> date:
        days = whole(match["count"]) * (1 if match["period"][0] in "dDtT天" else 7)
        if days > 3660:
            fix = Text("{text!r} is too far off. Write the date.", text=match[0])
            raise ValueProblem("invalid", fix)
        return self.today + timedelta(-days if match["back"] else days)

    def weekday(self, match: re.Match[str]) -> date:
        part = match.groupdict()
        day = next(n for name, n in _WEEKDAY.items() if re.fullmatch(name, part["name"], re.I))
        ahead = day - self.today.weekday()
        if (weeks := _shift(part["week"] or part.get("week_after"))) is not None:
            return self.today + timedelta(ahead + 7 * weeks)
        shift = _shift(part.get("shift")) or 0
        if shift < 0:
            ahead = -(-ahead % 7 or 7) + 7 * (shift + 1)
        elif shift > 0:
            ahead = (ahead % 7 or 7) + 7 * (shift - 1)
        else:
            ahead = -(-ahead % 7) if self.tense == "past" else ahead % 7
        return self.today + timedelta(ahead)

    def _nearest(self, typed: str, years: list[int], months: list[int], day: int) -> date:
        days = []
        for year in years:
            for month in months:
                with suppress(ValueError):
                    days.append(date(year, month, day))
        if not days:
            fix = Text("{text!r} is not in the calendar. Check the month and the day.", text=typed)
            raise ValueProblem("invalid", fix)
        coming = min((day for day in days if day >= self.today), default=days[-1])
        if self.tense == "future":
            return coming
        last = max((day for day in days if day <= self.today), default=days[0])
        # "28 December" in a claim on the 26th is hardly last year's.
        if len(months) == 1 and last < coming <= self.today + _JUST_AHEAD:
            raise unclear([last, coming])
        return last


def _same_day(mention: Mention, dated: dict[int, str], text: str) -> Mention:
    beside = before(f"{GAP}[,(]?", text, mention.start) or after(
        f"[,(]? ?(?:the |den |dem )?{GAP}", text, mention.end
    )
    if beside and isinstance(mention.value, str):
        return mention._replace(
            value=dated.get(date.fromisoformat(mention.value).weekday(), mention.value)
        )
    return mention


# Each rule sees only what the ones above it have left.
_PATTERNS: list[tuple[str, Callable[[Calendar, re.Match[str]], date]]] = [
    (r"(?<![0-9#])(?<![A-Z]-)(?:19|20)[0-9]{2}([-/.])[0-9]{1,2}\1[0-9]{1,2}(?![0-9])",
     Calendar.full),
    (rf"{_OPEN}[0-9]{{1,2}}([-/.]) ?[0-9]{{1,2}}\1 ?(?:19|20)[0-9]{{2}}(?![0-9])", Calendar.full),
    (r"民[國国] ?[0-9]{2,3}([-/.])[0-9]{1,2}\1[0-9]{1,2}(?![0-9])", Calendar.full),
    (rf"{_OPEN}[0-9]{{1,2}}([/.])[0-9]{{1,2}}\1[0-9]{{2}}{_SHUT}", Calendar.short_year),
    (rf"(?:(?:民[國国] ?)?(?P<year>[0-9]{{2,4}}|[〇零一二三四五六七八九]{{4}}) ?年 ?"
     rf"|(?P<years>[前去今明])年)?(?P<month>{_HAN_COUNT}) ?月 ?(?P<day>{_HAN_COUNT})"
     rf"(?: ?[日号號]|(?![0-9十百千万萬]){_SHUT})"
     rf"(?:[-到至](?P<until>{_HAN_COUNT})[日号號])?", Calendar.parts),
    (rf"{_OPEN}{_DAY}{_UNTIL}(?:\. ?| of |[ -]?){_MONTH}"
     rf"(?! [0-9]{{1,2}}(?:st|nd|rd|th|,? 20[0-9]{{2}}|$)){_YEAR}", Calendar.parts),
    (rf"{_MONTH} ?(?:the )?{_DAY}{_UNTIL}{END}{_SHUT}{_YEAR}", Calendar.parts),
    # "It cost 12.10." ends in an amount.
    (rf"(?:^|(?<=am )|(?<=vom )|(?<=den )|(?<=zum )|(?<=, )|(?<=: )|{_OPEN}(?=[0-9.]{{4,6}},? \S))"
     rf"(?P<day>[0-3]?[0-9])\.(?P<month>0?[1-9]|1[0-2])\.{_SHUT}", Calendar.parts),
    (rf"{_OPEN}{START}(?!24/7|1/2 |3/4 ?(?:in|\"))([0-3]?[0-9])/([0-3]?[0-9]){END}{_SHUT}",
     Calendar.slashed),
    (rf"(?P<months>上上|下下|[上下这這本])[个個]?月(?P<day>{_HAN_COUNT})[日号號]", Calendar.parts),
    (r"(?<=on the )(?P<day>[0-9]{1,2})(?:st|nd|rd|th)"
     rf"(?: of (?P<months>{_SHIFT}) month|(?=$|[,.;!?]| (?:for|from|to|at|and|i) ))",
     Calendar.parts),
    (r"^(?:it was |das war )?(?:the (?=[0-9]+[a-z])|(?:am|den) (?=[0-9]+\.))"
     r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?\.?$", Calendar.parts),
    ("|".join(f"({words(names)})" for names in _NAMED.values()), Calendar.named),
    (rf"{_COUNT} ?{_PERIOD} ?(?:(?P<back>ago{END}|[之以]?前)|from now|[之以]?[后後])",
     Calendar.counted),
    (rf"{START}(?:(?P<back>vor)|in) {_COUNT} {_PERIOD}{END}", Calendar.counted),
    (rf"(?:(?P<week>{_SHIFT}) (?:week|woche),? (?:on |am )?|(?P<shift>{_SHIFT}) )?"
     rf"{START}(?P<name>{_WEEKDAY_NAME})(?:'s|abend|morgen|(?:vor|nach)?mittag)?{END}"
     rf"(?: (?:of |der )?(?P<week_after>{_SHIFT}) (?:week|woche){END})?", Calendar.weekday),
    (r"(?:(?P<week>上上|下下|[上下这這本])[个個]?|(?<![一两兩每]))(?:[周週]|星期|[礼禮]拜)"
     r"(?P<name>[一二三四五六日天]|[1-6](?![0-9]))", Calendar.weekday),
    # 5号 is a day where it opens a clause and numbers no building, line or gate.
    (rf"(?:^|(?<=[ 我是在于於]))(?P<day>{_HAN_COUNT})[号號]"
     r"(?![楼樓线線门門馆館房厅廳航登电電钢鋼])",
     Calendar.parts),
]  # fmt: skip
_RULES = [(re.compile(pattern, re.I), rule) for pattern, rule in _PATTERNS]
