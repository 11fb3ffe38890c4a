"""A small process that prints, as an author's might."""

import os

from pydantic import BaseModel

from stepsign import Case, File, Process, Signer
from stepsign.values import Money


class Wish(BaseModel):
    amount: Money
    key: str = ""
    scan: File | None = None


class Terms(BaseModel):
    months: int


class Booking(BaseModel):
    entry: str


print("loading")
loan = Process("loan")
loan.ask("wish", Wish)
loan.ask("terms", Terms, signers=[Signer("manager", when=lambda case, terms: terms.months > 12)])


@loan.effect("booking")
async def booking(case: Case, key: str) -> Booking:
    os.write(1, b"booking\n")
    return Booking(entry="B-1")
