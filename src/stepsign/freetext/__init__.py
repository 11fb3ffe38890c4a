"""Rules that read values out of English, German and Chinese sentences, with no model."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Literal

from stepsign.i18n.text import Text

from ..values.conventions import Conventions, ValueProblem
from ..values.places import Place
from . import goods, money, phrases, trips
from .days import Calendar, Tense
from .matches import END, START, Mention, blank, normalise, settle

MAX_TEXT = 4000

Kind = Literal[
    "date", "money", "purpose", "origin", "destination", "person", "nights", "quantity", "item",
    "currency",
]  # fmt: skip

_OTHER_END: dict[Kind, Kind] = {"origin": "destination", "destination": "origin"}


def read(
    text: str,
    kinds: Iterable[Kind],
    conventions: Conventions,
    today: date,
    *,
    tense: Tense,
    currency_shown: str | None = None,
    has_purpose: bool = False,
) -> dict[Kind, str | ValueProblem]:
    """Each kind that the text states, in canonical form, or why it cannot be taken.

    Ask only for the kinds that are missing: a place alone answers a question for one place.
    """
    wanted = list(kinds)
    if len(text) > MAX_TEXT:
        message = Text(
            "A text of over {most:,} characters is not read. Shorten it or use the form.",
            most=MAX_TEXT,
        )
        return dict.fromkeys(wanted, ValueProblem("invalid", message))
    sentence = _Sentence(normalise(text), Calendar(conventions, today, tense), currency_shown)
    if has_purpose and not sentence.amounts:  # "yesterday in Berlin" gives no new one
        sentence.is_answer = False
    values = {kind: settle(sentence.stated(kind, wanted)) for kind in wanted}
    return {kind: value for kind, value in values.items() if value is not None}


def read_span(
    kind: Kind, span: str, text: str, conventions: Conventions, today: date, *, tense: Tense
) -> str | None:
    """The value of a span that a model points at, if it stands whole in the text."""
    if max(len(text), len(span)) > MAX_TEXT or not (span := normalise(span)):
        return None
    sentence = _Sentence(normalise(text), Calendar(conventions, today, tense), None)
    found = re.search(f"{START}{re.escape(span)}{END}", sentence.text, re.I)
    if kind in ("purpose", "person", "item"):
        return found[0] if found and sentence.can_be(kind, *found.span()) else None
    # Values are read where they stand, so that 8$ is not cut from 18$, nor 前天 from 大前天.
    mentions = sentence.mentions(kind)
    other_end = sentence.stated(_OTHER_END[kind], list(_OTHER_END)) if kind in _OTHER_END else []
    for match in re.finditer(re.escape(span), sentence.text, re.I):
        touched = [
            mention
            for mention in mentions
            if mention.start < match.end() and match.start() < mention.end
        ]
        if any(mention.start == other.start for mention in touched for other in other_end):
            continue
        if touched and all(
            match.start() <= start and end <= match.end() for start, end, _ in touched
        ):
            value = settle(touched)
            return value if isinstance(value, str) else None
    if kind in ("origin", "destination") and found and trips.is_place(found[0]):
        inside = any(
            mention.start < found.end() and found.start() < mention.end for mention in mentions
        )
        return None if inside else str(Place(found[0]))
    return None


class _Sentence:
    """Dates are taken first and amounts next, so that no number is read twice."""

    def __init__(self, text: str, calendar: Calendar, currency_shown: str | None) -> None:
        self.text, self.calendar, self.conventions = text, calendar, calendar.conventions
        self.dates = calendar.find(text)
        self.undated = blank(text, self.dates)
        self.amounts = money.find_amounts(self.undated, self.conventions)
        if self.amounts:
            self.amounts += money.find_other_payments(blank(self.undated, self.amounts))
        elif currency_shown:
            self.amounts = money.find_bare_amounts(self.undated, currency_shown, self.conventions)
        self.is_answer = bool(currency_shown or self.amounts)
        self.rest = blank(self.undated, self.amounts)

    def mentions(self, kind: Kind) -> list[Mention]:
        match kind:
            case "date":
                return self.dates
            case "money":
                return self.amounts
            case "currency":
                return money.find_currencies(self.undated, self.amounts, self.conventions)
            case "nights":
                return trips.find_nights(self.rest)
            case "quantity":
                return goods.find_quantities(self._goods(), self.conventions)
            case "item":
                return goods.find_items(self._goods(), self.mentions("quantity"))
            case "purpose":
                purpose = phrases.find_purpose(self.rest, is_answer=self.is_answer)
                return [purpose] if purpose else []
            case "person":
                taken = [
                    mention for mention in self.mentions("origin") if isinstance(mention.value, str)
                ]
                return trips.find_persons(blank(self.rest, taken + self.mentions("nights")))
            case "origin" | "destination":
                return trips.find_places(self.rest)

    def stated(self, kind: Kind, wanted: list[Kind]) -> list[Mention]:
        mentions = self.mentions(kind)
        if kind == "date":
            return self.calendar.chosen(self.text, mentions)
        if kind in ("origin", "destination"):
            origins, destinations = trips.find_route(self.rest, mentions)
            if not origins and not destinations and not {"origin", "destination"} <= set(wanted):
                return mentions
            return origins if kind == "origin" else destinations
        return mentions

    def can_be(self, kind: Kind, start: int, end: int) -> bool:
        """Whether a span has words of its own: not just a value, "please" or an order."""
        span = self.text[start:end]
        if kind == "person":
            known = self.mentions("origin") + self.dates
            if any(
                mention.start < end and start < mention.end and isinstance(mention.value, str)
                for mention in known
            ):
                return False
            return len(span) <= phrases.MAX_PHRASE and trips.is_name(span)
        own = phrases.find_phrases(phrases.without_orders(self.rest)[start:end])
        return bool(own) and len(span) <= phrases.MAX_PHRASE

    def _goods(self) -> str:
        # In a requisition, 50块钢板 is fifty plates.
        prices = [mention for mention in self.amounts if self.text[mention.end - 1] not in "块塊"]
        return blank(self.undated, prices)
