"""A contract that legal and finance sign side by side. Either may send it back."""

from datetime import timedelta

from pydantic import BaseModel

from stepsign import Case, Deadline, Process, Signer
from stepsign.values import Money


class Draft(BaseModel):
    party: str
    terms: str
    value: Money


class Terms(BaseModel):
    terms: str


class Cost(BaseModel):
    value: Money


class Filing(BaseModel):
    reference: str


review = Process("contract_review")
draft = review.ask("draft", Draft, headline=lambda draft: draft.party)
overdue = [Deadline(timedelta(days=3), escalate_to="director")]

with review.side_by_side():

    @review.auto("legal", signers=[Signer("legal")], show=[draft], deadlines=overdue)
    def legal(case: Case) -> Terms:
        return Terms(terms=case[draft].terms)

    @review.auto("finance", signers=[Signer("finance")], show=[draft], deadlines=overdue)
    def finance(case: Case) -> Cost:
        return Cost(value=case[draft].value)


review.ask("filing", Filing, final=True, instructions="File it, and give the archive's reference.")
