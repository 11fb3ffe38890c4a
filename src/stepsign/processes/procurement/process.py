"""The sixteen steps. Their forms, rules, arithmetic and words are in the files beside this one."""

from pathlib import Path

from stepsign import Case, Process, Signer

# fmt: off
# isort: off
from .award import ranking
from . import charts, approvals, hints
from .models import forms
from .orders import issue
from .payment import settlement
from .delivery import receipts
from .requisition import intake
from .models import results
from .sourcing import quoting, search_hits
from . import wiring
from .payment.history import history
from .importers.sheets import answers
from .importers import commands
from .models.offers import Negotiation
from .models.invoices import PaymentGate, ReportGate
from .models.payments import Payment, Report
from .settings import Settings
from .wiring import BUYER, accounts, pricing

procurement = Process("procurement", settings=Settings, texts=Path(__file__).parent / "texts")

@procurement.compute("s01_requisition", action="submit_requisition", read=answers.requisition,
    free_text=intake.FREE_TEXT, headline=lambda r: r.title, currency=lambda r: r.currency)
def requisition(case: Case, answer: forms.Requisition) -> forms.Requisition:
    return intake.take(case, answer)

@procurement.auto("s02_assignment", role="buyer", show=[requisition], needs=intake.NEEDS)
def assignment(case: Case) -> results.Assignment:
    return intake.assign(case, case[requisition], case.superseded(assignment))

vendors = procurement.ask("s03_vendors", forms.Shortlist, action="search_vendors", **BUYER,
    check=quoting.check_shortlist, **search_hits.searching(wiring.vendor_search),
    show=[requisition], hint=lambda case: hints.lines(case, case[requisition]))

@procurement.compute("s04_quotes", action="search_quotes", **BUYER, needs=[wiring.proven],
    read=wiring.read_quotes, **search_hits.searching(wiring.quote_search),
    show=[vendors], hint=lambda case: hints.shortlist(case, case[requisition], case[vendors]))
def quotes(case: Case, answer: forms.Quotes) -> results.CheckedQuotes:
    return case[wiring.proven]

@procurement.auto("s05_analysis", **BUYER,
    show=[quotes], charts=wiring.bid_charts, documents=wiring.bid_files)
def analysis(case: Case) -> results.Analysis:
    return ranking.analyse(case, pricing(case), case[quotes])

@procurement.auto("s06_chase", **BUYER, show=[vendors, analysis])
def chase(case: Case) -> results.Chase:
    return quoting.chase(case, case[requisition], case[vendors], case[quotes])

meeting = procurement.ask("s07_meeting", forms.Meeting, action="confirm_spec", **BUYER,
    show=[requisition, analysis])

@procurement.compute("s08_negotiation", action="negotiate", **BUYER, needs=[wiring.offered],
    show=[analysis], hint=lambda case: hints.ranking(case, case[analysis].ranking))
def negotiation(case: Case, answer: Negotiation) -> results.CheckedNegotiation:
    return case[wiring.offered]

@procurement.compute("s09_award", action="decide_award", **BUYER, signers=approvals.award_signers,
    show=[requisition, vendors, quotes, analysis, meeting, negotiation],
    needs=[wiring.past_prices], hint=wiring.final_ranking)
def award(case: Case, answer: forms.Awards) -> results.Decision:
    final, past = wiring.final_quotes(case), wiring.past(case)
    decision = ranking.decide(case, pricing(case), case[vendors], final, answer, past)
    wiring.flag_prices(case, decision)
    return ranking.with_origins(decision, case[quotes], case[negotiation])

@procurement.auto("s10_order", **BUYER,
    show=[award], needs=[issue.NUMBERS], documents=wiring.order_files)
def order(case: Case) -> results.Orders:
    return issue.issue(case, pricing(case), case[award], case.superseded(order))

@procurement.compute("s11_contract", action="draft_contract", **BUYER,
    signers=[Signer("manager", when=wiring.binds)], show=[order])
def contract(case: Case, answer: forms.Contract) -> forms.Contract:
    return issue.take_contract(case, case[award], answer, case.superseded(contract))

@procurement.auto("s12_delivery_notice", **BUYER, show=[order])
def delivery_notice(case: Case) -> results.Notices:
    return issue.notify(case, case[requisition], case[order])

with procurement.repeat(until=wiring.all_delivered):
    @procurement.compute("s13_receipt", action="receive_goods", role="warehouse",
        deadlines=approvals.reminders(requisition),
        show=[order], hint=lambda case: hints.outstanding(case, accounts(case)))
    def receipt(case: Case, answer: forms.Receipt) -> results.Delivery:
        return receipts.receive(case, accounts(case), answer)

    @procurement.compute("s14_inspection", action="inspect_goods", role="warehouse",
        show=[requisition, receipt], hint=lambda case: hints.received(case, case[receipt]))
    def inspection(case: Case, answer: forms.Inspection) -> results.Inspected:
        return receipts.inspect(case, pricing(case), case[receipt], answer)

    @procurement.auto("s15_payment", **BUYER, signers=approvals.payment_signers(award), final=True,
        show=[order, contract, receipt, inspection], needs=[history],
        read=wiring.read_invoices, hint=lambda case: hints.accepted(case, case[inspection]))
    def payment(case: Case, gate: PaymentGate) -> Payment:
        approvals.refuse_blocked(case, case[inspection].vendor)
        return settlement.settle(case, wiring.account(case), case.rounds(payment), gate)

@procurement.auto("s16_report", **BUYER, show=[order], needs=[history])
def report(case: Case, gate: ReportGate) -> Report:
    paid = case.rounds(payment)
    return settlement.report(case, pricing(case), case[quotes], accounts(case), paid, gate)

procurement.report(charts.spending)
for command in (commands.read_lines, commands.read_quotes, commands.read_invoice):
    procurement.command(command)
# fmt: on
