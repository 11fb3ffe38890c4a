"""The itinerary's notes, and its calendar file."""

from collections.abc import Mapping
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

from stepsign import Case

from .forms import Booking, Itinerary

MARGIN = timedelta(days=2)  # of the time zones' rules, around the trip


def notes(case: Case, booked: Mapping[str, Booking]) -> list[str]:
    found = list(dict.fromkeys(each.notice for each in booked.values() if each.notice))
    flight, hotel = booked.get("flight"), booked.get("hotel")
    # Side by side, the hotel is chosen before the arrival is known.
    if flight and hotel and abs(flight.ends_at - hotel.starts_at) > timedelta(hours=15):
        found.append(
            case.text(
                "The flight lands on {arrival}, but the hotel is booked from {first}.",
                arrival=flight.ends_at.date(),
                first=hotel.starts_at.date(),
            )
        )
    return found


def as_calendar(case: Case, itinerary: Itinerary) -> bytes:
    from icalendar import Calendar, Event  # slow to import

    calendar, legs = Calendar(), itinerary.bookings
    calendar.add("prodid", "-//stepsign//travel//EN")
    calendar.add("version", "2.0")
    for leg in legs:
        event = Event()
        event.add("uid", f"{case.id}-{leg.kind}@stepsign")
        event.add("dtstamp", case.now.astimezone(UTC))
        event.add("dtstart", leg.starts_at.astimezone(ZoneInfo(leg.start_zone)))
        event.add("dtend", leg.ends_at.astimezone(ZoneInfo(leg.end_zone)))
        event.add("summary", f"[Sandbox] {leg.title}" if leg.sandbox else leg.title)
        event.add("location", leg.origin)
        lines = (itinerary.traveller, leg.reference, str(leg.price), leg.notice)
        event.add("description", "\n".join(filter(None, lines)))
        calendar.add_component(event)
    if legs:
        first, last = min(leg.starts_at for leg in legs), max(leg.ends_at for leg in legs)
        calendar.add_missing_timezones(first.date() - MARGIN, last.date() + MARGIN)
    return bytes(calendar.to_ical())
