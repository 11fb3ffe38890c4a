"""Payment terms, as people write them, and the day on which they make an invoice due."""

import re
import unicodedata
from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta

_DAYS = r"(\d{1,3})(?: ?(?:days?|tagen?|天|日))?"
_AT_ONCE = re.compile(r"(?:due )?(?:at once|on receipt|immediately)|sofort|即期|現結|现结")
_NET = re.compile(rf"(?:net(?:to)? ?)?{_DAYS}(?: ?net(?:to)?)?")
_MONTH_END = re.compile(rf"(?:end of (?:the )?month|eom|monatsende|月結|月结)(?: ?\+? ?{_DAYS})?")


@dataclass(frozen=True)
class Terms:
    days: int
    from_month_end: bool = False

    @classmethod
    def read(cls, typed: str) -> "Terms | None":
        text = " ".join(unicodedata.normalize("NFKC", typed).casefold().split())
        if _AT_ONCE.fullmatch(text):
            return cls(0)
        if found := _NET.fullmatch(text):
            return cls(int(found[1]))
        found = _MONTH_END.fullmatch(text)
        return cls(int(found[1] or 0), from_month_end=True) if found else None

    def due(self, issued: date) -> date:
        last = issued.replace(day=monthrange(issued.year, issued.month)[1])
        return (last if self.from_month_end else issued) + timedelta(self.days)


def due_date(terms: str | None, issued: date) -> date:
    """With no terms, an invoice is due on its own date."""
    return (Terms.read(terms or "") or Terms(0)).due(issued)
