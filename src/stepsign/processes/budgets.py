"""The register of budgets, against which procurement holds its awards."""

from .procurement.budgets.register import budgets
from .procurement.models.budgets import Budget

__all__ = ["Budget", "budgets"]
