"""Pays what procurement has approved, in one file for the bank."""

from .procurement.payment_run import steps
from .procurement.payment_run.models import BatchGate, ConfirmationGate, Selection
from .procurement.payment_run.process import payment_run

__all__ = ["BatchGate", "ConfirmationGate", "Selection", "payment_run", "steps"]
