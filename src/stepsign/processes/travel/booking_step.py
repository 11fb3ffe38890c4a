"""A specialist as a step: show the offers, take a choice, have it signed if need be, book it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field, create_model

from stepsign import (
    Case,
    Input,
    LiveCase,
    Option,
    Prepare,
    Problem,
    Process,
    Refused,
    Signer,
    Step,
    Summary,
)
from stepsign.values import Money

from . import specialist_port, summaries
from .forms import Booking, Choice, Offer, Offers, Order, Receipt
from .settings import Settings, settings_for
from .specialist import Specialist

BOOKING_SECONDS = 240  # the model's time and the provider's


def declare(
    process: Process,
    specialist: Specialist,
    request: Callable[[Case], BaseModel],
    budget: Mapping[str, Step[Any]],
    show: Sequence[Step[Any]],
    when: Callable[[Case], bool] | None = None,
) -> Step[Any]:
    """`budget` will hold all the steps whose prices count towards the limit."""

    @Prepare
    async def offers(case: LiveCase) -> Offers:
        return await specialist_port.search(specialist, case, request(case))

    def hint(case: Case) -> str:
        best = case[offers].offers[0]
        return case.text(
            "Proceed to book {title} for {price}, or choose another by its id in offer.",
            title=best.title,
            price=best.price,
        )

    def prefill(case: Case) -> dict[str, Input]:
        shown = case[offers]
        cards = [_card(case, offer) for offer in shown.offers]
        return {"offer": Input(shown.recommended, options=cards, note=shown.notice or "")}

    def prices(case: Case, order: Offer) -> list[Money]:
        # A step side by side with this one counts from the moment that it is proposed.
        others = (step for name, step in budget.items() if name != specialist.name)
        held = (case.get(step) or case.pending(step, Order) for step in others)
        return [order.price, *(each.price for each in held if each)]

    def plan(case: Case, choice: Choice) -> Order:
        shown = case[offers]
        chosen = _chosen(case, shown, choice.offer or shown.recommended)
        order = Order.model_validate(shown.model_dump(mode="json") | chosen.model_dump(mode="json"))
        if warning := _excess(case, prices(case, order)):
            case.warn(warning)
        return order

    def summary(case: Case, order: Order) -> Summary:
        return summaries.order(case, order, case[offers], total(prices(case, order)))

    def listed(case: Case, booked: Booking) -> Summary:
        cost = total(prices(case, booked))
        return Summary(amount=cost, keywords=[booked.title, booked.reference])

    async def cancel(case: LiveCase, key: str, booked: Booking | None) -> None:
        await specialist_port.cancel(specialist, case, key, booked)

    async def book(case: LiveCase, key: str, order: Order) -> Booking:
        return await specialist_port.book(specialist, case, key, order)

    return (process.when(when) if when else process).effect(
        specialist.name,
        action=specialist.tool,
        preview=offers,
        hint=hint,
        prefill=prefill,
        plan=plan,
        signers=[Signer("manager", lambda case, order: bool(_excess(case, prices(case, order))))],
        undo=cancel,
        timeout=BOOKING_SECONDS,
        show=show,
        summary=summary,
        listed=listed,
    )(book)


def alone(specialist: Specialist) -> Process:
    """The specialist as an agent of its own: a request, then the same gate."""
    settings = settings_for([specialist.name])
    process = Process(specialist.name, description=specialist.purpose, settings=settings)
    hold = Field(False, description="Keep the case open once booked, so that it can be cancelled.")
    form: Any = create_model(specialist.form.__name__, __base__=specialist.form, hold=(bool, hold))
    asked: Step[Any] = process.ask("request", form)

    def request(case: Case) -> BaseModel:
        return specialist.form.model_validate(case[asked].model_dump(mode="json", exclude={"hold"}))

    booking = declare(process, specialist, request, {}, [asked])

    @process.when(lambda case: case[asked].hold).auto("confirm", show=[booking])
    def confirm(case: Case) -> Receipt:
        return Receipt.model_validate(case[booking].model_dump(include=set(Receipt.model_fields)))

    return process


def total(prices: Sequence[Money]) -> Money | None:
    """None if the currencies differ, since no rate is known."""
    return sum(prices[1:], prices[0]) if len({p.currency for p in prices}) == 1 else None


def _card(case: Case, offer: Offer) -> Option:
    times = case.text("{start} – {end}", start=offer.starts_at, end=offer.ends_at)
    return Option(offer.offer, offer.title, amount=offer.price, note=times)


def _chosen(case: Case, shown: Offers, wanted: str) -> Offer:
    for offer in shown.offers:
        if offer.offer == wanted:
            return offer
    ids = [offer.offer for offer in shown.offers]
    raise Refused(Problem("offer", "invalid", case.text("Choose one of: {ids}.", ids=ids)))


def _excess(case: Case, prices: Sequence[Money]) -> str | None:
    """Why a manager must sign, if so."""
    limit, cost = case.settings(Settings).limit, total(prices)
    if cost is None or cost.currency != limit.currency:
        return case.text("Not all prices are in the currency of the limit, {limit}.", limit=limit)
    if limit < cost:
        return case.text(
            "With this the trip costs {cost}, which is over the limit of {limit}.",
            cost=cost,
            limit=limit,
        )
    return None
