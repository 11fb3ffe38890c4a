"""The coordinator: it takes the trip, briefs each specialist and gathers the itinerary."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from stepsign import Case, Document, FreeText, Problem, Process, Step, Summary

from . import booking_step, summaries
from .forms import Booking, Itinerary, Leg, Trip
from .itinerary import as_calendar, notes
from .settings import settings_for
from .specialist import Specialist

LAST_DAY = date(2099, 12, 31)
IN_WORDS = FreeText(
    {
        "traveller": "person",
        "origin": "origin",
        "destination": "destination",
        "date": "date",
        "nights": "nights",
    },
    tense="future",
)


def coordinate(*team: Specialist | Sequence[Specialist]) -> Process:
    """Specialists book in this order. Those in a list go side by side if the setting says so."""
    groups = [[each] if isinstance(each, Specialist) else each for each in team]
    settings = settings_for([specialist.name for group in groups for specialist in group])
    process = Process("travel", settings=settings, texts=Path(__file__).parent / "texts")
    trip = process.ask(
        "trip",
        Trip,
        check=feasible,
        free_text=IN_WORDS,
        headline=lambda trip: f"{trip.traveller}: {trip.origin} → {trip.destination}, {trip.date}",
        listed=summaries.listed_trip,
    )
    steps: dict[str, Step[Any]] = {}

    def booked(case: Case, among: Sequence[str]) -> dict[str, Booking]:
        return {name: booking for name in among if (booking := case.get(steps[name]))}

    def add(specialist: Specialist) -> None:
        earlier, wanted = list(steps), specialist.wanted
        steps[specialist.name] = booking_step.declare(
            process,
            specialist,
            request=lambda case: specialist.request(case[trip], booked(case, earlier)),
            budget=steps,
            show=[trip, *steps.values()],
            when=(lambda case: wanted(case[trip])) if wanted else None,
        )

    for group in groups:
        with process.side_by_side(when=lambda settings: settings.side_by_side):
            for specialist in group:
                add(specialist)

    def calendar(case: Case) -> list[Document]:
        return [Document("trip.ics", "text/calendar", lambda: as_calendar(case, case[itinerary]))]

    @process.auto("itinerary", show=[trip, *steps.values()], documents=calendar)
    def itinerary(case: Case) -> Itinerary:
        bookings = booked(case, list(steps))
        legs = [Leg(kind=name, **dict(booking)) for name, booking in bookings.items()]
        return Itinerary(
            traveller=case[trip].traveller,
            bookings=legs,
            total=booking_step.total([leg.price for leg in legs]),
            sandbox=any(leg.sandbox for leg in legs),
            notes=notes(case, bookings),
        )

    @process.summary
    def so_far(case: Case) -> Summary:
        if not (asked := case.get(trip)):
            return Summary()
        bookings = [] if case.given_up else list(booked(case, list(steps)).values())
        cost = booking_step.total([booking.price for booking in bookings])
        return summaries.trip(case, asked, bookings, cost)

    return process


def feasible(case: Case, trip: Trip) -> Iterator[Problem]:
    if set(trip.origin.airports) & set(trip.destination.airports):
        yield Problem("destination", "invalid", case.text("Give a place other than the origin."))
    today = case.now.astimezone(ZoneInfo(trip.origin.airports[0].time_zone)).date()
    if not today <= trip.date <= LAST_DAY:
        yield Problem(
            "date",
            "invalid",
            case.text(
                "Give a day from {today}, which is today at the origin, to {last}.",
                today=today,
                last=LAST_DAY,
            ),
        )
