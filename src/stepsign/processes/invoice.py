"""Invoices and credit notes that arrive by themselves, matched with procurement's orders."""

from .procurement.invoice import steps
from .procurement.invoice.process import invoice

__all__ = ["invoice", "steps"]
