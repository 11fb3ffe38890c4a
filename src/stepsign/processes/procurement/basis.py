"""The quotes and offers that an award rests on, on any route."""

from collections.abc import Sequence

from stepsign import Case

from . import steps
from .models.offers import Offer
from .models.quotes import Quote


def quotes_of(case: Case) -> Sequence[Quote]:
    return (case[steps.requisition].allowed or case[steps.quotes]).quotes


def offers_of(case: Case) -> Sequence[Offer]:
    return (case[steps.requisition].allowed or case[steps.negotiation]).offers
