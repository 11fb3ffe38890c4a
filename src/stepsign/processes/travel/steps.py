"""The steps' handles, for a process that derives from this one or calls it."""

from stepsign import Step

from .forms import Booking, Itinerary, Trip

# The coordinator declares the steps for any team. These are those of the built-in one.
trip: Step[Trip] = Step("travel", "trip", Trip)
flight: Step[Booking] = Step("travel", "flight", Booking)
hotel: Step[Booking | None] = Step("travel", "hotel", Booking)
ride: Step[Booking] = Step("travel", "ride", Booking)
itinerary: Step[Itinerary] = Step("travel", "itinerary", Itinerary)
