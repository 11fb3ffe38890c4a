"""A small process with a form, a gate, a sign-off and a file."""

from pydantic import BaseModel

from stepsign import Case, File, Process, Signer
from stepsign.values import Money


class Trip(BaseModel):
    city: str
    nights: int
    per_night: Money


class Cost(BaseModel):
    total: Money


class Receipt(BaseModel):
    receipt: File


def warn_of_a_long_stay(case: Case, asked: Trip) -> None:
    if asked.nights == 99:
        case.warn("That is a long stay.")


trip = Process("trip")
request = trip.ask("request", Trip, check=warn_of_a_long_stay)


@trip.auto("cost", role="clerk", signers=[Signer("manager")])
def cost(case: Case) -> Cost:
    return Cost(total=case[request].per_night * case[request].nights)


trip.ask("receipt", Receipt)
