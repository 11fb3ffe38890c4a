"""What the steps work out. Each model becomes a table, and each list a child table."""

from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

from stepsign import File
from stepsign.values import Day, Money, Number, Quantity, UnitPrice

from .fields import Kind
from .forms import Quotes, Rate, ReceivedLine, Requisition, Shortlist, Vendor
from .offers import Negotiation, Offer
from .quotes import Quote

# For the members of long lists: all who read a result then share them, and none is copied.
_FROZEN = ConfigDict(frozen=True)


@lru_cache(maxsize=256)
def shared(model: type[BaseModel], /, **values: object) -> Any:
    """One object for equal values: thousands of quotes have a few pages and origins among them."""
    return model.model_validate(values, extra="ignore")


def _sharing(model: type[BaseModel]) -> BeforeValidator:
    return BeforeValidator(lambda given: shared(model, **given) if type(given) is dict else given)


class Allowed(BaseModel):
    """Why a short route is open, and the terms that take the place of steps 3 to 8."""

    vendor: str
    code: str | None = None  # in the register
    total: Money  # with tax, as it counts against the route's limit
    why: str
    quotes: list[Quote]
    offers: list[Offer] = []
    rates: list[Rate]


class Requested(Requisition):
    allowed: Allowed | None = None


class Shortlisted(Vendor):
    code: str | None = None  # in the register
    aliases: list[str] = []  # noqa: RUF012
    known_from: Literal["register", "orders", "nowhere"] | None = None


class CheckedShortlist(Shortlist):
    vendors: list[Shortlisted]  # type: ignore[assignment]


class Assignment(BaseModel):
    number: str
    buyer: str
    buyer_kind: Literal["person", "agent"]
    chosen_by: Literal["category", "load"]


Origin = Literal["source", "person", "agent", "usual"]  # "usual" is for a tax rate


class Origins(BaseModel):
    """Where each term came from. None for a term that is not given."""

    model_config = _FROZEN

    price: Origin | None = None
    tax_rate: Origin | None = None
    tax_included: Origin | None = None
    freight: Origin | None = None
    min_quantity: Origin | None = None
    each: Origin | None = None
    valid_until: Origin | None = None


class Stated(BaseModel):
    """The terms that the server found in a quote's source."""

    model_config = _FROZEN

    tax_rate: Number | None = None
    tax_included: bool | None = None
    freight: Money | None = None
    min_quantity: Quantity | None = None
    each: Quantity | None = None
    valid_until: Day | None = None
    freight_extra: bool | None = None  # said to be due, with no sum


class CheckedQuote(Quote):
    model_config = _FROZEN

    evidence: Literal["vendor", "verified", "document", "attested", "unverified"]
    evidence_reason: str | None = None
    attested_by: str | None = None  # the person who was told it by phone
    page: Annotated[File | None, _sharing(File)] = None
    fetched_at: datetime | None = None
    names_vendor: bool | None = None  # None where there was no text to read
    price_in_url: bool | None = None
    origins: Annotated[Origins | None, _sharing(Origins)] = None
    stated: Annotated[Stated | None, _sharing(Stated)] = None


class CheckedQuotes(Quotes):
    quotes: list[CheckedQuote]  # type: ignore[assignment]


class CheckedOffer(Offer):
    origin: Origin | None = None
    page: File | None = None


class CheckedNegotiation(Negotiation):
    offers: list[CheckedOffer] = []  # type: ignore[assignment]  # noqa: RUF012


class Bid(BaseModel):
    model_config = _FROZEN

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
    model_config = _FROZEN

    line: int
    item: str
    spec: str | None = None
    kind: Kind = "goods"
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
    deposit: Number | None = None  # in percent of each order
    at_earlier_prices: Money | None = None  # in the total: what delivered goods add by theirs


class Order(BaseModel):
    number: str
    revision: int = 1
    changes: list[str] = []  # since the revision before
    vendor: str
    due: Day | None = None
    net: Money
    tax: Money
    total: Money
    whole: Money | None = None  # where that differs, since delivered goods keep an earlier price
    deposit: Number | None = None  # in percent
    deposit_amount: Money | None = None  # with tax
    ship_to: str | None = None  # these two where the requisition gives them
    contact: str | None = None
    # These six are the register's when this revision was issued.
    code: str | None = None
    terms: str | None = None
    invoicing: Literal["with delivery", "separately"] = "with delivery"
    address: str | None = None
    country: str | None = None
    vendor_tax_number: str | None = None
    lines: list[Awarded]


class Cancelled(BaseModel):
    number: str
    revision: int
    vendor: str
    total: Money


class Orders(BaseModel):
    orders: list[Order]
    cancelled: list[Cancelled] = []
    receipts_before: int = 0  # that stood at this issue, and keep their earlier terms


class Notice(BaseModel):
    vendor: str
    order_number: str
    due: Day
    notice: str


class Notices(BaseModel):
    notices: list[Notice]


class Delivery(BaseModel):
    vendor: str
    delivery_note: str  # the server numbers a confirmation that has none
    kind: Kind = "goods"
    date: Day | None = None
    photo: File | None = None
    lines: list[ReceivedLine]
    close: bool = False  # goods are closed at their inspection


class Outcome(BaseModel):
    model_config = _FROZEN

    line: int
    received: Quantity
    weighed: Quantity | None
    accepted: Quantity
    rejected: Quantity


class Inspected(BaseModel):
    vendor: str
    delivery_note: str
    kind: Kind = "goods"
    lines: list[Outcome]
    close: bool
