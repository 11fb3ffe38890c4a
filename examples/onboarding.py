"""A new hire: their own manager signs, each system's owner grants access, and pay stays hidden."""

from pydantic import BaseModel

from stepsign import Case, Process, Signer
from stepsign.values import Day, Money


class System(BaseModel):
    name: str
    owner: str


class Hire(BaseModel):
    name: str
    manager: str
    first_day: Day
    systems: list[System] = []


class Salary(BaseModel):
    yearly: Money


class Access(BaseModel):
    account: str


class Welcome(BaseModel):
    accounts: list[str]


onboarding = Process("onboarding")
hire = onboarding.ask(
    "hire", Hire, signers=[Signer("manager", person=lambda case, hire: hire.manager)]
)
onboarding.ask("salary", Salary, role="hr", visible_to=["hr"])

with onboarding.for_each(lambda case: case[hire].systems) as system:
    access = onboarding.ask(
        "access",
        Access,
        role="it",
        person=lambda case: case[system].owner,
        hint=lambda case: f"{case[hire].name} needs an account in {case[system].name}.",
        signers=[Signer("security")],
    )

onboarding.wait("start", until=lambda case: case[hire].first_day)


@onboarding.auto("welcome", gate=False)
def welcome(case: Case) -> Welcome:
    return Welcome(accounts=[granted.account for granted in case.rounds(access)])
