"""A purchase in sixteen steps, from the requisition to the payment."""

from . import steps
from .models.forms import (
    Awards,
    Contract,
    Inspection,
    Line,
    Meeting,
    Quotes,
    Receipt,
    Requisition,
    Shortlist,
)
from .models.invoices import PaymentGate, ReportGate
from .models.offers import Negotiation
from .process import procurement

__all__ = [
    "Awards",
    "Contract",
    "Inspection",
    "Line",
    "Meeting",
    "Negotiation",
    "PaymentGate",
    "Quotes",
    "Receipt",
    "ReportGate",
    "Requisition",
    "Shortlist",
    "procurement",
    "steps",
]
