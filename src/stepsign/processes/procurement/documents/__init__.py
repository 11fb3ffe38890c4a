"""The files that go out. Those that need the extra `documents` are offered only if it is there."""

from functools import cache, partial
from importlib.util import find_spec

from stepsign import Case, Document

from .. import steps
from ..models.results import Order
from . import ubl
from .purchase_order import Paper

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def orders(case: Case) -> list[Document]:
    def as_pdf(order: Order) -> bytes:
        from . import pdf

        return pdf.render(Paper(case, order))

    def as_ubl(order: Order) -> bytes:
        return ubl.render(Paper(case, order))

    offered = []
    for order in case[steps.order].orders:
        name = f"{order.number}-r{order.revision}"
        if _installed("reportlab"):
            offered.append(Document(f"{name}.pdf", "application/pdf", partial(as_pdf, order)))
        offered.append(Document(f"{name}.xml", "application/xml", partial(as_ubl, order)))
    return offered


def bids(case: Case) -> list[Document]:
    def as_xlsx() -> bytes:
        from . import workbook

        return workbook.render(case)

    return [Document("bids.xlsx", XLSX, as_xlsx)] if _installed("openpyxl") else []


@cache
def _installed(library: str) -> bool:
    return find_spec(library) is not None
