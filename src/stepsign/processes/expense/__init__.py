"""Expense claims: small ones are approved by policy, and a manager signs the rest."""

from . import steps
from .forms import Claim
from .process import expense

__all__ = ["Claim", "expense", "steps"]
