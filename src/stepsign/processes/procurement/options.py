"""What each of the sixteen steps reads, shows and sends. process.py has their order and rules.

`show` is what a step's people see beside it, `summary` what its signers see first, and `listed`
what it adds to the lists and the search.
"""

from typing import Any

from . import charts, documents, hints, prefills, steps
from .award import decision, ranking
from .books import order_book
from .budgets import control, pages
from .delivery import receipts, services
from .importers.sheets import answers
from .letters import orders, requests
from .orders import issue
from .payment import settlement
from .payment.history import history, invoiced_delivery
from .requisition import intake
from .routes import choice, limits
from .sourcing import own_quotes, quoting, shortlist
from .sourcing.search_hits import searching
from .summaries import awards, lists, payments, purchase

Options = dict[str, Any]

REQUISITION: Options = {
    "action": "submit_requisition",
    "read": answers.requisition,
    "free_text": intake.FREE_TEXT,
    "headline": lambda asked: asked.title,
    "currency": lambda asked: asked.currency,
    "needs": [limits.earlier, services.named],
    "listed": lists.requisition,
    "prefill": prefills.requisition,
}
ASSIGNMENT: Options = {"show": [steps.requisition], "needs": intake.NEEDS, "listed": lists.number}
VENDORS: Options = {
    "action": "search_vendors",
    "show": [steps.requisition],
    "hint": hints.lines,
    "prefill": prefills.vendors,
    **searching(hints.vendor_search),
    "needs": [shortlist.delivered_before],
    "listed": lists.vendors,
    "sends": requests.requests,
    "reply_forms": [requests.QUOTATION],
}
QUOTES: Options = {
    "action": "search_quotes",
    "show": [steps.vendors],
    "hint": hints.shortlist,
    "prefill": prefills.quotes,
    "form_data": own_quotes.offered,
    **searching(hints.quote_search),
    "read": quoting.read_quotes,
    "needs": [quoting.proven],
}
ANALYSIS: Options = {"show": [steps.quotes], "charts": charts.bids, "documents": documents.bids}
CHASE: Options = {"show": [steps.vendors, steps.analysis], "sends": requests.reminders}
MEETING: Options = {"action": "confirm_spec", "show": [steps.requisition, steps.analysis]}
NEGOTIATION: Options = {
    "action": "negotiate",
    "show": [steps.analysis],
    "hint": ranking.first_hint,
    "prefill": prefills.negotiation,
    "needs": [ranking.offered],
}
AWARD: Options = {
    "action": "decide_award",
    "show": decision.GROUNDS,
    "hint": choice.award_hint,
    "read": choice.read_award,
    "needs": [*decision.NEEDS, limits.earlier, control.funds],
    "prefill": prefills.award,
    "summary": awards.award,
    "background": pages.of_award,
    "listed": lists.award,
}
ORDER: Options = {
    "show": [steps.award],
    "documents": documents.orders,
    "keep_documents": True,
    "must_finish": order_book.invoiced_apart,
    "needs": [issue.NUMBERS],
    "summary": purchase.amended,
    "listed": lists.orders,
    "sends": orders.orders,
    "reply_forms": orders.FORMS,
}
CONTRACT: Options = {
    "action": "draft_contract",
    "prefill": prefills.contract,
    "show": [steps.order],
    "summary": purchase.contract,
}
DELIVERY_NOTICE: Options = {"show": [steps.order]}
RECEIPT: Options = {
    "action": "receive_goods",
    "show": [steps.order],
    "hint": hints.outstanding,
    "prefill": prefills.receipt,
    "deadlines": receipts.REMINDERS,
    "must_stand": invoiced_delivery,
    "listed": lists.delivery,
}
INSPECTION: Options = {
    "action": "inspect_goods",
    "show": [steps.requisition, steps.receipt],
    "hint": hints.received,
    "needs": [receipts.behind],
    "must_stand": invoiced_delivery,
    "listed": lists.inspection,
    "prefill": prefills.inspection,
}
PAYMENT: Options = {
    "show": [steps.order, steps.contract, steps.receipt, steps.inspection],
    "hint": hints.accepted,
    "prefill": prefills.payment,
    "read": settlement.read_invoices,
    "needs": [history],
    "summary": payments.payment,
    "listed": lists.invoices,
}
REPORT: Options = {
    "show": [steps.order],
    "prefill": prefills.report,
    "needs": [history],
    "listed": lists.late_invoices,
}
