"""Sales: an enquiry, the stock from an ERP over MCP, and a quotation from an agent over A2A."""

from .process import sales

__all__ = ["sales"]
