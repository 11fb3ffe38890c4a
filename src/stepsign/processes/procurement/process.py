"""The sixteen steps. Their forms, rules, arithmetic and words are in the files beside this one."""

from pathlib import Path

from stepsign import (
    Case,
    Chart,
    Database,
    Document,
    LiveCase,
    Prepare,
    Process,
    Query,
    Search,
    Signer,
)

from . import (
    amending,
    awarding,
    charts,
    control,
    evidence,
    forms,
    hints,
    ordering,
    outgoing,
    paying,
    price_flags,
    receiving,
    requesting,
    results,
    sourcing,
    suggestions,
)
from .account import Account, accounts_of
from .arithmetic import Pricing
from .incoming import answers, commands
from .outgoing.paper import Paper
from .settings import Settings

procurement = Process("procurement", settings=Settings, texts=Path(__file__).parent / "texts")
for command in (commands.read_lines, commands.read_quotes, commands.read_invoice):
    procurement.command(command)
procurement.report(charts.spending)


def in_charge(case: Case) -> str | None:
    return case[assignment].buyer if case[assignment].buyer_kind == "person" else None


def pricing(case: Case) -> Pricing:
    # The award repeats the rates, so that no delivery has to read every quote again.
    return Pricing(case[requisition], (case.get(award) or case[quotes]).rates)


def accounts(case: Case) -> dict[str, Account]:
    return accounts_of(pricing(case), case[order], case.rounds(inspection))


async def read_quotes(case: LiveCase, given: answers.Fields, text: str) -> answers.Fields:
    return await answers.quotes(case, given, case[requisition])


async def read_invoices(case: LiveCase, given: answers.Fields, text: str) -> answers.Fields:
    account = accounts(case)[case[inspection].vendor]
    return await answers.payment(case, given, account.order, account.pricing.lines)


def vendor_search(case: Case) -> Search:
    return hints.vendor_search(case, case[requisition])


def quote_search(case: Case) -> Search:
    return hints.quote_search(case, case[requisition], case[vendors])


def bid_charts(case: Case) -> list[Chart]:
    return charts.bids(case, case[requisition], case[analysis])


def bid_files(case: Case) -> list[Document]:
    return outgoing.bids(case, lambda: (case[requisition], case[quotes], case[analysis]))


def order_files(case: Case) -> list[Document]:
    return outgoing.orders(
        case[order], lambda one: Paper(case, case[requisition], pricing(case), one, award)
    )


# fmt: off
@procurement.compute(
    "s01_requisition", action="submit_requisition", read=answers.requisition,
    free_text=requesting.FREE_TEXT,
    headline=lambda asked: asked.title, currency=lambda asked: asked.currency)
def requisition(case: Case, answer: forms.Requisition) -> forms.Requisition:
    return requesting.take(case, answer)

@procurement.auto("s02_assignment", role="buyer", show=[requisition], needs=requesting.NEEDS)
def assignment(case: Case) -> results.Assignment:
    return requesting.assign(case, case[requisition], case.superseded(assignment))

vendors = procurement.ask(
    "s03_vendors", forms.Shortlist, action="search_vendors", check=sourcing.check_shortlist,
    role="buyer", assignee=in_charge, show=[requisition],
    search=vendor_search, preview=suggestions.preview(vendor_search), preview_if=suggestions.wanted,
    hint=lambda case: hints.lines(case, case[requisition]))

@Prepare
async def proven(case: LiveCase, answer: forms.Quotes) -> results.CheckedQuotes:
    taken = sourcing.take_quotes(case, case[requisition], case[vendors], answer)
    return await evidence.check(case, taken, case.superseded(quotes))

@procurement.compute(
    "s04_quotes", action="search_quotes", role="buyer", assignee=in_charge, show=[vendors],
    needs=[proven],
    read=read_quotes,
    search=quote_search, preview=suggestions.preview(quote_search), preview_if=suggestions.wanted,
    hint=lambda case: hints.shortlist(case, case[requisition], case[vendors]))
def quotes(case: Case, answer: forms.Quotes) -> results.CheckedQuotes:
    return case[proven]

@procurement.auto(
    "s05_analysis", role="buyer", assignee=in_charge, show=[quotes],
    charts=bid_charts, documents=bid_files)
def analysis(case: Case) -> results.Analysis:
    return results.Analysis(ranking=awarding.rank(case, pricing(case), case[quotes].quotes))

