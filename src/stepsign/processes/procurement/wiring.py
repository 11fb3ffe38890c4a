"""What the steps take from a case's earlier results: figures, hints, searches and files."""

from collections.abc import Callable
from typing import TypedDict

from stepsign import Case, Chart, Database, Document, LiveCase, Prepare, Query, Search

from . import charts, documents, hints
from . import process as steps  # it imports this module, so use it only inside functions
from .award import price_warnings, ranking, term_warnings
from .documents.purchase_order import Paper
from .importers.attachments import Fields
from .importers.invoices import invoice_answers
from .importers.sheets import answers
from .models import forms, offers, results
from .models.quotes import Quote
from .orders import amendments, issue
from .orders.balance import Account, accounts_of
from .pricing import Pricing
from .settings import Settings
from .sourcing import quoting
from .sourcing.evidence import check, offer_check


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
    return ranking.final_quotes(case[steps.quotes], case[steps.negotiation])


def past(case: Case) -> amendments.Past:
    return amendments.Past(
        case.superseded(steps.quotes), case.superseded(steps.order), case.superseded(steps.receipt)
    )


def binds(case: Case, drafted: forms.Contract) -> bool:
    return issue.binds(drafted, case.superseded(steps.contract))


@Prepare
async def proven(case: LiveCase, answer: forms.Quotes) -> results.CheckedQuotes:
    taken = quoting.take_quotes(case, case[steps.requisition], case[steps.vendors], answer)
    priced = Pricing(case[steps.requisition], taken.rates)
    return await check.check(case, priced, taken, case.superseded(steps.quotes))


@Prepare
async def offered(case: LiveCase, answer: offers.Negotiation) -> results.CheckedNegotiation:
    quotes = case[steps.quotes]
    taken = ranking.take_offers(case, pricing(case), case[steps.vendors], quotes, answer)
    return await offer_check.check(case, taken, quotes, case.superseded(steps.negotiation))


@Query
def past_prices(db: Database, case: Case, answer: forms.Awards) -> list[price_warnings.PastPrice]:
    return price_warnings.past_prices(db, case, case[steps.requisition])


def flag_prices(case: Case, decision: results.Decision) -> None:
    quotes, negotiation = case[steps.quotes].quotes, case[steps.negotiation]
    price_warnings.warn(case, pricing(case), quotes, negotiation, case[past_prices], decision)
    term_warnings.warn(case, pricing(case), quotes, negotiation, decision.awards)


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
    return hints.ranking(case, ranking.rank(case, pricing(case), final_quotes(case)))


def bid_charts(case: Case) -> list[Chart]:
    return charts.bids(case, case[steps.requisition], case[steps.analysis])


def bid_files(case: Case) -> list[Document]:
    return documents.bids(
        case, lambda: (case[steps.requisition], case[steps.quotes], case[steps.analysis])
    )


def order_files(case: Case) -> list[Document]:
    return documents.orders(
        case[steps.order],
        lambda order: Paper(case, case[steps.requisition], pricing(case), order, steps.award),
    )
