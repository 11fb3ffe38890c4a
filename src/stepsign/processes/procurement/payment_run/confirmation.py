"""Step `confirmation`: what the bank paid, and what came back."""

from stepsign import Case, Input, Option

from ..companies.name_matching import spelling
from ..problems import Review
from . import steps
from .models import CameBack, Confirmation, ConfirmationGate


def confirm(case: Case, gate: ConfirmationGate) -> Confirmation:
    review, payments = Review(case), steps.payments_of(case)
    late = case[steps.selection].returned_from
    if late and not gate.returned:
        review.stop("returned", "missing", "Name the payment that came back, or cancel this case.")
    named: dict[str, list[int]] = {}
    for index, payment in enumerate(payments):
        for name in (payment.number, spelling(payment.payee)):
            named.setdefault(name, []).append(index)
    returned: dict[str, CameBack] = {}
    for index, each in enumerate(gate.returned):
        field = f"returned.{index}.payment"
        found = named.get(each.payment.upper()) or named.get(spelling(each.payment), [])
        if len(found) != 1:
            review.refuse(
                field,
                "invalid",
                "Give the number of one payment of this run, such as {number}.",
                number=payments[0].number,
            )
        elif review.once(field, (payment := payments[found[0]]).number):
            twice = case.text("{number} is reported as returned already.", number=payment.number)
            case.claim(f"returned {payment.number}", field=field, message=twice)
            returned[payment.number] = CameBack(**dict(payment), reason=each.reason)
    review.finish()
    if returned:
        case.warn(
            case.text(
                "The next run pays these again. Sign only if the bank's statement shows that the "
                "money did not leave, or has come back."
            )
        )
    paid = [] if late else [each.number for each in payments if each.number not in returned]
    return Confirmation(paid=paid, returned=list(returned.values()))


def hint(case: Case) -> str:
    return "; ".join(f"{p.number}: {p.payee}, {p.amount}" for p in steps.payments_of(case))


def prefill(case: Case) -> dict[str, object]:
    """A row for each payment. One that is left blank was paid."""
    return {
        "returned": [
            {
                "payment": Option(each.number, each.payee, note=case.written(each.amount)),
                "reason": Input(note=case.text("Leave this empty if the bank paid it.")),
            }
            for each in steps.payments_of(case)
        ]
    }
