"""A monthly stock check that opens a purchase, in a procurement with a safety review."""

from datetime import timedelta

from pydantic import BaseModel

from stepsign import Case, Process, Signer
from stepsign.processes.procurement import Line, Requisition, procurement
from stepsign.values import Day


class WithProject(Requisition):
    project: str


class Safety(BaseModel):
    finding: str


purchasing = procurement.derive(
    "purchasing", drop=["s07_meeting"], forms={"s01_requisition": WithProject}
)
purchasing.ask("safety", Safety, role="safety", signers=[Signer("manager")], after="s09_award")


class Period(BaseModel):
    day: Day


class Count(BaseModel):
    short: list[Line] = []


checks = Process("stock_check")
period = checks.ask("period", Period)
count = checks.ask("count", Count, role="warehouse")


def requisition(case: Case) -> WithProject:
    return WithProject(
        title=f"Stock, {case[period].day:%B %Y}",
        department="Warehouse",
        currency="EUR",
        need_by=case.today + timedelta(days=30),
        lines=case[count].short,
        project="Stock",
    )


checks.when(lambda case: bool(case[count].short)).call("purchase", purchasing, answer=requisition)
checks.schedule("0 9 1 * *", answer=lambda today: Period(day=today))
