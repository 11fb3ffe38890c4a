"""What the steps work out. Each model becomes a table, and each list a child table."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from stepsign import File
from stepsign.values import Day, Money, Number, Quantity, UnitPrice

from .forms import Quotes, Rate, ReceivedLine
from .offers import Negotiation, Offer
from .quotes import Quote


class Assignment(BaseModel):
    number: str
    buyer: str
    buyer_kind: Literal["person", "agent"]
    chosen_by: Literal["category", "load"]


Origin = Literal["source", "person", "agent", "usual"]  # "usual" is for a tax rate


class Origins(BaseModel):
    """Where each term came from. None for a term that is not given."""

    price: Origin | None = None
    tax_rate: Origin | None = None
    tax_included: Origin | None = None
    freight: Origin | None = None
    min_quantity: Origin | None = None
    each: Origin | None = None
    valid_until: Origin | None = None


class Stated(BaseModel):
    """The terms that the server found in a quote's source."""

    tax_rate: Number | None = None
    tax_included: bool | None = None
    freight: Money | None = None
    min_quantity: Quantity | None = None
    each: Quantity | None = None
    valid_until: Day | None = None
    freight_extra: bool | None = None  # said to be due, with no sum


class CheckedQuote(Quote):
    evidence: Literal["verified", "document", "unverified"]
    evidence_reason: str | None = None
    page: File | None = None
    fetched_at: datetime | None = None
    names_vendor: bool | None = None  # None where there was no text to read
    price_in_url: bool | None = None
    origins: Origins | None = None
    stated: Stated | None = None


class CheckedQuotes(Quotes):
    quotes: list[CheckedQuote]  # type: ignore[assignment]


class CheckedOffer(Offer):
    origin: Origin | None = None
    page: File | None = None


class CheckedNegotiation(Negotiation):
    offers: list[CheckedOffer] = []  # type: ignore[assignment]  # noqa: RUF012


class Bid(BaseModel):
    line: int
    vendor: str
    price: UnitPrice
    quantity: Quantity  # the line's, or the vendor's minimum if that is more
    cost: Money


class Analysis(BaseModel):
    ranking: list[Bid]


class Chase(BaseModel):
    missing: list[str]
    reminders: list[str]


class Awarded(BaseModel):
    line: int
    item: str
    spec: str | None = None
    vendor: str
    quantity: Quantity
    price: UnitPrice
    tax_rate: Number | None
    tax_included: bool
    freight: Money | None
    cost: Money
    origins: Origins | None = None  # that of the price is the offer's, if there is one


class Decision(BaseModel):
    awards: list[Awarded]
    cost: Money
    total: Money  # with tax: what the tiers judge
    foreign_totals: list[Money]  # the parts whose rate is not from the settings
    rates: list[Rate]
    reason: str | None


class Order(BaseModel):
    number: str
    revision: int = 1
    changes: list[str] = []  # since the revision before
    vendor: str
    due: Day | None = None
    net: Money
    tax: Money
    total: Money
    lines: list[Awarded]


class Cancelled(BaseModel):
    number: str
    revision: int
    vendor: str
    total: Money


class Orders(BaseModel):
    orders: list[Order]
    cancelled: list[Cancelled] = []


class Notice(BaseModel):
    vendor: str
    order_number: str
    due: Day
    notice: str


class Notices(BaseModel):
    notices: list[Notice]


class Delivery(BaseModel):
    vendor: str
    delivery_note: str
    lines: list[ReceivedLine]


class Outcome(BaseModel):
    line: int
    received: Quantity
    weighed: Quantity | None
    accepted: Quantity
    rejected: Quantity


class Inspected(BaseModel):
    vendor: str
    delivery_note: str
    lines: list[Outcome]
    close: bool
