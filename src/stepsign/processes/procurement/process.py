"""The sixteen steps of a purchase, in order.

`ask` keeps an answer, `compute` works a result out from one, and `auto` needs only a go-ahead.
The function at the end of a step holds its rules. `show` is what its people see beside it.
"""

from stepsign import Signer

from . import approvals, charts, documents, hints, steps
from .award import decision, ranking
from .delivery import receipts
from .importers import commands
from .importers.sheets import answers
from .models.forms import Meeting, Shortlist
from .orders import issue
from .payment import settlement
from .payment.history import history
from .requisition import intake
from .requisition.intake import BUYER
from .sourcing import quoting
from .sourcing.search_hits import searching
from .steps import procurement as procurement

# 1 and 2. A department says what it needs, and a buyer takes charge.
procurement.compute(
    steps.requisition,
    action="submit_requisition",
    read=answers.requisition,
    free_text=intake.FREE_TEXT,
    headline=lambda asked: asked.title,
    currency=lambda asked: asked.currency,
)(intake.take)
procurement.auto(steps.assignment, role="buyer", show=[steps.requisition], needs=intake.NEEDS)(
    intake.assign
)

# 3 to 6. The buyer finds vendors and quotes, ranks them, and chases those who gave none.
procurement.ask(
    steps.vendors,
    Shortlist,
    action="search_vendors",
    **BUYER,
    show=[steps.requisition],
    hint=hints.lines,
    **searching(hints.vendor_search),
    check=quoting.check_shortlist,
)
procurement.compute(
    steps.quotes,
    action="search_quotes",
    **BUYER,
    show=[steps.vendors],
    hint=hints.shortlist,
    **searching(hints.quote_search),
    read=quoting.read_quotes,
    needs=[quoting.proven],
)(quoting.checked)
procurement.auto(
    steps.analysis, **BUYER, show=[steps.quotes], charts=charts.bids, documents=documents.bids
)(ranking.analyse)
procurement.auto(steps.chase, **BUYER, show=[steps.vendors, steps.analysis])(quoting.chase)

# 7 to 9. The specification is confirmed, prices are negotiated, and managers sign the award.
procurement.ask(
    steps.meeting, Meeting, action="confirm_spec", **BUYER, show=[steps.requisition, steps.analysis]
)
procurement.compute(
    steps.negotiation,
    action="negotiate",
    **BUYER,
    show=[steps.analysis],
    hint=ranking.first_hint,
    needs=[ranking.offered],
)(ranking.negotiate)
procurement.compute(
    steps.award,
    action="decide_award",
    **BUYER,
    signers=approvals.award_signers,
    show=decision.GROUNDS,
    hint=ranking.final_hint,
    needs=decision.NEEDS,
)(decision.award)

# 10 to 12. Each vendor gets an order, a contract if one is needed, and a notice to deliver.
procurement.auto(
    steps.order, **BUYER, show=[steps.award], documents=documents.orders, needs=[issue.NUMBERS]
)(issue.issue)
procurement.compute(
    steps.contract,
    action="draft_contract",
    **BUYER,
    signers=[Signer("manager", when=issue.binds)],
    show=[steps.order],
)(issue.take_contract)
procurement.auto(steps.delivery_notice, **BUYER, show=[steps.order])(issue.notify)

# 13 to 15. Each delivery is received, inspected and paid for. Finance signs the payment.
with procurement.repeat(until=receipts.all_delivered):
    procurement.compute(
        steps.receipt,
        action="receive_goods",
        role="warehouse",
        show=[steps.order],
        hint=hints.outstanding,
        deadlines=receipts.REMINDERS,
    )(receipts.receive)
    procurement.compute(
        steps.inspection,
        action="inspect_goods",
        role="warehouse",
        show=[steps.requisition, steps.receipt],
        hint=hints.received,
    )(receipts.inspect)
    procurement.auto(
        steps.payment,
        **BUYER,
        signers=approvals.payment_signers,
        final=True,
        show=[steps.order, steps.contract, steps.receipt, steps.inspection],
        hint=hints.accepted,
        read=settlement.read_invoices,
        needs=[history],
    )(settlement.settle)

# 16. What was spent and saved.
procurement.auto(steps.report, **BUYER, show=[steps.order], needs=[history])(settlement.report)

procurement.report(charts.spending)
for command in (commands.read_lines, commands.read_quotes, commands.read_invoice):
    procurement.command(command)
