"""The three steps of a payment run, in order. Whoever opens the case answers them."""

from stepsign import Signer

from .. import approvals
from ..books.payables import payables
from . import bank_files, batch, book, confirmation, selection, steps, summaries
from .steps import payment_run as payment_run

payment_run.compute(
    steps.selection,
    opened_by=["buyer", "finance"],  # a run shows vendors' accounts, and holds their invoices
    needs=[selection.NUMBERS, selection.earlier_payments],
    prefill=lambda case: {"pay_on": case.today},
    headline=lambda run: (run.number, run.pay_on),
    listed=summaries.selection_listed,
)(selection.select)
payment_run.auto(
    steps.batch,
    signers=approvals.run_signers,
    final=True,
    show=[steps.selection],
    needs=[book.open_when_proposed, batch.owed],
    documents=bank_files.documents,
    keep_documents=True,
    summary=summaries.batch,
    listed=summaries.batch_listed,
)(batch.gather)
payment_run.auto(
    steps.confirmation,
    signers=[Signer("finance", if_field="returned")],
    show=[steps.batch],
    hint=confirmation.hint,
    prefill=confirmation.prefill,
    summary=summaries.confirmation,
    listed=summaries.confirmation_listed,
)(confirmation.confirm)

payment_run.posts(steps.batch, to=payables)(book.paid)
payment_run.posts(steps.confirmation, to=payables)(book.returned)
payment_run.index(steps.selection, "number")
payment_run.summary(summaries.so_far)
