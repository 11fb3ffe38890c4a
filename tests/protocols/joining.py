"""A process with each kind of step that an agent must tell apart, and a register."""

from datetime import date

from pydantic import BaseModel

from stepsign import Process, Register


class Hire(BaseModel):
    systems: list[str]


class Named(BaseModel):
    name: str


badge = Process("badge")
badge.ask("holder", Named)
badge.wait("printed", until=lambda case: date(2999, 1, 1))

joining = Process("joining")
hire = joining.ask("hire", Hire)
with joining.for_each(lambda case: case[hire].systems) as system:
    joining.ask("access", Named, role="it", trigger="agent")
    joining.event("granted", Named, role="it", key=lambda case: f"{case.id} {case[system]}")
joining.call("badge", badge, answer=lambda case: Named(name="New"))

systems = Register("systems", Named, key="name", role="it")
