"""Expense claims: small ones are approved by policy, and a manager signs the rest."""

from .process import expense

__all__ = ["expense"]
