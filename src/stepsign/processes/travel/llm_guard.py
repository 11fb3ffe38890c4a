"""Whatever a model does, the checked order is booked, once."""

import asyncio
import json
import logging

from stepsign import LiveCase

from .forms import FallbackReason, Offer, Order, Receipt
from .llm_errors import Deviation
from .settings import Settings
from .specialist import Specialist

log = logging.getLogger(__name__)


async def place(specialist: Specialist, case: LiveCase, key: str, order: Order) -> Receipt:
    request = specialist.form.model_validate(order.request)
    offer = Offer.model_validate(order.model_dump(mode="json"))
    provider = specialist.provider(case)
    if case.model is None:
        return Receipt(reference=await provider.book(request, offer, key), path="direct")

    patience, called = asyncio.timeout(case.settings(Settings).model_seconds), False

    async def book() -> str:
        nonlocal called
        patience.reschedule(None)  # it is for the model, not the provider
        called = True
        return await provider.book(request, offer, key)

    checked = order.request | {"offer": order.offer}
    asked = f"Book this {specialist.name}: {json.dumps(checked, ensure_ascii=False)}"
    try:
        async with patience:
            agent = specialist.runnable(case.model, checked, book)
            return Receipt(reference=await agent.ainvoke({"input": asked}), path="model")
    except Exception as error:
        if called:  # the provider's failure, which the outbox retries
            raise
        failure: FallbackReason = "timeout" if isinstance(error, TimeoutError) else "error"
        reason = error.reason if isinstance(error, Deviation) else failure
        # An error's text may hold a secret.
        what = (specialist.name, reason, type(error).__name__)
        log.warning("%s: booked without the model: %s (%s)", *what, extra={"case": case.id})
    return Receipt(reference=await provider.book(request, offer, key), path="fallback", fuse=reason)
