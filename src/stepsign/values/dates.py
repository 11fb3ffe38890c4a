"""Reading typed dates."""

import re
from datetime import date

from stepsign.i18n.joining import either
from stepsign.i18n.text import Text

from .conventions import Conventions, ValueProblem, ambiguous, clean, unreadable

_MONTH_NAMES = (
    "january jan januar jänner",
    "february feb februar",
    "march mar märz maerz mär mrz",
    "april apr",
    "may mai",
    "june jun juni",
    "july jul juli",
    "august aug",
    "september sep sept",
    "october oct oktober okt",
    "november nov",
    "december dec dezember dez",
)
MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_MINGUO_OFFSET = 1911

_YEAR = "(?P<year>[1-9][0-9]{3})"
_MINGUO = "(?:中[華华])?民[國国] ?(?P<minguo>[1-9][0-9]{0,2})"
_MONTH = "(?P<month>[0-9]{1,2})"
_NAME = rf"(?P<month>{'|'.join(MONTHS)})\.?"
_DAY = "(?P<day>[0-9]{1,2})"
_ORDINAL = rf"{_DAY}(?:\.|st|nd|rd|th)?"
_MIDNIGHT = r"(?:[t ]0?0:00(?::00(?:\.0+)?)?z?)?"  # as programs export a day
_CERTAIN = [
    re.compile(pattern)
    for pattern in (
        rf"(?:{_YEAR}|{_MINGUO})(?P<mark>[-/.]){_MONTH}(?P=mark){_DAY}{_MIDNIGHT}",
        rf"(?P<minguo>1[0-9]{{2}})(?P<mark>[-/.]){_MONTH}(?P=mark){_DAY}",
        rf"(?:(?:西元|公元)? ?{_YEAR}|{_MINGUO}) ?年 ?{_MONTH} ?月 ?{_DAY} ?[日号號]?",
        rf"(?P<minguo>1[0-9]{{2}}) ?年 ?{_MONTH} ?月 ?{_DAY} ?[日号號]?",
        rf"{_YEAR}(?P<month>[0-9]{{2}})(?P<day>[0-9]{{2}})",
        rf"{_ORDINAL}(?: of |[ -]?){_NAME},?[ -]?{_YEAR}",
        rf"{_NAME} ?{_ORDINAL}(?:, ?| ){_YEAR}",
    )
]
_YEAR_LAST = re.compile(rf"([0-9]{{1,2}})([-/.]) ?([0-9]{{1,2}})\2 ?{_YEAR}")


def read_day(typed: str, conventions: Conventions) -> date:
    text = clean(typed, "2024-01-15")
    for pattern in _CERTAIN:
        if match := pattern.fullmatch(text.lower()):
            parts = match.groupdict()
            year = int(parts.get("year") or int(parts["minguo"]) + _MINGUO_OFFSET)
            month = MONTHS.get(parts["month"]) or int(parts["month"])
            return _day(text, year, month, int(parts["day"]))

    match = _YEAR_LAST.fullmatch(text)
    if not match:
        raise unreadable(text, Text("year, month and day"), "2024-01-15")
    first, second, year = int(match[1]), int(match[3]), int(match["year"])
    if first == second or max(first, second) > 12:
        return _day(text, year, min(first, second), max(first, second))
    days = {"DMY": _day(text, year, second, first), "MDY": _day(text, year, first, second)}
    if conventions.date_order and (match[2] != "." or conventions.date_order == "DMY"):
        return days[conventions.date_order]
    if match[2] == "." and not conventions.date_order:
        return days["DMY"]  # Dots are the German spelling, which puts the day first.
    readings = either(f"{day} ({order})" for order, day in days.items())
    fix = Text("Write one of these, or set {setting}.", setting="date_order")
    raise ambiguous(text, readings, Text("Write one of these.") if conventions.date_order else fix)


def _day(text: str, year: int, month: int, day: int) -> date:
    try:
        return date(year, month, day)
    except ValueError:
        fix = Text("{text!r} is not in the calendar. Check the month and the day.", text=text)
        raise ValueProblem("invalid", fix) from None
