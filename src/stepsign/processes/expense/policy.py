"""Which claims are refused, and which go to a manager. No wording in a claim sways this."""

import hashlib
from dataclasses import dataclass
from decimal import Decimal

from pydantic import BaseModel

from stepsign import Case, Database, Problem, Query, Refused
from stepsign.values import Money

from .forms import Claim, Settings

_APPROVED = """
    SELECT case_id, amount, amount_currency AS currency
    FROM expense_claim JOIN cases ON cases.id = case_id
    WHERE claimant = :claimant AND date = :date AND NOT superseded AND case_id <> :case
        AND state NOT IN ('rejected', 'canceled', 'failed')
"""
# A claim that awaits a signature has no row yet, but it holds its keys from the proposal on.
# The first condition is that of an index.
_WAITING = """
    SELECT case_id, key FROM claims
    WHERE substr(key, 1, 64) = substr(:start, 1, 64) AND key LIKE :start AND case_id <> :case
        AND EXISTS (
            SELECT 1 FROM waiting w
            WHERE w.case_id = claims.case_id AND step = 'claim' AND w.process = :process
        )
"""
# Any attached file counts. One that was replaced stays with its case, but its key does not.
_RECEIPTS = """
    SELECT f.case_id, COALESCE(opener_acts_for, opener) AS claimant
    FROM case_files f JOIN cases ON cases.id = f.case_id
    JOIN claims ON claims.case_id = f.case_id AND key = 'receipt ' || f.sha256 || '|' || f.case_id
    WHERE f.sha256 IN :files AND f.case_id <> :case
"""


class _Approved(BaseModel):
    case_id: str
    amount: Decimal
    currency: str


class _Waiting(BaseModel):
    case_id: str
    key: str


class _Receipt(BaseModel):
    case_id: str
    claimant: str


@dataclass(frozen=True)
class Others:
    same_day: dict[str, Money]  # the claimant's, by case
    same_receipt: list[str]  # the claimant's
    colleagues_receipt: bool  # no more than that: the claimant reads the warnings too


@Query
def others(db: Database, case: Case, claim: Claim) -> Others:
    me, files = claimant(case), [file.sha256 for file in case.files]
    approved = db.select(_Approved, _APPROVED, claimant=me, date=claim.date, case=case.id)
    waiting = db.select(_Waiting, _WAITING, start=f"{_day(case, claim)}|%", case=case.id)
    day = {each.case_id: Money(each.amount, each.currency) for each in approved}
    day |= {each.case_id: Money.parse(each.key.split("|")[1]) for each in waiting}
    receipts = db.select(_Receipt, _RECEIPTS, files=files, case=case.id) if files else []
    own = sorted({each.case_id for each in receipts if each.claimant == me})
    return Others(dict(sorted(day.items())), own, any(each.claimant != me for each in receipts))


def claimant(case: Case) -> str:
    return case.opener.acts_for or case.opener.name


def request_id(case_id: str) -> str:
    return f"EX-{case_id.replace('-', '')[:12].upper()}"


def check(case: Case, claim: Claim) -> None:
    problems = []
    if claim.date > case.today:
        fix = case.text("That day is in the future. Give the day on which the money was spent.")
        problems.append(Problem("date", "invalid", fix))
    if claim.amount.amount <= 0:
        problems.append(Problem("amount", "invalid", case.text("Give more than zero.")))
    if problems:
        raise Refused(*problems)


def hold(case: Case, claim: Claim) -> None:
    """Let later claims find this one. Each key ends in the case's id, so none is refused."""
    for subject in (f"{_day(case, claim)}|{claim.amount}", *_receipts(case)):
        case.claim(
            f"{subject}|{case.id}", field="", message=case.text("This claim is on record already.")
        )


def doubts(case: Case, claim: Claim) -> list[str]:
    """Why policy cannot approve the claim, if so."""
    settings, home, found = case.settings(Settings), case.conventions.currency, case[others]
    reasons = []
    if claim.amount.currency != home:
        reasons.append(case.text("The claim is not in {currency}.", currency=home))
    elif claim.amount.amount > settings.limit:
        limit = _at_home(case, settings.limit)
        reasons.append(case.text("The claim is above the limit of {limit}.", limit=limit))
    elif settings.daily_limit is not None:
        at_home = (amount for amount in found.same_day.values() if amount.currency == home)
        if (total := sum(at_home, claim.amount)).amount > settings.daily_limit:
            reasons.append(
                case.text(
                    "This person's claims for that day come to {total}, "
                    "above the limit of {limit}.",
                    total=total,
                    limit=_at_home(case, settings.daily_limit),
                )
            )
    # The purpose is left out: it is too easy to word it anew.
    if repeats := [other for other, amount in found.same_day.items() if amount == claim.amount]:
        reasons.append(
            case.text(
                "Possible duplicate: the same person, date and amount as {claims}.",
                claims=_named(repeats),
            )
        )
    if found.same_receipt:
        reasons.append(
            case.text(
                "Possible duplicate: the same receipt as {claims}.",
                claims=_named(found.same_receipt),
            )
        )
    elif found.colleagues_receipt:
        reasons.append(case.text("Possible duplicate: the same receipt was used before."))
    return reasons


def _day(case: Case, claim: Claim) -> str:
    # Hashed, because a name may hold a wildcard of LIKE.
    return f"day {claim.date} {hashlib.sha256(claimant(case).encode()).hexdigest()}"


def _receipts(case: Case) -> set[str]:
    return {f"receipt {file.sha256}" for file in case.files}


def _named(case_ids: list[str]) -> list[str]:
    return [*map(request_id, case_ids[:5]), *(["..."] if case_ids[5:] else [])]


def _at_home(case: Case, limit: Decimal) -> str:
    """Not `Money`: a limit may have more decimals than its currency."""
    return case.text("{amount} {currency}", amount=limit, currency=case.conventions.currency)
