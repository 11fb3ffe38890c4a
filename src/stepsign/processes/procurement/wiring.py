"""What the steps take from a case's earlier results: figures, hints, searches and files."""

from collections.abc import Callable
from typing import TypedDict

from stepsign import Case, Chart, Database, Document, LiveCase, Prepare, Query, Search

from . import (
    amending,
    awarding,
    charts,
    evidence,
    forms,
    hints,
    negotiation_forms,
    offer_evidence,
    ordering,
    outgoing,
    price_flags,
    results,
    sourcing,
    term_flags,
)
from . import process as steps  # it imports this module, so use it only inside functions
from .account import Account, accounts_of
from .arithmetic import Pricing
from .incoming import answers, invoice_answers
from .incoming.attachments import Fields
from .outgoing.paper import Paper
from .quote_forms import Quote
from .settings import Settings


class _Desk(TypedDict):
    role: str
    assignee: Callable[[Case], str | None]


def _in_charge(case: Case) -> str | None:
    assigned = case[steps.assignment]
    return assigned.buyer if assigned.buyer_kind == "person" else None


BUYER = _Desk(role="buyer", assignee=_in_charge)


def pricing(case: Case) -> Pricing:
    # The award repeats the rates, so that no delivery has to read every quote again.
    rates = (case.get(steps.award) or case[steps.quotes]).rates
    return Pricing(case[steps.requisition], rates, case.settings(Settings).currency_units)


def accounts(case: Case) -> dict[str, Account]:
    return accounts_of(pricing(case), case[steps.order], case.rounds(steps.inspection))


def account(case: Case) -> Account:
    """That of the vendor who delivered last."""
    return accounts(case)[case[steps.inspection].vendor]


def all_delivered(case: Case) -> bool:
    return not any(each.is_open for each in accounts(case).values())


def final_quotes(case: Case) -> list[Quote]:
    return awarding.final_quotes(case[steps.quotes], case[steps.negotiation])


def past(case: Case) -> amending.Past:
    return amending.Past(
        case.superseded(steps.quotes), case.superseded(steps.order), case.superseded(steps.receipt)
    )


def binds(case: Case, drafted: forms.Contract) -> bool:
    return ordering.binds(drafted, case.superseded(steps.contract))


@Prepare
async def proven(case: LiveCase, answer: forms.Quotes) -> results.CheckedQuotes:
    taken = sourcing.take_quotes(case, case[steps.requisition], case[steps.vendors], answer)
    priced = Pricing(case[steps.requisition], taken.rates)
    return await evidence.check(case, priced, taken, case.superseded(steps.quotes))


@Prepare
async def offered(
    case: LiveCase, answer: negotiation_forms.Negotiation
) -> results.CheckedNegotiation:
    quotes = case[steps.quotes]
    taken = awarding.take_offers(case, pricing(case), case[steps.vendors], quotes, answer)
    return await offer_evidence.check(case, taken, quotes, case.superseded(steps.negotiation))


@Query
def past_prices(db: Database, case: Case, answer: forms.Awards) -> list[price_flags.PastPrice]:
    return price_flags.past_prices(db, case, case[steps.requisition])


def flag_prices(case: Case, decision: results.Decision) -> None:
    quotes, negotiation = case[steps.quotes].quotes, case[steps.negotiation]
    price_flags.warn(case, pricing(case), quotes, negotiation, case[past_prices], decision)
    term_flags.warn(case, pricing(case), quotes, negotiation, decision.awards)


async def read_quotes(case: LiveCase, given: Fields, text: str) -> Fields:
    return await answers.quotes(case, given, case[steps.requisition])


async def read_invoices(case: LiveCase, given: Fields, text: str) -> Fields:
    order, lines = account(case).order, pricing(case).lines
    return await invoice_answers.payment(case, given, text, order, lines)


def vendor_search(case: Case) -> Search:
    return hints.vendor_search(case, case[steps.requisition])


def quote_search(case: Case) -> Search:
    return hints.quote_search(case, case[steps.requisition], case[steps.vendors])


def final_ranking(case: Case) -> str:
    return hints.ranking(case, awarding.rank(case, pricing(case), final_quotes(case)))


def bid_charts(case: Case) -> list[Chart]:
    return charts.bids(case, case[steps.requisition], case[steps.analysis])


def bid_files(case: Case) -> list[Document]:
    return outgoing.bids(
        case, lambda: (case[steps.requisition], case[steps.quotes], case[steps.analysis])
    )


def order_files(case: Case) -> list[Document]:
    return outgoing.orders(
        case[steps.order],
        lambda order: Paper(case, case[steps.requisition], pricing(case), order, steps.award),
    )
