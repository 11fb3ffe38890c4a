"""The ride specialist."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from stepsign.values import Money, Place

from .booking_step import alone
from .forms import Booking, Moment, Offer, Traveller, Trip
from .specialist import Specialist

TO_THE_KERB = timedelta(minutes=45)
DRIVE = timedelta(minutes=40)
CARS = (("Sandbox Taxi", 25), ("Sandbox Van", 40), ("Sandbox Limousine", 70))


class RideRequest(BaseModel):
    traveller: Traveller
    airport: Place = Field(description="The airport to be picked up at.")
    to: str = Field(max_length=500, description="The hotel or address to be driven to.")
    pickup_at: Moment = Field(description="When, in ISO 8601 with the offset from UTC.")


def request(trip: Trip, booked: Mapping[str, Booking]) -> RideRequest:
    flight, hotel = booked["flight"], booked.get("hotel")
    airport = Place(flight.destination)
    return RideRequest(
        traveller=trip.traveller,
        airport=airport,
        to=hotel.destination if hotel else airport.airports[0].city,
        pickup_at=(flight.ends_at + TO_THE_KERB).astimezone(ZoneInfo(flight.end_zone)),
    )


def simulate(asked: RideRequest, price: Callable[[int], Money]) -> Iterator[Offer]:
    airport = asked.airport.airports[0]
    zone = ZoneInfo(airport.time_zone)
    for number, (name, fare) in enumerate(CARS, 1):
        yield Offer(
            offer=f"{airport.iata}-R{number}",
            title=f"{name}, {airport.iata} → {asked.to}",
            origin=airport.iata,
            destination=asked.to,
            starts_at=asked.pickup_at.astimezone(zone),
            start_zone=airport.time_zone,
            ends_at=(asked.pickup_at.astimezone(UTC) + DRIVE).astimezone(zone),
            end_zone=airport.time_zone,
            price=price(fare),
        )


RIDE = Specialist(
    "ride",
    "Book one car that takes a traveller from an airport to an address. Gives the reference.",
    RideRequest,
    request,
    simulate,
)
agent = alone(RIDE)
