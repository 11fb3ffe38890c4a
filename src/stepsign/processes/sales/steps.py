"""The steps' handles, for a process that derives from this one or calls it."""

from .process import enquiry, quotation, stock

__all__ = ["enquiry", "quotation", "stock"]
