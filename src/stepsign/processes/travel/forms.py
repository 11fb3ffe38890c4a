"""What is asked, offered and booked."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field

from stepsign import Gate
from stepsign.values import Day, Money, Place

Moment = Annotated[datetime, AwareDatetime]
Traveller = Annotated[str, Field(max_length=200, description="The name on the bookings.")]
FallbackReason = Literal["empty", "error", "timeout", "no_tool", "wrong_tool", "wrong_arguments"]


class Trip(BaseModel):
    traveller: Traveller
    origin: Place = Field(description="A city or an airport.")
    destination: Place = Field(description="A city or an airport.")
    date: Day = Field(description="The day of departure, at the origin.")
    nights: int = Field(ge=0, le=365, description="Nights in a hotel. With 0, none is booked.")


class Offer(BaseModel):
    offer: str  # the provider's id for it
    title: str
    origin: str  # an IATA code or an address; for a stay, both places are the hotel
    destination: str
    starts_at: Moment
    start_zone: str  # an IANA name
    ends_at: Moment
    end_zone: str
    price: Money


class Sourced(BaseModel):
    provider: str
    sandbox: bool
    notice: str | None = None


class Offers(Sourced):
    request: dict[str, str]
    recommended: str
    offers: list[Offer]


class Choice(Gate):
    offer: str | None = Field(None, description="An offer's id. Without it, the recommended one.")


class Order(Sourced, Offer):
    """The chosen offer and the checked request: what is signed, and then booked."""

    request: dict[str, str]


class Receipt(BaseModel):
    reference: str
    path: Literal["model", "fallback", "direct"]  # who called the tool; direct is with no model
    fuse: FallbackReason | None = None  # why the fallback ran


class Booking(Sourced, Offer, Receipt):
    pass


class Leg(Booking):
    kind: str  # the specialist's name


class Itinerary(BaseModel):
    traveller: str
    bookings: list[Leg]
    total: Money | None  # None if the currencies differ
    sandbox: bool
    notes: list[str]