@procurement.auto("s06_chase", role="buyer", assignee=in_charge, show=[vendors, analysis])
def chase(case: Case) -> results.Chase:
    return sourcing.chase(case, case[requisition], case[vendors], case[quotes])

meeting = procurement.ask(
    "s07_meeting", forms.Meeting, action="confirm_spec",
    role="buyer", assignee=in_charge, show=[requisition, analysis])

@procurement.compute(
    "s08_negotiation", action="negotiate", role="buyer", assignee=in_charge, show=[analysis],
    hint=lambda case: hints.ranking(case, case[analysis].ranking))
def negotiation(case: Case, answer: forms.Negotiation) -> forms.Negotiation:
    return awarding.take_offers(case, pricing(case), case[vendors], case[quotes], answer)

def final_quotes(case: Case) -> list[forms.Quote]:
    return awarding.final_quotes(case[quotes], case[negotiation])

@Query
def past_prices(db: Database, case: Case, answer: forms.Awards) -> list[price_flags.PastPrice]:
    return price_flags.past_prices(db, case, case[requisition])

@procurement.compute(
    "s09_award", action="decide_award", role="buyer", assignee=in_charge, needs=[past_prices],
    signers=control.award_signers,
    show=[requisition, vendors, quotes, analysis, meeting, negotiation],
    hint=lambda case: hints.ranking(case, awarding.rank(case, pricing(case), final_quotes(case))))
def award(case: Case, answer: forms.Awards) -> results.Decision:
    past = amending.Past(case.superseded(quotes), case.superseded(order), case.superseded(receipt))
    decision = awarding.decide(case, pricing(case), case[vendors], final_quotes(case), answer, past)
    price_flags.warn(
        case, pricing(case), case[quotes].quotes, case[negotiation], case[past_prices], decision)
    return decision

@procurement.auto(
    "s10_order", role="buyer", assignee=in_charge, show=[award], needs=[ordering.NUMBERS],
    documents=order_files)
def order(case: Case) -> results.Orders:
    return ordering.issue(case, pricing(case), case[award], case.superseded(order))

def binds(case: Case, drafted: forms.Contract) -> bool:
    return ordering.binds(drafted, case.superseded(contract))

@procurement.compute(
    "s11_contract", action="draft_contract", role="buyer", assignee=in_charge, show=[order],
    signers=[Signer("manager", when=binds)])
def contract(case: Case, answer: forms.Contract) -> forms.Contract:
    return ordering.take_contract(case, case[award], answer, case.superseded(contract))

@procurement.auto("s12_delivery_notice", role="buyer", assignee=in_charge, show=[order])
def delivery_notice(case: Case) -> results.Notices:
    return ordering.notify(case, case[requisition], case[order])

with procurement.repeat(until=lambda case: not any(a.is_open for a in accounts(case).values())):

    @procurement.compute(
        "s13_receipt", action="receive_goods", role="warehouse", show=[order],
        deadlines=control.reminders(requisition),
        hint=lambda case: hints.outstanding(case, accounts(case)))
    def receipt(case: Case, answer: forms.Receipt) -> results.Delivery:
        return receiving.receive(case, accounts(case), answer)

    @procurement.compute(
        "s14_inspection", action="inspect_goods", role="warehouse", show=[requisition, receipt],
        hint=lambda case: hints.received(case, case[receipt]))
    def inspection(case: Case, answer: forms.Inspection) -> results.Inspected:
        return receiving.inspect(case, pricing(case), case[receipt], answer)

    @procurement.auto(
        "s15_payment", role="buyer", assignee=in_charge, final=True,
        signers=control.payment_signers(award), show=[order, contract, receipt, inspection],
        needs=[paying.self_billed_elsewhere],
        read=read_invoices, hint=lambda case: hints.accepted(case, case[inspection]))
    def payment(case: Case, gate: forms.PaymentGate) -> results.Payment:
        control.refuse_blocked(case, case[inspection].vendor)
        account = accounts(case)[case[inspection].vendor]
        return paying.settle(case, account, case.rounds(payment), gate)

@procurement.auto("s16_report", role="buyer", assignee=in_charge, show=[order])
def report(case: Case, gate: forms.ReportGate) -> results.Report:
    return paying.report(
        case, pricing(case), case[quotes], accounts(case), case.rounds(payment), gate)
# fmt: on
