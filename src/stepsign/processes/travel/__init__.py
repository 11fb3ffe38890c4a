"""A trip: a coordinator has specialists book a flight, a hotel and a ride."""

from .coordinator import coordinate
from .flight import FLIGHT
from .hotel import HOTEL
from .ride import RIDE

travel = coordinate([FLIGHT, HOTEL], RIDE)

__all__ = ["travel"]
