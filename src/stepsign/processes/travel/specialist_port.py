"""All that a process asks of a specialist: to search, to book and to cancel."""

from pydantic import BaseModel

from stepsign import LiveCase, Problem, Refused

from . import llm_guard, remote
from .forms import Booking, Offers, Order
from .settings import Settings
from .specialist import Specialist

MAX_OFFERS = 8


async def search(specialist: Specialist, case: LiveCase, request: BaseModel) -> Offers:
    dumped = request.model_dump(mode="json", exclude_none=True)
    asked = {name: str(value) for name, value in dumped.items()}
    if agent := _agent(specialist, case):
        shown = await remote.search(agent, case, asked)
        name, sandbox, offers = shown.provider, shown.sandbox, shown.offers
    else:
        provider = specialist.provider(case)
        name, sandbox = provider.name, provider.sandbox
        offers = list(await provider.search(request, case.settings(Settings).limit.currency))
    if not offers:
        raise Refused(
            Problem(
                "",
                "invalid",
                case.text(
                    "There is no offer for this. "
                    "Send the case back and change the date or the places."
                ),
            )
        )
    made_up = case.text("Sandbox: the offers are made up, and nothing is really booked.")
    return Offers(
        provider=name,
        sandbox=sandbox,
        notice=made_up if sandbox else None,
        request=asked,
        recommended=offers[0].offer,
        offers=offers[:MAX_OFFERS],
    )


async def book(specialist: Specialist, case: LiveCase, key: str, order: Order) -> Booking:
    _check_provider(specialist, case, order.provider)
    if agent := _agent(specialist, case):
        return await remote.book(agent, specialist.name, case, order)
    await case.progress(case.text("Booking {title}", title=order.title))
    receipt = await llm_guard.place(specialist, case, key, order)
    return Booking.model_validate(order.model_dump(mode="json") | receipt.model_dump())


async def cancel(specialist: Specialist, case: LiveCase, key: str, booked: Booking | None) -> None:
    if booked:
        _check_provider(specialist, case, booked.provider)
    await remote.cancel(case)
    if not _agent(specialist, case):
        await specialist.provider(case).cancel(key)


def _agent(specialist: Specialist, case: LiveCase) -> str | None:
    return case.settings(Settings).remote.get(specialist.name)


def _check_provider(specialist: Specialist, case: LiveCase, name: str) -> None:
    if agent := _agent(specialist, case):
        same = name.startswith(remote.provider_name(agent))
    else:
        same = name == specialist.provider(case).name
    if not same:
        message = case.text("This came from {name}, which is no longer the provider.", name=name)
        raise Refused(Problem("", "invalid", message))
