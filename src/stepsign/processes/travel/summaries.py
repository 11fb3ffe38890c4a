"""What the pages say first of a trip, and of a booking that needs a signature."""

from collections.abc import Sequence
from dataclasses import replace

from stepsign import Case, Cell, Summary, Table
from stepsign.values import Money

from .forms import Booking, Offers, Order, Trip
from .settings import Settings


def listed_trip(case: Case, asked: Trip) -> Summary:
    route = f"{asked.origin} → {asked.destination}"
    return Summary(party=asked.traveller, purpose=route, due=asked.date)


def trip(case: Case, asked: Trip, bookings: Sequence[Booking], cost: Money | None) -> Summary:
    rows = [
        [Cell(each.title, note=each.reference), each.starts_at, each.ends_at, _price(case, each)]
        for each in bookings
    ]
    return replace(
        listed_trip(case, asked),
        amount=cost,
        facts=[(case.label("date"), asked.date), (case.label("nights"), asked.nights)],
        tables=[Table(case.label("bookings"), _columns(case), rows)] if rows else [],
    )


def order(case: Case, chosen: Order, offered: Offers, cost: Money | None) -> Summary:
    """`cost` is the whole trip's, with this booking."""
    facts: list[tuple[str, object]] = [(case.label("price"), _price(case, chosen))]
    if cost:
        facts.append((case.text("The trip with this booking"), Cell(cost, strong=True)))
    facts.append((case.text("Limit"), case.settings(Settings).limit))
    rows = [
        [
            Cell(each.title, source=case.text("chosen"), strong=True)
            if each.offer == chosen.offer
            else each.title,
            each.starts_at,
            each.ends_at,
            each.price,
        ]
        for each in offered.offers
    ]
    return Summary(
        amount=chosen.price,
        party=chosen.request.get("traveller", ""),
        purpose=chosen.title,
        facts=facts,
        tables=[Table(case.label("offers"), _columns(case), rows)],
    )


def _columns(case: Case) -> list[str]:
    return [case.label(name) for name in ("title", "starts_at", "ends_at", "price")]


def _price(case: Case, priced: Order | Booking) -> Cell:
    if priced.sandbox:
        return Cell(priced.price, source=case.label("sandbox"), tone="care")
    return Cell(priced.price, source=priced.provider)
