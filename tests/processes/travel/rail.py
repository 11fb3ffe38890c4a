"""A fourth specialist: the train home after the last night."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from stepsign.processes.travel.forms import Offer, Traveller
from stepsign.processes.travel.specialist import Specialist
from stepsign.values import Day, Place


class RailRequest(BaseModel):
    traveller: Traveller
    origin: Place = Field(description="The city to leave from.")
    destination: Place = Field(description="The city to go to.")
    date: Day = Field(description="The day of departure, as YYYY-MM-DD.")


def request(trip, booked):
    day = trip.date + timedelta(days=trip.nights)
    return RailRequest(
        traveller=trip.traveller, origin=trip.destination, destination=trip.origin, date=day
    )


def simulate(asked, price):
    start, end = asked.origin.airports[0], asked.destination.airports[0]
    leaves = datetime.combine(asked.date, time(17), ZoneInfo(start.time_zone))
    yield Offer(
        offer="T1",
        title=f"Sandbox Rail, {start.city} → {end.city}",
        origin=start.city,
        destination=end.city,
        starts_at=leaves,
        start_zone=start.time_zone,
        ends_at=leaves + timedelta(hours=5),
        end_zone=end.time_zone,
        price=price(75),
    )


RAIL = Specialist("rail", "Book one seat on a train.", RailRequest, request, simulate)
