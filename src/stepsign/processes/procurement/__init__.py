"""A purchase in sixteen steps, from the requisition to the payment."""

from .process import procurement

__all__ = ["procurement"]
