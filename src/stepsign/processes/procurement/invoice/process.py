"""One case is one invoice or credit note."""

from ..books import order_book, papers, payables
from . import arrival, budget, matching, orders, postings, signers, steps, summaries, twins
from .steps import invoice as invoice

invoice.compute(
    steps.document,
    read=arrival.read,
    needs=[arrival.known],
    headline=lambda paper: (paper.vendor, paper.number),
    currency=lambda paper: paper.total.currency,
    listed=summaries.listed_document,
    prefill=arrival.prefill,
)(arrival.admit)
invoice.auto(
    steps.match,
    role="buyer",
    signers=signers.signers,
    reason_if=lambda case, matched: matched.excess is not None,
    final=True,
    show=[steps.document],
    needs=[orders.held, budget.funds, twins.booked],
    summary=summaries.matched,
    listed=summaries.listed_match,
)(matching.match)

invoice.posts(steps.document, to=papers.papers)(postings.number)
invoice.posts(steps.document, to=papers.cited_orders)(postings.cited)
invoice.posts(steps.match, to=papers.settlements)(postings.settlements)
invoice.posts(steps.match, to=order_book.order_book)(postings.goods)
invoice.posts(steps.match, to=payables.payables)(postings.payables)

invoice.summary(summaries.so_far)
