"""Steps 13 and 14: what arrived, and how much of it passed."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction

from stepsign import Case, Database, Deadline, Query, Refused
from stepsign.values import Quantity

from .. import steps
from ..models.fields import Kind
from ..models.forms import Inspection, Line, Receipt, ReceivedLine
from ..models.results import Delivery, Inspected, Outcome
from ..orders.balance import Account, accounts_of
from ..packs import Packs
from ..pricing import as_quantity, converts, counted, nominal_kg, pricing_of
from ..problems import Review
from ..settings import Settings
from ..vendors.lookup import same, spelling
from . import services


def all_delivered(case: Case) -> bool:
    """Goods that wait for their inspection count as delivered, until they are rejected."""
    accounts = accounts_of(case)
    return accounts.all_begun and not any(account.due for account in accounts.values())


def _morning(case: Case, day: date) -> datetime:
    return datetime.combine(day, time(), case.now.tzinfo)


def _before_due(case: Case) -> datetime | None:
    due, days = case[steps.requisition].need_by, case.settings(Settings).remind_days_before
    day = max(due - timedelta(days), case.today + timedelta(1))
    return _morning(case, day) if day <= due else None


def _after_due(case: Case) -> datetime:
    last = max(case[steps.requisition].need_by, case.today)
    return _morning(case, last + timedelta(case.settings(Settings).remind_days_after))


REMINDERS = (Deadline(_before_due, copy_to="buyer"), Deadline(_after_due, copy_to="buyer"))


def receive(case: Case, answer: Receipt) -> Delivery:
    review = Review(case)
    account = _sender(review, [each for each in accounts_of(case).values() if each.due], answer)
    kind, on_hand = _kind_of(review, account, answer), account.on_hand
    services.check_answerer(review, kind)
    note = _note_of(review, account, answer, kind)
    if answer.date and answer.date > case.today:
        review.refuse("date", "invalid", "That day lies in the future. Check the date.")
    if kind == "goods" and answer.close:
        review.refuse("close", "invalid", "An order for goods is closed at the inspection.")
    if kind == "service" and not (answer.close or any(e.quantity.amount for e in answer.lines)):
        review.refuse("lines", "missing", "Confirm more than zero, or close the order.")
    allowed = 1 + Fraction(case.settings(Settings).over_delivery_tolerance) / 100
    vendor, booked = account.order.vendor, []
    packs = Packs(case, vendor)
    for index, entry in enumerate(answer.lines):
        at, number = f"lines.{index}", entry.line
        if not review.has_line(f"{at}.line", number, account.terms):
            continue
        review.once(f"{at}.line", number)
        line = account.pricing.lines[number]
        quantity = packs.content(number, line, entry.quantity)
        booked.append(entry.model_copy(update={"quantity": quantity}))
        if not _is_counted(review, f"{at}.quantity", line, entry, packs):
            continue
        if (count := review.count(f"{at}.quantity", line, quantity)) is None:
            continue
        most = account.ordered[number] * (allowed if kind == "goods" else 1)
        room = Fraction(0) if number in account.closed else max(most - on_hand[number], Fraction(0))
        if count > room:
            _refuse_excess(review, f"{at}.quantity", entry, as_quantity(line, room))
        if entry.weighed:
            _check_weight(review, f"{at}.weighed", line, count, entry.weighed)
    review.finish()
    return Delivery(
        vendor=vendor,
        delivery_note=note,
        kind=kind,
        date=answer.date or case.today,
        photo=answer.photo,
        lines=booked,
        close=answer.close,
    )


def _kind_of(review: Review, account: Account, answer: Receipt) -> Kind:
    kinds = {account.terms[e.line].kind for e in answer.lines if e.line in account.terms}
    if len(kinds) > 1:
        review.stop("lines", "invalid", "Book goods and confirm services in separate answers.")
    return kinds.pop() if kinds else account.terms[min(account.due)].kind


def _note_of(review: Review, account: Account, answer: Receipt, kind: Kind) -> str:
    """Invoices are matched to deliveries by it, so each has one."""
    earlier: list[Inspected | Delivery] = [*account.deliveries, *account.uninspected]
    taken = {spelling(delivery.delivery_note) for delivery in earlier}
    if note := answer.delivery_note:
        if spelling(note) in taken:
            review.refuse(
                "delivery_note", "duplicate", "This delivery note has been booked already."
            )
        return note
    if kind == "goods":
        review.refuse("delivery_note", "missing", "Give the number of the delivery note.")
    numbered = (f"{account.order.number}/{n}" for n in range(1, len(taken) + 2))
    return next(note for note in numbered if spelling(note) not in taken)


@Query
def behind(db: Database, case: Case, answer: Inspection) -> list[str]:
    """If the order is to be closed: its later deliveries, which a pass does not see by itself."""
    whole = db.case(case.id) if answer.close else None
    waiting = accounts_of(whole)[case[steps.receipt].vendor].uninspected if whole else []
    return [delivery.delivery_note for delivery in waiting[1:]]


def inspect(case: Case, answer: Inspection) -> Inspected:
    review, pricing, delivery = Review(case), pricing_of(case), case[steps.receipt]
    received = {entry.line: entry for entry in delivery.lines}
    outcomes, packs = [], Packs(case, delivery.vendor)
    for index, entry in enumerate(answer.lines):
        at = f"lines.{index}"
        if not review.has_line(f"{at}.line", entry.line, received):
            continue
        review.once(f"{at}.line", entry.line)
        line, arrived = pricing.lines[entry.line], received[entry.line]
        accepted = packs.content(entry.line, line, entry.accepted)
        rejected = packs.content(entry.line, line, entry.rejected) if entry.rejected else None
        outcome = Outcome(
            line=entry.line,
            received=arrived.quantity,
            # A sheet costs the same whatever it weighs, so its mass stays with the receipt.
            weighed=None if packs.sold_by_count(entry.line, line) else arrived.weighed,
            accepted=accepted,
            rejected=rejected or Quantity(Decimal(0), accepted.unit),
        )
        outcomes.append(outcome)
        passed = review.count(f"{at}.accepted", line, outcome.accepted)
        failed = review.count(f"{at}.rejected", line, rejected) if rejected else 0
        if passed is None or failed is None:
            continue
        if passed + failed != counted(line, arrived.quantity):
            review.refuse(
                f"{at}.accepted",
                "invalid",
                "Accepted and rejected must add up to the {quantity} that arrived.",
                quantity=arrived.quantity,
            )
    arrivals = {number for number, entry in received.items() if entry.quantity.amount}
    for number in sorted(arrivals - {entry.line for entry in answer.lines}):
        review.refuse("lines", "missing", "Line {line} arrived too. Inspect it.", line=number)
    if not arrivals and not answer.close:
        review.refuse(
            "close",
            "missing",
            "Nothing arrived. Set 'close' to true, or send the case back to s13_receipt.",
        )
    if case[behind]:
        review.refuse(
            "close",
            "invalid",
            "Delivery {note} waits for its inspection too. Close the order there.",
            note=case[behind][-1],
        )
    review.finish()
    return Inspected(
        vendor=delivery.vendor,
        delivery_note=delivery.delivery_note,
        lines=outcomes,
        close=answer.close,
    )


def _sender(review: Review, waiting: list[Account], answer: Receipt) -> Account:
    """The order that a delivery belongs to: the named vendor's, or the only one that fits."""
    if answer.vendor:
        fitting = [a for a in waiting if same(review.case, answer.vendor, a.order.vendor)]
    else:
        numbers = {entry.line for entry in answer.lines}
        fitting = [a for a in waiting if numbers <= a.terms.keys()] or waiting
    if len(fitting) != 1:
        review.refuse(
            "vendor",
            "invalid" if answer.vendor else "missing",
            "Book one vendor's delivery at a time, and name that vendor. Goods are due from: "
            "{vendors}.",
            vendors=[account.order.vendor for account in waiting],
        )
        raise Refused(*review.problems)
    return fitting[0]


