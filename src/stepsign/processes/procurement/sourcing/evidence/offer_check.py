"""Step 8: what shows that a vendor offered a new price. An offer with nothing is still taken."""

from stepsign import Case, LiveCase

from ...models.offers import Negotiation
from ...models.results import CheckedNegotiation, CheckedOffer, CheckedQuotes
from .check import Document, open_document
from .fetch import SEARCH_SECONDS, Failure, Page, carries_price, fetch_all, url_of
from .origins import Authors


async def check(
    case: LiveCase, taken: Negotiation, quotes: CheckedQuotes, earlier: list[CheckedNegotiation]
) -> CheckedNegotiation:
    pages = await fetch_all(case, {url for offer in taken.offers if (url := url_of(offer))})
    before = [offer.attachment for old in earlier for offer in old.offers if offer.attachment]
    files = {file.sha256: file for file in (*before, *case.files)}
    documents = {key: await open_document(case, file) for key, file in files.items()}
    authors = Authors(case, [old.offers for old in earlier])
    quoted = {(quote.vendor, url_of(quote)) for quote in quotes.quotes}
    offers = [CheckedOffer.model_construct(**dict(offer)) for offer in taken.offers]
    if pages or documents:
        offers = await case.isolate(
            _search, case, offers, pages, documents, quoted, seconds=SEARCH_SECONDS
        )
    for offer in offers:
        if offer.origin != "source":
            offer.origin = authors.of(offer, "price")
    return CheckedNegotiation(offers=offers, notes=taken.notes)


def _search(
    case: Case,
    offers: list[CheckedOffer],
    pages: dict[str, Page | Failure],
    documents: dict[str, Document],
    quoted: set[tuple[str, str | None]],
) -> list[CheckedOffer]:
    def checked(offer: CheckedOffer) -> CheckedOffer:
        url, excerpt = url_of(offer), offer.excerpt or ""
        if isinstance(page := pages.get(url or ""), Page):
            offer.page, text = page.file, page.passages
            # A rival's page states a lower price too.
            own = (offer.vendor, url) in quoted or text.names(offer.vendor)
            stands = text.states(excerpt, offer.price) if excerpt else text.holds(offer.price)
            if own and stands and not carries_price(case, offer):
                return offer.model_copy(update={"origin": "source"})
        for file in [offer.attachment] if offer.attachment else case.files:
            words = documents[file.sha256].passages if file.sha256 in documents else None
            named = offer.attachment or offer.source == file.name
            if words and words.holds(offer.price) and (named or words.names(offer.vendor)):
                return offer.model_copy(update={"origin": "source", "attachment": file})
        return offer

    return list(map(checked, offers))
