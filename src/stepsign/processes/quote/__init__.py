"""Quotations: a product, a quantity and the stock give a numbered price."""

from .process import quote

__all__ = ["quote"]