def _is_counted(review: Review, field: str, line: Line, entry: ReceivedLine, packs: Packs) -> bool:
    """Refuses a reading of the scale where the goods are to be counted."""
    if not converts(entry.quantity.unit, "kg"):
        return True
    unit, each = line.quantity.unit, line.each
    if quote := packs.sold_by_count(entry.line, line):
        unit, each = quote.price.unit, quote.each
        if each and not entry.quantity.to("kg") % each.to("kg"):
            return True
    elif converts(unit, "kg") or not converts(unit, "kg", each):
        return True
    review.refuse(
        field,
        "unit_mismatch",
        "{item} is counted by the unit '{unit}', of {each} each. Give the count here, and the "
        "mass on the scale in 'weighed'.",
        item=line.item,
        unit=unit,
        each=each,
    )
    return False


def _refuse_excess(review: Review, field: str, entry: ReceivedLine, room: Quantity) -> None:
    if converts(entry.quantity.unit, "kg"):
        review.refuse(
            field,
            "over_delivery",
            "Line {line} can take at most {room} more. If the goods only weigh more than nominal, "
            "book the nominal quantity here and the mass on the scale in 'weighed', which may be "
            "{percent}% off. Return anything beyond that.",
            line=entry.line,
            room=room,
            percent=review.case.settings(Settings).weight_tolerance,
        )
    else:
        review.refuse(
            field,
            "over_delivery",
            "Line {line} can take at most {room} more. Book no more than that, and return "
            "the rest.",
            line=entry.line,
            room=room,
        )


def _check_weight(review: Review, field: str, line: Line, count: Fraction, mass: Quantity) -> None:
    if not converts(mass.unit, "kg") or not converts(line.quantity.unit, "kg", line.each):
        review.refuse(
            field,
            "unit_mismatch",
            "'weighed' takes a mass, and only for a line whose requisition states its mass.",
        )
        return
    nominal, percent = nominal_kg(line, count), review.case.settings(Settings).weight_tolerance
    if abs(mass.to("kg") - nominal) > nominal * Fraction(percent) / 100:
        review.refuse(
            field,
            "invalid",
            "{weighed} is more than {percent}% off the nominal {nominal} kg. Count and weigh "
            "again.",
            weighed=mass,
            percent=percent,
            nominal=round(Decimal(nominal.numerator) / nominal.denominator, 3),
        )
