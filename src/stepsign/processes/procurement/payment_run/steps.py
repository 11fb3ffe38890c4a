"""Each step's name and result. process.py binds them."""

from pathlib import Path

from stepsign import Case, Process

from ..steps import procurement
from . import models

payment_run = Process(
    "payment_run", texts=Path(__file__).parents[1] / "texts/payment_run", beside=procurement
)


def payments_of(case: Case) -> list[models.Transfer]:
    """Those that the bank was given: by this run, or by the one whose return it reports."""
    signed = case[batch]
    return signed.payments if signed else case[selection].payments


selection = payment_run.step("selection", models.Selected)
batch = payment_run.when(lambda case: not case[selection].returned_from).step("batch", models.Batch)
confirmation = payment_run.when(lambda case: bool(payments_of(case))).step(
    "confirmation", models.Confirmation
)
