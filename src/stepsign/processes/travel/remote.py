"""A specialist that is an agent elsewhere, such as `stepsign serve travel.flight`."""

from typing import Any

from pydantic import BaseModel, Field, ValidationError

from stepsign import LiveCase, Problem, Refused

from .forms import Booking, Offer, Offers, Order


class Shown(Offers):
    offers: list[Offer] = Field(min_length=1)


class Gate(BaseModel):
    preview: Shown


def provider_name(agent: str, provider: str = "") -> str:
    return f"{agent}/{provider}"


async def search(agent: str, case: LiveCase, request: dict[str, str]) -> Offers:
    shown = (await case.consult(agent, request, Gate)).preview
    return shown.model_copy(update={"provider": provider_name(agent, shown.provider)})


async def book(agent: str, step: str, case: LiveCase, order: Order) -> Booking:
    """The remote case is held open, since a completed one could not be cancelled."""
    changed = Refused(
        Problem(
            "offer",
            "invalid",
            case.text("{name} did not book that offer as it was shown. Choose again.", name=agent),
        )
    )

    def is_ordered(offer: Offer, source: Offers | Booking) -> bool:
        same = all(getattr(offer, name) == getattr(order, name) for name in Offer.model_fields)
        return same and provider_name(agent, source.provider) == order.provider

    def choose(part: dict[str, Any]) -> dict[str, Any] | None:
        if part.get("action") == "answer_question":
            return None
        try:
            shown = Gate.model_validate(part).preview
        except ValidationError:
            raise changed from None
        if part.get("errors") or not any(is_ordered(offer, shown) for offer in shown.offers):
            raise changed
        # A gate that comes again names its round, so that the answer fits these offers only.
        return {**part.get("form_data", {}), "proceed": True, "offer": order.offer}

    request = order.request | {"hold": True}
    done = await case.delegate(
        agent, request, Booking, artifact=step, answer=choose, leave_open=True
    )
    if not is_ordered(done.result, done.result):
        await cancel(case)
        raise changed
    return done.result.model_copy(update={"provider": order.provider, "notice": order.notice})


async def cancel(case: LiveCase) -> None:
    if not await case.cancel_delegated():
        raise Refused(
            Problem("", "failed", case.text("The booking is confirmed, and cannot be cancelled."))
        )
