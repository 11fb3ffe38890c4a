"""A quoted figure, with where it came from."""

from stepsign import Case, Cell, File

from ..models.results import CheckedOffer, CheckedQuote, Origin


def price_origin(quote: CheckedQuote, offer: CheckedOffer | None) -> Origin | None:
    """None if an older record does not say, or the page may only repeat its own address."""
    if offer:
        return offer.origin
    if quote.price_in_url:
        return None
    if quote.origins:
        return quote.origins.price
    return "source" if quote.evidence == "verified" else None


def of_price(case: Case, value: object, quote: CheckedQuote, offer: CheckedOffer | None) -> Cell:
    origin = price_origin(quote, offer)
    if not offer and quote.attested_by:
        return Cell(value, source=case.text("by phone, says {name}", name=quote.attested_by))
    if not offer and quote.evidence == "vendor":
        return _from_vendor(case, value, quote)
    if not offer:
        return _cell(case, value, origin, *_papers(quote))
    return _cell(case, value, origin, offer.attachment, offer.page)


def of_term(case: Case, value: object, quote: CheckedQuote, term: str) -> Cell | None:
    if value is None:
        return None
    origin = getattr(quote.origins, term) if quote.origins else None
    if (origin, quote.evidence) == ("source", "vendor"):
        return _from_vendor(case, value, quote)
    return _cell(case, value, origin, *(_papers(quote) if origin == "source" else (None, None)))


def _from_vendor(case: Case, value: object, quote: CheckedQuote) -> Cell:
    return Cell(
        value, source=case.text("from the vendor itself"), tone="good", file=quote.attachment
    )


def _papers(quote: CheckedQuote) -> tuple[File | None, File | None]:
    return (None, quote.page) if quote.evidence == "verified" else (quote.attachment, None)


def _cell(
    case: Case, value: object, origin: Origin | None, file: File | None, page: File | None
) -> Cell:
    """A file that does not state the figure, such as a photo, is still there to be looked at."""
    match origin:
        case "source" if file:
            return Cell(value, source=case.text("in the attached file"), tone="good", file=file)
        case "source":
            return Cell(value, source=case.text("checked on the page"), tone="good", file=page)
        case "agent":
            return Cell(value, source=case.text("agent's word"), tone="care", file=file)
        case "person":
            return Cell(value, source=case.text("entered by a person"), file=file)
        case "usual":
            return Cell(value, source=case.text("usual rate"))
    return Cell(value, source=case.text("not checked"), tone="care", file=file or page)
