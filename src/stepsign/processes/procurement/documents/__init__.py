"""The files that go out. Those that need the extra `documents` are offered only if it is there."""

from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec

from stepsign import Case, Document

from ..models.forms import Requisition
from ..models.results import Analysis, CheckedQuotes, Order, Orders
from . import ubl
from .purchase_order import Paper

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def orders(issued: Orders, paper: Callable[[Order], Paper]) -> list[Document]:
    def as_pdf(order: Order) -> bytes:
        from . import pdf

        return pdf.render(paper(order))

    def as_ubl(order: Order) -> bytes:
        return ubl.render(paper(order))

    offered = []
    for order in issued.orders:
        name = f"{order.number}-r{order.revision}"
        if _installed("reportlab"):
            offered.append(Document(f"{name}.pdf", "application/pdf", partial(as_pdf, order)))
        offered.append(Document(f"{name}.xml", "application/xml", partial(as_ubl, order)))
    return offered


def bids(
    case: Case, read: Callable[[], tuple[Requisition, CheckedQuotes, Analysis]]
) -> list[Document]:
    """`read` waits for the download: every reply lists this, and there may be 20,000 quotes."""

    def as_xlsx() -> bytes:
        from . import workbook

        return workbook.render(case, *read())

    return [Document("bids.xlsx", XLSX, as_xlsx)] if _installed("openpyxl") else []


@cache
def _installed(library: str) -> bool:
    return find_spec(library) is not None
