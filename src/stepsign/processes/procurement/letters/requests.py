"""Steps 3 and 6: the request for quotes, its reminder, and the page on which a vendor quotes."""

from collections.abc import Iterator
from hashlib import sha256

from stepsign import Case, Input, Letter, Option, ReplyForm, Sent, Summary

from .. import hints, steps
from ..listing import first_few, joined
from ..models.forms import Line, Shortlist
from ..models.replies import Priced, Quotation, Quoted, SendGate
from ..models.results import Requested, Shortlisted
from ..pricing import converts
from ..problems import Review
from ..vendors.lookup import spelling
from . import agents
from .parties import addressee, buyer, latest, wanted

MAILED_LINES = 50  # the page has them all


def requests(case: Case, answer: Shortlist) -> list[Letter]:
    asked = case[steps.requisition]
    subject = case.text("Request for quotes {number}", number=case[steps.assignment].number)
    opening = case.text("{buyer} asks for your prices:", buyer=buyer(case, asked.department))
    vendors = case[steps.vendors].vendors if wanted(case, answer.send) else []
    return [_letter(case, vendor, subject, opening, by_agent=True) for vendor in vendors]


def reminders(case: Case, gate: SendGate) -> list[Letter]:
    """By mail where there is an address, as a vendor's agent has had its turn."""
    asked, missing = case[steps.requisition], case[steps.chase].missing
    subject = case.text(
        "Reminder: request for quotes {number}", number=case[steps.assignment].number
    )
    opening = case.text(
        "{buyer} has no quote from you yet for:", buyer=buyer(case, asked.department)
    )
    replied = {r.letter.party for r in case.replies(QUOTATION) if r.letter.topic == topic(asked)}
    return [
        _letter(case, vendor, subject, opening, by_agent=False)
        for vendor in case[steps.vendors].vendors
        if wanted(case, gate.send) and vendor.name in missing
        if not any(is_party(vendor, party) for party in replied)
    ]


def is_party(vendor: Shortlisted, party: str) -> bool:
    return spelling(party) in map(spelling, (vendor.name, *vendor.aliases))


def topic(asked: Requested) -> str:
    """Changes with what is asked for."""
    lines = [(line.item, line.spec, str(line.quantity)) for line in asked.lines]
    return sha256(repr(lines).encode()).hexdigest()[:16]


def _letter(case: Case, vendor: Shortlisted, subject: str, opening: str, by_agent: bool) -> Letter:
    asked, record = case[steps.requisition], addressee(case, vendor.name)
    due = case.text("We need delivery by {day}.", day=asked.need_by)
    return Letter(
        record.name if vendor.code else vendor.name,
        (record.agent if by_agent else None) or record.email or record.agent,
        subject,
        [opening, joined(case, "\n", _goods(case, asked.lines)), due],
        topic=topic(asked),
        language=record.language,
        forms=[QUOTATION],
    )


def _goods(case: Case, lines: list[Line]) -> Iterator[str]:
    for number, line in enumerate(lines[:MAILED_LINES], 1):
        yield joined(case, " ", [f"{number}.", f"{hints.named(line)},", line.quantity])
    if more := lines[MAILED_LINES:]:
        yield case.text("and {n} more", n=len(more))


def _asked(case: Case) -> Requested:
    asked = latest(case, steps.requisition)
    assert asked
    return asked


def _number(case: Case) -> str:
    assignment = latest(case, steps.assignment)
    return assignment.number if assignment else ""


def _is_open(case: Case, letter: Sent) -> bool:
    shortlist = latest(case, steps.vendors)
    listed = any(is_party(each, letter.party) for each in (shortlist.vendors if shortlist else ()))
    return listed and letter.topic == topic(_asked(case)) and case.get(steps.award) is None


def _show(case: Case, letter: Sent) -> Summary:
    asked = _asked(case)
    facts = {case.text("From"): buyer(case, asked.department), case.label("need_by"): asked.need_by}
    how = case.text("Enter your prices, or upload your quotation. Leave out what you do not sell.")
    return Summary(facts=list(facts.items()), notes=[how])


def _prefill(case: Case, letter: Sent) -> dict[str, object]:
    asked = _asked(case)
    rows = [
        {
            "line": Option(number, hints.named(line), note=line.quantity),
            "price": Input(unit=f"{asked.currency}/{line.quantity.unit}"),
        }
        for number, line in enumerate(asked.lines, 1)
    ]
    return {"prices": rows}


def _take(case: Case, letter: Sent, given: Quotation) -> Quoted:
    review, lines, prices = Review(case), dict(enumerate(_asked(case).lines, 1)), []
    for index, row in enumerate(given.prices):
        at = f"prices.{index}"
        if not (
            review.has_line(f"{at}.line", row.line, lines) and review.once(f"{at}.line", row.line)
        ):
            continue
        line = lines[row.line]
        if row.price.amount <= 0:
            review.refuse(f"{at}.price", "invalid", "Give more than zero.")
        if not converts(line.quantity.unit, row.price.unit, line.each):
            review.refuse(
                f"{at}.price",
                "unit_mismatch",
                "Give the price per {unit}, or upload your quotation.",
                unit=line.quantity.unit,
            )
        if row.freight and row.freight.amount < 0:
            review.refuse(f"{at}.freight", "invalid", "Freight cannot be negative.")
        if row.min_quantity:
            review.count(f"{at}.min_quantity", line, row.min_quantity)
        prices.append(Priced(**dict(row), item=line.item, spec=line.spec, quantity=line.quantity))
    if not (given.prices or given.quotation or given.note):
        review.refuse("prices", "missing", "Give a price, a file, or a note that says why not.")
    if given.tax_included and given.tax_rate is None:
        review.refuse("tax_rate", "missing", "The price includes tax, so give the tax rate.")
    if not 0 <= (given.tax_rate or 0) <= 100:
        review.refuse("tax_rate", "invalid", "Give a percentage from 0 to 100.")
    if given.valid_until and given.valid_until < case.today:
        review.refuse("valid_until", "invalid", "This day has passed.")
    review.finish()
    return Quoted(**dict(given) | {"prices": prices})


def _says(case: Case, quoted: Quoted) -> str:
    prices = first_few(case, (joined(case, " ", [row.item, row.price]) for row in quoted.prices))
    said = (prices, quoted.quotation and quoted.quotation.name, quoted.note)
    return joined(case, " · ", filter(None, said))


QUOTATION = ReplyForm(
    "quotation",
    Quotation,
    Quoted,
    title=lambda case, _: case.text("Request for quotes {number}", number=_number(case)),
    show=_show,
    prefill=_prefill,
    take=_take,
    says=_says,
    open_while=_is_open,
    ask=lambda case, _, ask: agents.quotation(case, _number(case), _asked(case).lines, ask),
)
