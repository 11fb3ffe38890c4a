"""Which step posts what to which book."""

from stepsign import Process

from . import steps
from .books import commitments, order_book, papers, payables
from .payment import postings
from .routes import limits


def declare(procurement: Process) -> None:
    procurement.posts(steps.requisition, to=limits.short_routes)(limits.taken)
    procurement.posts(steps.award, to=commitments.commitments)(commitments.committed)
    procurement.posts(steps.order, to=order_book.order_book)(order_book.ordered)
    procurement.posts(steps.receipt, to=order_book.order_book)(order_book.received)
    procurement.posts(steps.inspection, to=order_book.order_book)(order_book.accepted)
    procurement.posts(steps.payment, to=order_book.order_book)(postings.payment_goods)
    procurement.posts(steps.payment, to=payables.payables)(postings.payment_payable)
    procurement.posts(steps.payment, to=papers.papers)(postings.payment_papers)
    procurement.posts(steps.report, to=payables.payables)(postings.report_payables)
    procurement.posts(steps.report, to=papers.papers)(postings.report_papers)
    procurement.posts(steps.report, to=papers.settlements)(postings.report_settlements)
