"""A trip: a coordinator has specialists book a flight, a hotel and a ride."""

from . import steps
from .coordinator import coordinate
from .flight import FLIGHT
from .forms import Trip
from .hotel import HOTEL
from .ride import RIDE

travel = coordinate([FLIGHT, HOTEL], RIDE)

__all__ = ["Trip", "steps", "travel"]
