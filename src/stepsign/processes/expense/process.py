"""The one step. Its form, policy and words are in the files beside this one."""

from pathlib import Path

from stepsign import Case, FreeText, Process, Signer, Summary

from . import payroll, policy, summaries
from .forms import Claim, Reimbursement, Settings

expense = Process("expense", settings=Settings, texts=Path(__file__).parent / "texts")
expense.command(payroll.export)


@expense.compute(
    "claim",
    free_text=FreeText({"date": "date", "amount": "money", "purpose": "purpose"}, tense="past"),
    needs=[policy.others],
    signers=[Signer("manager", when=lambda case, asked: bool(policy.doubts(case, asked)))],
    on_finish=lambda asked: asked.model_copy(update={"status": "approved"}),
    headline=lambda asked: (asked.request_id, asked.amount, asked.purpose),
    summary=summaries.to_sign,
    listed=summaries.listed,
)
def claim(case: Case, answer: Claim) -> Reimbursement:
    policy.check(case, answer)
    policy.hold(case, answer)
    for doubt in policy.doubts(case, answer):
        case.warn(doubt)
    return Reimbursement(
        **dict(answer),
        request_id=policy.request_id(case.id),
        status="pending",
        claimant=policy.claimant(case),
    )


@expense.summary
def so_far(case: Case) -> Summary:
    asked = case.get(claim) or case.pending(claim, Reimbursement)
    return summaries.claim(case, asked) if asked else Summary()


expense.index(claim, "claimant", "date")
