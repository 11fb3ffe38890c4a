"""The invoices and credit notes that are booked, and what those outside step 15 settled."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from stepsign import Book, Database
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


def unmatched(db: Database, orders: list[str]) -> list[str]:
    """The numbers of the documents that name these orders, and have no signed match."""
    if not (entered := db.entries(cited_orders, "order_number IN :orders", orders=orders)):
        return []
    cases = sorted({each.case_id for each in entered})
    matched = {each.case_id for each in db.entries(settlements, "case_id IN :cases", cases=cases)}
    return list(dict.fromkeys(each.number for each in entered if each.case_id not in matched))
