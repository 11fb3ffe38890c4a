"""What a process tells people about a case or a result, ahead of its full record."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date
from typing import Literal

from stepsign.core.files import File
from stepsign.values import Money


@dataclass(frozen=True)
class Cell:
    """A value with more to say. A plain value does wherever a cell does."""

    value: object
    _: KW_ONLY
    note: object = ""  # a line beneath it
    source: str = ""  # where the figure came from
    tone: Literal["good", "care"] | None = None  # colours the source
    file: File | None = None  # that bears it out
    strong: bool = False


@dataclass(frozen=True)
class Table:
    """Rows of values, which each reader gets in their own convention.

    A row of one value heads the rows below it. A phone leads with the first and the last column.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True, kw_only=True)
class Summary:
    amount: Money | None = None
    party: str = ""  # the vendor, customer or claimant
    purpose: str = ""
    reference: str = ""  # such as an order's number
    due: date | None = None  # in lists, `date.max` takes an earlier step's day away
    urgent: bool = False
    keywords: Sequence[str] = ()  # by which a search also finds the case
    facts: Sequence[tuple[str, object]] = ()  # each a label and a value
    notes: Sequence[str] = ()  # what was checked and found in order
    tables: Sequence[Table] = ()
