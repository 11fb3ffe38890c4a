"""Asking a vendor's agent for its prices, in the words of the built-in process `quote`."""

from collections.abc import Awaitable, Callable
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from stepsign import Case, Refused
from stepsign.values import Day, Number, UnitPrice

from .. import hints
from ..models.forms import Line
from ..pricing import converts
from ..problems import Review

Fields = dict[str, Any]

MAX_NOTE = 1_000


class _Answer(BaseModel):
    price: UnitPrice
    discount_percent: Annotated[Number, Field(ge=0, lt=100)] = Decimal(0)
    tax_rate: Number | None = None
    valid_until: Day | None = None
    note: str | None = None

    @property
    def net(self) -> UnitPrice:
        price = self.price
        amount = price.amount * (100 - self.discount_percent) / 100
        return UnitPrice(amount, price.currency, price.unit, price.per)

    def fits(self, line: Line) -> bool:
        return self.price.amount > 0 and converts(line.quantity.unit, self.price.unit, line.each)


async def quotation(
    case: Case, number: str, lines: list[Line], ask: Callable[[Fields], Awaitable[Fields]]
) -> Fields:
    """One task for each line. A line that the agent declines is left out, with its reason."""
    answers: dict[int, _Answer] = {}
    review = Review(case)
    for n, line in enumerate(lines, 1):
        enquiry = {"product": hints.named(line), "quantity": str(line.quantity), "enquiry": number}
        try:
            answer = _Answer.model_validate(await ask(enquiry))
        except Refused as refused:
            review.problems += refused.problems
            continue
        except ValidationError:
            answer = None
        if answer and answer.fits(line):
            answers[n] = answer
        else:
            review.refuse("", "invalid", "Line {line}: the reply has no price that fits.", line=n)
    if not answers:
        review.finish()
    notes = [*(each.note for each in answers.values()), *(p.message for p in review.problems)]
    rates = {each.tax_rate for each in answers.values()}
    days = [each.valid_until for each in answers.values() if each.valid_until]
    return {
        "prices": [{"line": n, "price": str(each.net)} for n, each in answers.items()],
        "tax_rate": str(rate) if len(rates) == 1 and (rate := rates.pop()) is not None else None,
        "valid_until": str(min(days)) if days else None,
        "note": " ".join(dict.fromkeys(filter(None, notes)))[:MAX_NOTE],
    }
