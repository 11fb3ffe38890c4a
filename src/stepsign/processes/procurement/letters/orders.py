"""Step 10: the order in the mail, and the page on which its vendor confirms it."""

from datetime import timedelta
from typing import Any

from stepsign import Case, Input, Letter, ReplyForm, Sent, Summary, Table

from .. import documents, steps
from ..listing import joined
from ..models.replies import Bill, Billed, Confirmation, SendGate
from ..models.results import Cancelled, Order
from ..problems import Review
from ..vendors.lookup import vendor_of
from .parties import addressee, buyer, latest, wanted

LASTS = timedelta(days=180)  # past the day of delivery


def orders(case: Case, gate: SendGate) -> list[Letter]:
    if not wanted(case, gate.send):
        return []
    issued, mailed = case[steps.order], {s.topic for s in case.letters if s.status == "sent"}
    told = [o for o in issued.cancelled if any(t.startswith(f"{o.number}-") for t in mailed)]
    return [*(_order(case, o) for o in issued.orders), *(_cancellation(case, o) for o in told)]


def order_of(case: Case, letter: Sent) -> Order | None:
    """None once it is revised or cancelled."""
    issued = latest(case, steps.order)
    return next((o for o in (issued.orders if issued else ()) if _name(o) == letter.topic), None)


def _name(order: Order | Cancelled) -> str:
    return f"{order.number}-r{order.revision}"


def _subject(case: Case, order: Order) -> str:
    if order.revision == 1:
        return case.text("Purchase order {number}", number=order.number)
    return case.text(
        "Purchase order {number}, revision {revision}", number=order.number, revision=order.revision
    )


def _order(case: Case, order: Order) -> Letter:
    record, due = addressee(case, vendor_of(case, order)), order.due or case.today
    text = case.text(
        "{buyer} orders what the attached order lists, for {total} with tax, to be delivered by "
        "{day}. Please confirm it, and state its number on the delivery note and the invoice.",
        buyer=buyer(case, case[steps.requisition].department),
        total=order.total,
        day=due,
    )
    changes = [case.text("{change}", change=change) for change in order.changes]
    return Letter(
        order.vendor,
        record.email,
        _subject(case, order),
        [text, *changes],
        topic=_name(order),
        language=record.language,
        documents=[d.name for d in documents.orders(case) if d.name.startswith(f"{_name(order)}.")],
        forms=FORMS,
        lasts=max(due - case.today, timedelta()) + LASTS,
    )


def _cancellation(case: Case, order: Cancelled) -> Letter:
    record = addressee(case, order.vendor)
    text = case.text(
        "Order {number} to {vendor} is cancelled.", number=order.number, vendor=order.vendor
    )
    return Letter(order.vendor, record.email, text, [text], language=record.language)


def _title(case: Case, letter: Sent) -> str:
    order = order_of(case, letter)
    return _subject(case, order) if order else ""


def _show(case: Case, letter: Sent) -> Summary:
    order, asked = order_of(case, letter), latest(case, steps.requisition)
    assert order
    assert asked
    rows = [
        [joined(case, " ", filter(None, (line.item, line.spec))), line.quantity, line.price]
        for line in order.lines
    ]
    facts = {
        case.text("From"): buyer(case, asked.department),
        case.text("Due date"): order.due,
        case.label("total"): order.total,
    }
    columns = [case.label(name) for name in ("item", "quantity", "price")]
    return Summary(facts=list(facts.items()), tables=[Table(case.label("lines"), columns, rows)])


def _take(case: Case, letter: Sent, given: Confirmation) -> Confirmation:
    review = Review(case)
    if given.confirmed and given.proposed_date:
        review.refuse("proposed_date", "invalid", "Confirm the order or propose a date, not both.")
    elif not (given.confirmed or given.proposed_date or given.note):
        review.refuse("confirmed", "missing", "Confirm the order, propose a date, or write a note.")
    elif given.proposed_date and given.proposed_date < case.today:
        review.refuse("proposed_date", "invalid", "This day has passed.")
    review.finish()
    return given


def _says(case: Case, given: Confirmation) -> str:
    if given.proposed_date:
        said = case.text("Delivery on {day} is proposed.", day=given.proposed_date)
    elif given.confirmed:
        said = case.text("The order is confirmed.")
    else:
        said = case.text("The order is not confirmed.")
    return joined(case, " ", filter(None, (said, given.note)))


CONFIRMATION = ReplyForm(
    "confirmation",
    Confirmation,
    Confirmation,
    title=_title,
    show=_show,
    take=_take,
    says=_says,
    open_while=lambda case, letter: order_of(case, letter) is not None,
)


def _billed(case: Case, letter: Sent, given: Bill) -> Billed:
    """The link says whose invoice it is, and for which order."""
    order = order_of(case, letter)
    assert order
    return Billed(**dict(given), vendor=order.vendor, order_numbers=[order.number])


def _currency(case: Case, letter: Sent) -> dict[str, object]:
    order = order_of(case, letter)
    return {"total": Input(unit=order.total.currency if order else "")}


INVOICE = ReplyForm(
    "invoice",
    Bill,
    Billed,
    title=lambda case, _: case.text("Send your invoice"),
    prefill=_currency,
    take=_billed,
    says=lambda case, bill: case.text("Invoice {number}", number=bill.number or bill.file.name),
    open_while=CONFIRMATION.open_while,
    opens="invoice",
)
FORMS: list[ReplyForm[Any]] = [CONFIRMATION, INVOICE]
