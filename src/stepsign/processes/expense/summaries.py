"""What the pages say first of a claim."""

from dataclasses import replace

from stepsign import Case, Cell, Summary

from .forms import Reimbursement


def listed(case: Case, asked: Reimbursement) -> Summary:
    return Summary(
        amount=asked.amount,
        party=asked.claimant,
        purpose=asked.purpose,
        reference=asked.request_id,
        keywords=[asked.category] if asked.category else [],
    )


def claim(case: Case, asked: Reimbursement) -> Summary:
    named = ("date", "category", "receipt")
    facts = [(case.label(name), value) for name in named if (value := getattr(asked, name))]
    return replace(listed(case, asked), facts=facts)


def to_sign(case: Case, asked: Reimbursement) -> Summary:
    """Any attached file may be a receipt."""
    known, label = claim(case, asked), case.label("receipt")
    more: list[object] = [file for file in case.files if file != asked.receipt]
    if not (more or asked.receipt):
        more = [Cell("", source=case.text("no file attached"), tone="care")]
    return replace(known, facts=[*known.facts, *((label, each) for each in more)])
