"""A leave request. Serve it with `stepsign serve examples/leave.py`."""

from pydantic import BaseModel

from stepsign import Case, LiveCase, Problem, Process, Signer, create_app
from stepsign.values import Day


class LeaveRequest(BaseModel):
    first_day: Day
    days: int


class Booking(BaseModel):
    entry: str


def plausible(case: Case, asked: LeaveRequest):
    if asked.first_day < case.today:
        yield Problem("first_day", "invalid", "Leave cannot start in the past.")
    if asked.days < 1:
        yield Problem("days", "invalid", "Ask for at least one day.")


leave = Process("leave", title="Leave request")

request = leave.ask(
    "request",
    LeaveRequest,
    check=plausible,
    signers=[Signer("manager"), Signer("hr", when=lambda case, asked: asked.days > 5)],
)

calendar: dict[str, LeaveRequest] = {}  # simulates an HR system


@leave.effect("booking")
async def booking(case: LiveCase, key: str) -> Booking:
    calendar[key] = case[request]  # a retry has the same key, so it books nothing twice
    return Booking(entry=f"SIMULATED-{key[:8]}")


app = create_app(leave)
