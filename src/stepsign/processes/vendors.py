"""The register of vendors, which procurement reads."""

from .procurement.models.vendors import Bank, Vendor
from .procurement.summaries.vendors import dealings
from .procurement.vendors.register import vendors

vendors.background(dealings)

__all__ = ["Bank", "Vendor", "vendors"]
