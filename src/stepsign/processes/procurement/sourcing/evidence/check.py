"""Step 4: what shows that each quote's price was really stated."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from mimetypes import guess_type
from typing import Any

from stepsign import Case, File, LiveCase, Refused
from stepsign.values import Conventions

from ...importers import extract_text
from ...importers.attachments import read_file
from ...importers.errors import joined, texts_of
from ...importers.sheets.files import is_sheet, read_tables
from ...importers.text_search import Passages
from ...models.forms import Quotes
from ...models.quotes import Quote
from ...models.results import CheckedQuote, CheckedQuotes
from ...pricing import Pricing
from ...problems import Review
from ...settings import Settings
from .. import own_quotes
from . import origins
from .fetch import SEARCH_SECONDS, Failure, Page, carries_price, fetch_all, url_of
from .term_reading import Reading, TermReader

_BY_PHONE = re.compile(
    r"(?!.*://).*?(\b(tele)?phone|\bcall\b|telefon|anruf|fernmündlich|[電电][話话]|[來来致][電电])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Document:
    file: File
    conventions: Conventions
    text: str | None = None  # None for a picture
    problem: str | None = None

    @cached_property
    def passages(self) -> Passages | None:
        return None if self.text is None else Passages(self.text, self.conventions)

    def states(self, quote: Quote) -> bool:
        text = self.passages
        return bool(text and (text.states(quote.excerpt, quote.price) or text.holds(quote.price)))


async def check(
    case: LiveCase, pricing: Pricing, taken: Quotes, earlier: list[CheckedQuotes]
) -> CheckedQuotes:
    """The quotes with their evidence, or a refusal of each one that has none."""
    pages = await fetch_all(case, {url for quote in taken.quotes if (url := url_of(quote))})
    before = [quote for old in earlier for quote in old.quotes]
    files = [*(quote.attachment for quote in before if quote.attachment), *case.files]
    own, uploads = own_quotes.standing(case), own_quotes.uploads(case)
    files += (quote.attachment for quote in taken.quotes if quote.attachment)
    documents = {file: await open_document(case, file, taken) for file in dict.fromkeys(files)}
    quotes, readings = await case.isolate(
        _search,
        case,
        pricing,
        taken.quotes,
        pages,
        documents,
        before,
        {*own},
        seconds=SEARCH_SECONDS,
    )
    authors = origins.Authors(case, [old.quotes for old in earlier])
    quotes = origins.trace(case, authors, quotes, readings)
    quotes = [
        own_quotes.vouched(q, own.get((q.vendor, q.line)), uploads.get(q.vendor)) for q in quotes
    ]
    fields: dict[str, Any] = dict(taken) | {"quotes": quotes}
    return CheckedQuotes.model_construct(**fields)


def _search(
    case: Case,
    pricing: Pricing,
    quotes: list[Quote],
    pages: dict[str, Page | Failure],
    documents: dict[File, Document],
    before: list[CheckedQuote],
    own: set[own_quotes.Key],
) -> tuple[list[CheckedQuote], list[Reading]]:
    evidence, reader = _EvidenceCheck(case, pages, documents, before), TermReader(case, pricing)
    with texts_of(case):
        checked = evidence.all(quotes, own)
    return checked, [reader.read(quote, evidence.source(quote)) for quote in checked]


async def open_document(case: LiveCase, file: File, answer: Quotes | None = None) -> Document:
    columns, encoding = (dict(answer.columns or {}), answer.encoding) if answer else ({}, None)
    try:
        content = await read_file(case, file, _content, file, columns, encoding)
    except Refused as refused:
        return Document(file, case.conventions, problem=refused.problems[0].message)
    if content.kind == "picture":
        return Document(file, case.conventions)
    claims = (file.media_type, guess_type(file.name)[0] or "")
    if any(claim.startswith("image/") for claim in claims) and not is_sheet(file):
        problem = case.text("{file} is no PNG, JPEG, GIF, WebP or TIFF picture.", file=file.name)
        return Document(file, case.conventions, problem=problem)
    if content.kind == "unknown":
        problem = case.text("{file} cannot be read as a PDF, a page or text.", file=file.name)
        return Document(file, case.conventions, problem=problem)
    return Document(file, case.conventions, content.text)


def _content(
    content: bytes, file: File, columns: dict[str, Any], encoding: str | None
) -> extract_text.Content:
    if is_sheet(file):
        with suppress(Refused):  # it may still be text
            return extract_text.Content("text", _sheet_text(content, columns, encoding))
    return extract_text.read(content, file.media_type)


def _sheet_text(content: bytes, columns: dict[str, Any], encoding: str | None) -> str:
    """With its empty cells, so that each figure stays under its heading."""
    named = {header: f"{header} {field}" for field, header in columns.items() if header}
    tables = []
    for table in read_tables(content, encoding):
        rows = ([" ".join(cell.text.split()) for cell in row] for row in table.rows.values())
        tables.append("\n".join("\t".join(named.get(cell, cell) for cell in row) for row in rows))
    return f"\n{extract_text.SECTION}".join(tables)


def _as_given(quote: Quote) -> str:
    return quote.model_dump_json(include=set(Quote.model_fields))


class _EvidenceCheck:
    def __init__(
        self,
        case: Case,
        pages: dict[str, Page | Failure],
        documents: dict[File, Document],
        before: list[CheckedQuote],
    ) -> None:
        self._case = case
        self._review = Review(case)
        self._pages = pages
        self._documents = documents
        self._by_name = {file.name: file for file in documents}
        self._before = {
            (q.vendor, q.line, str(q.price)): q.attachment for q in before if q.attachment
        }
        self._attested = {_as_given(q): q.attested_by for q in before if q.attested_by}

    def all(self, quotes: list[Quote], own: set[own_quotes.Key]) -> list[CheckedQuote]:
        failures = [None if (q.vendor, q.line) in own else self._failure(q) for q in quotes]
        named = [quote.attachment or self._by_name.get(quote.source) for quote in quotes]
        taken = {file.sha256 for file in named if file}
        unnamed = {file.sha256: file for file in self._case.files if file.sha256 not in taken}
        spare = [self._documents[file] for file in unnamed.values()]
        found = [
            self._document(quote, file, spare) if failure else None
            for quote, failure, file in zip(quotes, failures, named, strict=True)
        ]
        rows = list(zip(quotes, failures, found, strict=True))
        # A picture that no quote names can only be meant for the one vendor that lacks evidence.
        lacking = {quote.vendor for quote, failure, document in rows if failure and not document}
        pictures = [d for d in spare if not d.passages and not d.problem]
        picture = pictures[0] if len(lacking) == len(pictures) == 1 else None
        checked = [
            self._checked(f"quotes.{index}", quote, failure, document or picture)
            for index, (quote, failure, document) in enumerate(rows)
        ]
        self._review.finish()
        return checked

    def source(self, quote: CheckedQuote) -> Passages | None:
        """The text that bore the quote out."""
        if quote.evidence == "document" and quote.attachment:
            return self._documents[quote.attachment].passages
        page = self._pages.get(url_of(quote) or "")
        return page.passages if isinstance(page, Page) else None

    def _failure(self, quote: Quote) -> Failure | None:
        """Why the source does not bear the quote out, if it does not."""
        case, page = self._case, self._pages.get(url_of(quote) or "")
        if not isinstance(page, Page):
            return page or Failure(case.text("The source is no http(s) URL."))
        if page.passages.states(quote.excerpt, quote.price):
            return None
        if not page.passages.has(quote.excerpt):
            return Failure(case.text("The server read the page, and the excerpt is not on it."))
        return Failure(
            case.text("Where the excerpt stands, the page does not say {price}.", price=quote.price)
        )

    def _document(self, quote: Quote, named: File | None, spare: list[Document]) -> Document | None:
        if named:
            return self._documents[named]
        earlier = self._before.get((quote.vendor, quote.line, str(quote.price)))
        stating = (document for document in spare if document.states(quote))
        return next(stating, self._documents[earlier] if earlier else None)

    def _checked(
        self, at: str, quote: Quote, failure: Failure | None, document: Document | None
    ) -> CheckedQuote:
        case, page = self._case, self._pages.get(url_of(quote) or "")
        facts: dict[str, Any] = {"evidence_reason": failure.reason if failure else None}
        text = None
        if isinstance(page, Page):
            facts |= {"page": page.file, "fetched_at": page.fetched_at}
            text = page.passages
        if not failure:
            facts |= {"evidence": "verified", "price_in_url": carries_price(case, quote)}
        elif document:
            self._check_document(at, quote, document)
            text = document.passages
            reasons = [failure.reason] if page else []
            if not text:
                reasons.append(case.text("The server read no text in the attachment."))
            facts |= {"evidence": "document", "attachment": document.file}
            facts["evidence_reason"] = joined(reasons) if reasons else None
        elif witness := self._witness(quote):
            facts |= {"evidence": "attested", "evidence_reason": None, "attested_by": witness}
        elif _BY_PHONE.match(quote.source):
            self._review.refuse(
                f"{at}.source",
                "no_evidence",
                "Only a person can attest a quote given by phone. Ask the one who took the call to "
                "enter the quotes in the inbox, or ask the vendor for it in writing.",
            )
            facts["evidence"] = "unverified"
        else:
            facts["evidence"] = "unverified"
            if not failure.blocked or case.settings(Settings).refuse_unverified:
                self._refuse(f"{at}.excerpt" if text else f"{at}.source", failure.reason)
        facts["names_vendor"] = text.names(quote.vendor) if text else None
        return CheckedQuote.model_construct(**dict(quote) | facts)

    def _witness(self, quote: Quote) -> str | None:
        """Who vouches for a quote by phone. Anyone may send it on, as long as it is unchanged."""
        by = self._case.by
        is_witness = by.kind == "person" and _BY_PHONE.match(quote.source)
        return self._attested.get(_as_given(quote)) or (by.name if is_witness else None)

    def _check_document(self, at: str, quote: Quote, document: Document) -> None:
        if document.problem:
            self._refuse(f"{at}.attachment", document.problem)
        elif document.passages and not document.states(quote):
            fact = self._case.text(
                "{file} does not state {price}.", file=document.file.name, price=quote.price
            )
            self._refuse(f"{at}.attachment", fact)

    def _refuse(self, field: str, fact: str) -> None:
        self._review.refuse(
            field,
            "no_evidence",
            "{fact} Give a page that states the price and copy its words, or attach the vendor's "
            "quotation or a screenshot and name it in 'attachment'. Else leave this quote out.",
            fact=fact,
        )
