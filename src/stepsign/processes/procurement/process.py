"""The sixteen steps of a purchase, in order.

`ask` keeps an answer, `compute` works a result out from one, and `auto` needs only a go-ahead.
The function at the end of a step holds its rules. What it reads, shows and sends is in options.py.
"""

from stepsign import Signer

from . import approvals, bookkeeping, charts, options, steps
from .award import ranking
from .budgets import control
from .delivery import receipts, services
from .importers import commands
from .models.forms import Meeting
from .month_end.reports import REPORTS
from .orders import issue
from .payment import settlement
from .requisition import intake
from .requisition.intake import BUYER
from .routes import choice
from .sourcing import quoting, shortlist
from .steps import procurement as procurement
from .summaries import purchase

# 1 and 2. A department says what it needs, and a buyer takes charge.
procurement.compute(steps.requisition, **options.REQUISITION)(choice.requested)
procurement.auto(steps.assignment, role="buyer", **options.ASSIGNMENT)(intake.assign)

# 3 to 6. The buyer finds vendors and quotes, ranks them, and chases those who gave none.
# A reorder and a direct purchase skip steps 3 to 8, and the latter 11 and 12 too.
procurement.compute(steps.vendors, **BUYER, **options.VENDORS)(shortlist.take)
procurement.compute(steps.quotes, **BUYER, **options.QUOTES)(quoting.checked)
procurement.auto(steps.analysis, **BUYER, **options.ANALYSIS)(ranking.analyse)
procurement.auto(steps.chase, **BUYER, **options.CHASE)(quoting.chase)

# 7 to 9. The specification is confirmed, prices are negotiated, and managers sign the award.
procurement.ask(steps.meeting, Meeting, **BUYER, check=shortlist.check_meeting, **options.MEETING)
procurement.compute(steps.negotiation, **BUYER, **options.NEGOTIATION)(ranking.negotiate)
procurement.compute(steps.award, **BUYER, signers=control.signers, **options.AWARD)(choice.award)

# 10 to 12. Each vendor gets an order, a contract if one is needed, and a notice to deliver.
procurement.auto(steps.order, **BUYER, **options.ORDER)(issue.issue)
procurement.compute(
    steps.contract, **BUYER, signers=[Signer("manager", when=issue.binds)], **options.CONTRACT
)(issue.take_contract)
procurement.auto(steps.delivery_notice, **BUYER, **options.DELIVERY_NOTICE)(issue.notify)

# 13 to 15. Each delivery is received, inspected and paid for. Finance signs the payment.
# The next delivery waits for none of that. A person confirms a service, which skips step 14.
with procurement.repeat(until=receipts.all_delivered, overlap=True):
    procurement.compute(
        steps.receipt,
        role="warehouse",
        role_if=services.goods_are_due,
        invite=services.invited,
        **options.RECEIPT,
    )(receipts.receive)
    procurement.compute(steps.inspection, role="warehouse", **options.INSPECTION)(receipts.inspect)
    procurement.auto(
        steps.payment, **BUYER, signers=approvals.payment_signers, final=True, **options.PAYMENT
    )(settlement.settle)

# 16. What was spent and saved.
procurement.auto(steps.report, **BUYER, **options.REPORT)(settlement.report)

bookkeeping.declare(procurement)
for path in ("lines.item", "lower(lines.item)"):  # for an item's past prices
    procurement.index(steps.requisition, path)

procurement.summary(purchase.so_far)
for report in REPORTS:
    procurement.report(report)
procurement.report(charts.spending)
for command in (commands.read_lines, commands.read_quotes, commands.read_invoice):
    procurement.command(command)
