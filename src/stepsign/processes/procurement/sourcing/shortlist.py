"""Steps 3 and 7: the vendors who may quote, what shows that each is real, and the meeting."""

from pydantic import BaseModel

from stepsign import Case, Database, Problem, Query

from .. import approvals, steps
from ..books.order_book import order_book
from ..models.forms import Meeting, Shortlist, Vendor
from ..models.results import CheckedQuote, CheckedShortlist, Shortlisted
from ..problems import Review
from ..vendors.lookup import configured, identity, keys, record_of, registered, spelling

ENOUGH_VENDORS = 3


@Query
def delivered_before(db: Database, case: Case, shortlist: Shortlist) -> set[str]:
    """The listed vendors whose goods we have accepted."""
    sql = f"""SELECT vendor_key FROM {order_book.name}
        WHERE vendor_key IN :keys AND kind = 'accepted' AND voided_on IS NULL LIMIT 1"""
    names = (vendor.name for vendor in shortlist.vendors)
    return {name for name in names if db.select(_Key, sql, keys=sorted(keys(case, name)))}


class _Key(BaseModel):
    vendor_key: str


def take(case: Case, shortlist: Shortlist) -> CheckedShortlist:
    review = Review(case)
    companies: dict[str, str] = {}
    for index, vendor in enumerate(shortlist.vendors):
        field, own = f"vendors.{index}.name", {identity(case, vendor.name), spelling(vendor.name)}
        approvals.check_vendor(review, field, vendor.name)
        if not all(own):
            review.refuse(field, "invalid", "Write this with letters or digits.")
        elif known := (own := own | keys(case, vendor.name)) & companies.keys():
            review.refuse(
                field,
                "duplicate",
                "This is {vendor} again. List each company once.",
                vendor=companies[min(known)],
            )
        else:
            companies |= dict.fromkeys(own, vendor.name)
    if len(set(companies.values())) < ENOUGH_VENDORS and not shortlist.sole_source_reason:
        review.refuse(
            "vendors",
            "missing",
            "Find three or more different vendors, or say in sole_source_reason why there are "
            "fewer.",
        )
    review.finish()
    listed = [_listed(case, vendor) for vendor in shortlist.vendors]
    return CheckedShortlist(**dict(shortlist) | {"vendors": listed})


def _listed(case: Case, vendor: Vendor) -> Shortlisted:
    record, entry = record_of(case, vendor.name), registered(case, vendor.name)
    # Anyone who buys can add a bare record. One with an address or an account has been signed.
    signed = record and (record.bank or record.email or record.agent)
    return Shortlisted(
        **dict(vendor),
        code=record.code if record else None,
        aliases=[entry.name, *entry.aliases] if record and entry else [],
        known_from="register"
        if signed or configured(case, vendor.name)
        else "orders"
        if vendor.name in case[delivered_before]
        else "nowhere",
    )


def warn_of_unknown(case: Case, quotes: list[CheckedQuote]) -> None:
    """A made-up name must not pass for the third vendor."""
    shown = {q.vendor for q in quotes if q.evidence != "unverified" and q.names_vendor is not False}
    for vendor in case[steps.vendors].vendors:
        if vendor.known_from == "nowhere" and vendor.name not in shown:
            case.warn(
                case.text(
                    "Nothing bears out {vendor} on the shortlist: no signed record, no earlier "
                    "delivery and no checked quote. Its source is: {source}",
                    vendor=vendor.name,
                    source=vendor.source,
                )
            )


def check_meeting(case: Case, meeting: Meeting) -> list[Problem]:
    review = Review(case)
    for field in ("attendees", "conclusion"):
        if meeting.not_held and getattr(meeting, field):
            review.refuse(field, "invalid", "Leave this out if no meeting was held.")
        elif not (meeting.not_held or getattr(meeting, field)):
            review.refuse(field, "missing", "Give this, or say why no meeting was held.")
    return review.problems
