"""The invoices and credit notes that are booked, and what those outside step 15 settled."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from stepsign import Book
from stepsign.values import Money

from ..models.fields import Name
from ..models.invoices import Invoice
from ..vendors.lookup import spelling


class Paper(Book.Entry):
    kind: Literal["invoice", "credit"]
    number: Name
    stem: Name  # by which it is found, however it is spelt or padded
    issued: date
    total: Money


class Settlement(Book.Entry):
    """Step 15 reads these, so that it pays nothing again even where `invoice` is not served."""

    order_number: Annotated[str, Field(max_length=50)]
    share: str  # a `Share`, as JSON


class CitedOrder(Book.Entry):
    order_number: Annotated[str, Field(max_length=50)]
    number: Name  # of the document that names it


cited_orders = Book("cited_orders", CitedOrder, indexes=[["order_number"]])
papers = Book("invoice_numbers", Paper, indexes=[["stem"]])
settlements = Book("order_settlements", Settlement, indexes=[["order_number"]])


def stem(number: str) -> str:
    return spelling(number).replace("0", "")[:200]


def entries(kind: Literal["invoice", "credit"], given: Iterable[Invoice | None]) -> Iterator[Paper]:
    for each in filter(None, given):
        number = each.number
        yield Paper(kind=kind, number=number, stem=stem(number), issued=each.date, total=each.total)
