"""Quotations: a product, a quantity and the stock give a numbered price."""

from . import steps
from .forms import Request
from .process import quote

__all__ = ["Request", "quote", "steps"]
