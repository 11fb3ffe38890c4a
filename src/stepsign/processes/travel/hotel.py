"""The hotel specialist."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from stepsign.values import Day, Money, Place

from .booking_step import alone
from .forms import Booking, Offer, Traveller, Trip
from .specialist import Specialist

SMALL_HOURS = timedelta(hours=5)  # who lands in them needs the room from the evening before
HOTELS = (("Sandbox Airport Hotel", 80), ("Sandbox City Hotel", 110), ("Sandbox Grand", 190))


class HotelRequest(BaseModel):
    traveller: Traveller
    near: Place = Field(description="The city or airport to stay near.")
    check_in: Day = Field(description="The day of the first night, as YYYY-MM-DD.")
    nights: int = Field(ge=1, le=365, description="The number of nights.")


def request(trip: Trip, booked: Mapping[str, Booking]) -> HotelRequest:
    near, day = trip.destination, trip.date
    if flight := booked.get("flight"):
        near = Place(flight.destination)
        day = (flight.ends_at.astimezone(ZoneInfo(flight.end_zone)) - SMALL_HOURS).date()
    return HotelRequest(traveller=trip.traveller, near=near, check_in=day, nights=trip.nights)


def simulate(asked: HotelRequest, price: Callable[[int], Money]) -> Iterator[Offer]:
    airport = asked.near.airports[0]
    zone, last = ZoneInfo(airport.time_zone), asked.check_in + timedelta(days=asked.nights)
    for number, (name, rate) in enumerate(HOTELS, 1):
        hotel = f"{name}, {airport.city} ({airport.iata})"
        yield Offer(
            offer=f"{airport.iata}-H{number}",
            title=hotel,
            origin=hotel,
            destination=hotel,
            starts_at=datetime.combine(asked.check_in, time(15), zone),
            start_zone=airport.time_zone,
            ends_at=datetime.combine(last, time(11), zone),
            end_zone=airport.time_zone,
            price=price(rate * asked.nights),
        )


HOTEL = Specialist(
    "hotel",
    "Book one hotel room for a traveller, from a day for a number of nights. Gives the reference.",
    HotelRequest,
    request,
    simulate,
    wanted=lambda trip: trip.nights > 0,
)
agent = alone(HOTEL)
