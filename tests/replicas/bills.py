"""A small process with all that replicas share: a counter, a claim, a file and a sign-off."""

from pydantic import BaseModel

from stepsign import Case, Counter, File, Process, Signer


class Bill(BaseModel):
    number: str
    scan: File | None = None


class Filed(Bill):
    serial: int


class Note(BaseModel):
    text: str


serials = Counter("serial")
bills = Process("bills")


@bills.compute("bill", needs=[serials])
def file(case: Case, answer: Bill) -> Filed:
    case.claim(answer.number, field="number", message="It is filed already.")
    return Filed(**dict(answer), serial=case.draw(serials))


bills.ask("note", Note)
bills.ask("release", Note, signers=[Signer("manager")])
