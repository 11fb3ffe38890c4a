"""The quotes that vendors gave themselves. No one else can alter one, or leave it out unseen."""

from collections.abc import Callable

from stepsign import Case, File

from .. import steps
from ..letters.requests import QUOTATION, is_party, topic
from ..listing import first_few
from ..models.quotes import Quote
from ..models.replies import Quoted
from ..models.results import CheckedQuote, Origins
from ..problems import Review

Key = tuple[str, int]  # a vendor as on the shortlist, and a line

_TERMS = ("price", "tax_rate", "tax_included", "freight", "min_quantity", "each", "valid_until")


def replies(case: Case) -> dict[str, Quoted]:
    """Each vendor's latest, under its name on the shortlist if it is there."""
    vendors, found = case[steps.vendors].vendors, {}
    for reply in case.replies(QUOTATION):
        party = reply.letter.party
        found[next((v.name for v in vendors if is_party(v, party)), party)] = reply.result
    return found


def standing(case: Case) -> dict[Key, Quote]:
    """Those of shortlisted vendors that are valid today, for lines that have not changed since."""
    lines = dict(enumerate(case[steps.requisition].lines, 1))
    listed, source = {v.name for v in case[steps.vendors].vendors}, case.text("the vendor's reply")
    return {
        (vendor, row.line): Quote(
            vendor=vendor,
            line=row.line,
            price=row.price,
            source=source,
            excerpt=str(row.price),
            freight=row.freight,
            min_quantity=row.min_quantity,
            tax_rate=quoted.tax_rate,
            tax_included=quoted.tax_included,
            valid_until=quoted.valid_until,
        )
        for vendor, quoted in replies(case).items()
        if vendor in listed and case.today <= (quoted.valid_until or case.today)
        for row in quoted.prices
        if (line := lines.get(row.line))
        if (line.item, line.spec, line.quantity) == (row.item, row.spec, row.quantity)
    }


def uploads(case: Case) -> dict[str, File]:
    return {name: quoted.quotation for name, quoted in replies(case).items() if quoted.quotation}


def offered(case: Case) -> dict[str, object]:
    rows = [q.model_dump(mode="json", exclude_defaults=True) for q in standing(case).values()]
    return {"quotes": rows} if rows else {}


def merged(review: Review, given: list[Quote], listed: Callable[[str], str | None]) -> list[Quote]:
    """The vendors' own quotes in the place of their copies, and after the rest those left out."""
    if not review.case.replies(QUOTATION):
        return given
    own, files, quotes = standing(review.case), uploads(review.case), []
    earlier = (q for old in filter(None, review.case.superseded(steps.quotes)) for q in old.quotes)
    outdated = {(q.vendor, q.line, *_terms(q)) for q in earlier if q.evidence == "vendor"}
    left = dict(own)
    for index, quote in enumerate(given):
        vendor = listed(quote.vendor) or ""
        if theirs := own.get((vendor, quote.line)):
            left.pop((vendor, quote.line), None)
            if (vendor, quote.line, *_terms(quote)) not in outdated:
                _check_unaltered(review, f"quotes.{index}", quote, theirs)
            rate = quote.tax_rate if theirs.tax_rate is None else theirs.tax_rate
            quote = theirs.model_copy(update={"tax_rate": rate})
        elif vendor in files and not quote.attachment:
            quote = quote.model_copy(update={"attachment": files[vendor]})
        quotes.append(quote)
    return [*quotes, *left.values()]


def _terms(quote: Quote) -> list[object]:
    return [getattr(quote, term) for term in _TERMS]


def _check_unaltered(review: Review, at: str, given: Quote, theirs: Quote) -> None:
    """A tax rate that the vendor left out may be added, as the order needs one."""
    for term, ours, stated in zip(_TERMS, _terms(given), _terms(theirs), strict=True):
        if not (
            ours is None or ours is False or ours == stated or (term, stated) == ("tax_rate", None)
        ):
            review.refuse(
                f"{at}.{term}",
                "invalid",
                "{vendor} has quoted {price} for this line itself, and its terms cannot be "
                "changed. Leave this quote out: the server adds theirs. A better price belongs "
                "in s08_negotiation.",
                vendor=theirs.vendor,
                price=theirs.price,
            )


def vouched(quote: CheckedQuote, theirs: Quote | None, file: File | None) -> CheckedQuote:
    if theirs is None:
        return quote
    given = (term for term in _TERMS if getattr(theirs, term) is not None)
    origins = (quote.origins or Origins()).model_copy(update=dict.fromkeys(given, "source"))
    facts = {"evidence": "vendor", "origins": origins, "stated": None, "attachment": file}
    return quote.model_copy(update=facts)


def warn(case: Case, quotes: list[CheckedQuote]) -> None:
    """The last signature runs this again, so it also meets what came while the award waited."""
    taken = {(q.vendor, q.line): q for q in quotes if q.evidence == "vendor"}
    own, found = standing(case), replies(case)
    same = {
        key: quote.price
        for key, quote in taken.items()
        if key in own
        if all(getattr(own[key], t) == getattr(quote, t) for t in _TERMS if t != "tax_rate")
        if own[key].tax_rate in (None, quote.tax_rate)
    }
    for vendor, quoted in found.items():
        missed = [row for row in quoted.prices if (vendor, row.line) not in same]
        gone = {line for name, line in taken if name == vendor} - {r.line for r in quoted.prices}
        if missed:
            text = case.text(
                "Line {line}: {vendor} has itself quoted {price}, which this comparison lacks.",
                line=first_few(case, (row.line for row in missed)),
                vendor=vendor,
                price=first_few(case, (row.price for row in missed)),
            )
            case.warn(text, acknowledge=vendor)
        if gone:
            text = case.text(
                "Line {line}: {vendor} has taken its quote back.",
                line=first_few(case, sorted(gone)),
                vendor=vendor,
            )
            case.warn(text, acknowledge=vendor)
        if quoted.quotation:
            _warn_of_upload(case, vendor, quoted.quotation, quotes)
        if quoted.note:
            case.warn(case.text("{vendor} wrote: {note}", vendor=vendor, note=quoted.note))
    replied = {reply.letter.party for reply in case.replies(QUOTATION)}
    asked = (s for s in case.letters if QUOTATION.name in s.forms and s.party not in replied)
    now = topic(case[steps.requisition])
    if silent := {s.party: None for s in asked if s.status != "failed" and s.topic == now}:
        case.warn(case.text("Asked, and no reply yet: {vendors}.", vendors=list(silent)))


def _warn_of_upload(case: Case, vendor: str, file: File, quotes: list[CheckedQuote]) -> None:
    used = {
        quote.line
        for quote in quotes
        if quote.vendor == vendor and quote.evidence in ("vendor", "document")
        if quote.attachment and quote.attachment.sha256 == file.sha256
    }
    lines = range(1, len(case[steps.requisition].lines) + 1)
    if unused := [number for number in lines if number not in used]:
        text = case.text(
            "Line {line}: no quote is taken from {file}, which {vendor} has uploaded. Open it.",
            line=first_few(case, unused),
            file=file.name,
            vendor=vendor,
        )
        case.warn(text, acknowledge=None if used else vendor)
