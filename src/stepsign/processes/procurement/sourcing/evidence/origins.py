"""Steps 4 and 8: whether a figure is in the source, a person's entry or the agent's word."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from stepsign import Case

from ...models.results import CheckedOffer, CheckedQuote, Origin, Origins, shared
from ...settings import Settings
from .term_reading import Reading

Entry = CheckedQuote | CheckedOffer

_TERMS = tuple(Origins.model_fields)


class Authors:
    """Who answers for a figure that no source states. Sending one on does not change that."""

    def __init__(self, case: Case, earlier: Sequence[Sequence[Entry]]) -> None:
        self._by: Origin = "person" if case.by.kind == "person" else "agent"
        self._persons = {
            (entry.line, entry.price, _figure(entry, term))
            for entries in earlier[-1:]
            for entry in entries
            for term, origin in _recorded(entry)
            if origin == "person"
        }
        self._agents = {
            _figure(entry, term)
            for entries in earlier
            for entry in entries
            for term, origin in _recorded(entry)
            if origin == "agent"
        }

    def of(self, entry: Entry, term: str) -> Origin:
        figure = _figure(entry, term)
        if (entry.line, entry.price, figure) in self._persons:
            return "person"
        return "agent" if figure in self._agents else self._by


def trace(
    case: Case, authors: Authors, quotes: list[CheckedQuote], readings: list[Reading]
) -> list[CheckedQuote]:
    """The quotes with what their sources state, and the origin of each term that they give."""
    _share_freight(quotes, readings)
    usual = case.settings(Settings).usual_tax_rate
    traced = []
    for quote, reading in zip(quotes, readings, strict=True):
        origins: dict[str, Origin] = {}
        for term in _TERMS:
            given = getattr(quote, term)
            if given is None:
                continue
            if reading.values.get(term) == given:
                origins[term] = "source"
            elif term == "tax_rate" and (
                reading.statutory_rate if usual is None else given == usual
            ):
                origins[term] = "usual"
            elif given is not False or term in reading.values:
                origins[term] = authors.of(quote, term)
        update = {"origins": shared(Origins, **origins), "stated": reading.stated}
        traced.append(quote.model_copy(update=update))
    return traced


def _share_freight(quotes: list[CheckedQuote], readings: list[Reading]) -> None:
    """Freight that is stated once for several lines may be put on one, or spread over them."""
    groups: dict[Hashable, list[tuple[CheckedQuote, Reading]]] = defaultdict(list)
    for quote, reading in zip(quotes, readings, strict=True):
        if reading.shared_freight and (freight := reading.values.get("freight")):
            groups[quote.vendor, quote.attachment or quote.page, freight].append((quote, reading))
    for group in groups.values():
        due = group[0][1].values["freight"]
        given = [quote.freight for quote, _ in group if quote.freight]
        spread = sum(each.amount for each in given if each.currency == due.currency) == due.amount
        # Unless the parts add up, the first line that has the whole of it bears it.
        bearer = next((quote for quote, _ in group if quote.freight == due), group[0][0])
        for quote, reading in group:
            if spread:
                reading.values["freight"] = quote.freight
            elif quote is not bearer:
                del reading.values["freight"]


def _figure(entry: Entry, term: str) -> Hashable:
    return entry.vendor, term, getattr(entry, term)


def _recorded(entry: Entry) -> Iterator[tuple[str, Origin | None]]:
    if isinstance(entry, CheckedOffer):
        yield "price", entry.origin
    else:
        yield from entry.origins or ()
