"""A refund that is paid once it is signed, and tried again if the provider says that it failed."""

from datetime import timedelta
from typing import Literal

from pydantic import BaseModel

from stepsign import Deadline, LiveCase, Process, Signer, Step
from stepsign.values import Money


class Complaint(BaseModel):
    order: str
    problem: str


class Refund(BaseModel):
    amount: Money
    reason: str


class Sent(BaseModel):
    refund_id: str


class Outcome(BaseModel):
    status: Literal["succeeded", "failed"]


refunds = Process("refunds")
refunds.ask("complaint", Complaint)
refunds.ask("proposal", Refund, role="support", trigger="agent", signers=[Signer("manager")])

with refunds.repeat(until=lambda case: case[outcome].status == "succeeded"):

    @refunds.effect("payout", gate=False)
    async def payout(case: LiveCase, key: str) -> Sent:
        # A simulator. Call your provider here, with `key` as the idempotency key.
        return Sent(refund_id=f"re_{key[:12]}")

    # The provider posts {"status": ...} to /events/refunds/outcome/REFUND_ID.
    outcome: Step[Outcome] = refunds.event(
        "outcome",
        Outcome,
        role="provider",
        key=lambda case: case[payout].refund_id,
        deadlines=[Deadline(timedelta(days=3), copy_to="support")],
    )
