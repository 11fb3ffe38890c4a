"""Sales: an enquiry, the stock from an ERP over MCP, and a quotation from an agent over A2A."""

from ..quote.forms import Enquiry
from . import steps
from .process import sales

__all__ = ["Enquiry", "sales", "steps"]
