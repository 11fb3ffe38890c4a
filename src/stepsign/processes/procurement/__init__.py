"""A purchase in sixteen steps, from the requisition to the payment."""

from . import steps
from .models.forms import Line, Requisition
from .process import procurement

__all__ = ["Line", "Requisition", "procurement", "steps"]
