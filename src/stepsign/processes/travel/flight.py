"""The flight specialist."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, time, timedelta
from functools import cache
from math import asin, cos, radians, sin, sqrt
from zoneinfo import ZoneInfo

import airportsdata
from pydantic import BaseModel, Field

from stepsign.values import Day, Money, Place

from .booking_step import alone
from .forms import Booking, Offer, Traveller, Trip
from .specialist import Specialist

EARTH_RADIUS_KM = 6371
CRUISE_KM_A_MINUTE = 14
TIMETABLE = ((time(9, 30), 100), (time(14, 0), 115), (time(22, 30), 125))  # and the fare, in %


class FlightRequest(BaseModel):
    traveller: Traveller
    origin: Place = Field(description="The city or airport to leave from.")
    destination: Place = Field(description="The city or airport to fly to.")
    date: Day = Field(description="The day of departure at the origin, as YYYY-MM-DD.")


def request(trip: Trip, booked: Mapping[str, Booking]) -> FlightRequest:
    return FlightRequest.model_validate(trip, from_attributes=True)


def simulate(asked: FlightRequest, price: Callable[[int], Money]) -> Iterator[Offer]:
    start, end = asked.origin.airports[0], asked.destination.airports[0]
    if start == end:
        return
    km = _distance(start.iata, end.iata)
    duration = timedelta(minutes=5 * round((40 + km / CRUISE_KM_A_MINUTE) / 5))
    for number, (at, percent) in enumerate(TIMETABLE, 1):
        # In UTC, since clocks may change on the way.
        leaves = datetime.combine(asked.date, at, ZoneInfo(start.time_zone)).astimezone(UTC)
        yield Offer(
            offer=f"{start.iata}-{end.iata}-{number}",
            title=f"Sandbox Air {number}, {start.iata} → {end.iata}",
            origin=start.iata,
            destination=end.iata,
            starts_at=leaves.astimezone(ZoneInfo(start.time_zone)),
            start_zone=start.time_zone,
            ends_at=(leaves + duration).astimezone(ZoneInfo(end.time_zone)),
            end_zone=end.time_zone,
            price=price((60 + km // 14) * percent // 100),
        )


@cache
def _positions() -> dict[str, tuple[float, float]]:
    rows = airportsdata.load("IATA")
    return {code: (radians(row["lat"]), radians(row["lon"])) for code, row in rows.items()}


def _distance(start: str, end: str) -> int:
    (lat1, lon1), (lat2, lon2) = _positions()[start], _positions()[end]
    haversine = sin((lat2 - lat1) / 2) ** 2 + cos(lat1) * cos(lat2) * sin((lon2 - lon1) / 2) ** 2
    return round(2 * EARTH_RADIUS_KM * asin(sqrt(haversine)))


FLIGHT = Specialist(
    "flight",
    "Book one seat on a one-way flight for a traveller, on a given day. Gives the reference.",
    FlightRequest,
    request,
    simulate,
)
agent = alone(FLIGHT)
