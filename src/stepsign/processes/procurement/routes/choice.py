"""Steps 1 and 9 on each route. The server allows a short one or refuses it."""

from typing import Any

from stepsign import Case, LiveCase

from .. import hints, steps
from ..award import decision, price_warnings, ranking
from ..budgets import control
from ..models.forms import Awards, Requisition
from ..models.results import Decision, Requested
from ..orders import delivered
from ..pricing import pricing_of
from ..problems import Review
from ..requisition import intake
from . import direct, reorder


def requested(case: Case, answer: Requisition) -> Requested:
    review, asked, allowed = Review(case), intake.take(case, answer), None
    if asked.reorder_of and asked.route != "reorder":
        review.stop("route", "invalid", "To repeat an order, choose the route 'reorder'.")
    if asked.route == "reorder":
        asked, allowed = reorder.allow(review, asked)
    elif asked.route == "direct":
        allowed = direct.allow(review, asked)
    elif asked.vendor:
        review.stop("route", "invalid", "To name the vendor, choose the route 'direct'.")
    delivered.check_requisition(review, asked)
    review.finish()
    given = {name: getattr(asked, name) for name in Requisition.model_fields}
    return Requested.model_construct(**given, allowed=allowed)


async def read_award(case: LiveCase, given: dict[str, Any], text: str) -> dict[str, Any]:
    """A short route has one vendor, so a go-ahead is an award."""
    asked = case[steps.requisition]
    if not asked.allowed or not given or given.get("proceed", True) is not True:
        return given
    awards = [{"line": quote.line, "vendor": quote.vendor} for quote in asked.allowed.quotes]
    return {"awards": awards} | {name: value for name, value in given.items() if name != "proceed"}


def award_hint(case: Case) -> str:
    if not (allowed := case[steps.requisition].allowed):
        return ranking.final_hint(case)
    go = case.text('Every line goes to {vendor}. Send {{"proceed": true}}.', vendor=allowed.vendor)
    return f"{go}\n{hints.lines(case)}"


def award(case: Case, answer: Awards) -> Decision:
    decided = _decided(case, answer)
    control.warn(case, decided)
    return decided


def _decided(case: Case, answer: Awards) -> Decision:
    asked = case[steps.requisition]
    if not asked.allowed:
        return decision.award(case, answer)
    if asked.route == "reorder":  # its order may have been cancelled since step 1
        reorder.standing(Review(case), asked, "")
    case.warn(asked.allowed.why)
    pricing = pricing_of(case)
    decided = ranking.decide(case, pricing, ranking.final_quotes(case), answer)
    if asked.route == "direct":
        price_warnings.of_past(case, pricing, decided.awards)
    return decided
