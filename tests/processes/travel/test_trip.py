import subprocess
import sys
from datetime import timedelta

import pytest

from stepsign import Problem, Refused
from stepsign.core.errors import StepsignError
from stepsign.processes.travel import FLIGHT, HOTEL, RIDE, coordinate, flight, hotel, ride
from stepsign.processes.travel.sandbox import Sandbox
from tests.outbound.llm.scripted import Scripted
from tests.paths import ROOT
from tests.processes.travel.rail import RAIL
from tests.processes.travel.test_llm_guard import obedient
from tests.processes.travel.trips import GO, TRIP, YEAR, finish, held

FLY, STAY = {"step": "flight", **GO}, {"step": "hotel", **GO}


def statuses(harness):
    return [each.status for each in held(harness)]


def flaky(specialist, *faults):
    """The sandbox, but its first replies are lost or refused."""
    left = list(faults)

    class Flaky(Sandbox):
        async def book(self, request, offer, key):
            if left and isinstance(left[0], Refused):
                raise left.pop(0)
            reference = await super().book(request, offer, key)
            if left:
                raise left.pop(0)
            return reference

    return {specialist.name: lambda case: Flaky(case, specialist.simulate)}


def test_a_trip_from_words_to_the_itinerary(office, db):
    harness, agent = office(server={"db": db})
    case = agent.open("北京飞上海，订浦东机场酒店，再约机场到酒店的车").case_id
    gate = agent.send(case, {name: TRIP[name] for name in ("traveller", "date", "nights")})
    shown = gate.open[0]["preview"]["offers"][0]
    assert shown["price"] in gate.text and not held(harness)
    results = finish(agent, gate).results
    assert results["flight"].items() >= shown.items()
    assert "PEK-PVG" in results["flight"]["reference"]
    assert all(results[name]["sandbox"] for name in ("flight", "hotel", "ride", "itinerary"))
    assert results["itinerary"]["total"] == "323.00 USD"
    assert statuses(harness) == ["booked"] * 3


def test_the_hotel_and_the_ride_follow_the_chosen_flight(office):
    _, agent = office()
    case = agent.open(TRIP | {"destination": "虹桥机场"}).case_id
    assert "PEK-SHA-3" in agent.send(case, {**GO, "offer": "cheap"}).errors[0].message
    agent.send(case, {**GO, "offer": "PEK-SHA-3"})
    results = finish(agent, agent.send(case, {**GO, "offer": "SHA-H2"})).results
    assert results["flight"]["ends_at"] == f"{YEAR}-03-03T00:25:00+08:00"
    assert results["hotel"]["starts_at"].startswith(f"{YEAR}-03-02")
    assert results["ride"]["starts_at"] == f"{YEAR}-03-03T01:10:00+08:00"
    assert results["ride"]["origin"] == "SHA"
    assert results["ride"]["destination"] == "Sandbox City Hotel, Shanghai (SHA)"


def test_no_nights_no_hotel(office):
    _, agent = office()
    results = finish(agent, agent.open(TRIP | {"nights": 0})).results
    assert "hotel" not in results and results["ride"]["destination"] == "Shanghai"


def test_impossible_trips_are_refused(office):
    _, agent = office()
    for field, value in [("destination", "PKX"), ("date", "2020-01-01"), ("nights", -1)]:
        assert [e.field for e in agent.open(TRIP | {field: value}).errors] == [field]


def test_a_manager_signs_what_goes_over_the_limit(office):
    harness, agent = office(limit="138 USD")
    case = agent.open(TRIP).case_id
    assert agent.send(case, GO).step == "hotel"
    waiting = agent.send(case, GO)
    assert waiting.state == "auth-required" and "298.00 USD" in waiting.text
    assert harness.person("boss", "manager").sign(case, "reject").state == "rejected"
    assert statuses(harness) == ["canceled"]


def test_a_booking_under_way_counts_towards_the_limit(office):
    providers = flaky(FLIGHT, OSError())
    harness, agent = office(limit="200 USD", side_by_side=True, providers=providers)
    opened = agent.open(TRIP)
    assert [part["step"]["name"] for part in opened.open] == ["flight", "hotel"]
    assert agent.send(opened.case_id, FLY).state == "working"
    assert agent.send(opened.case_id, STAY).open[0]["type"] == "signoff"
    harness.advance(timedelta(seconds=2))
    assert harness.person("boss", "manager").sign(opened.case_id).step == "ride"


def test_a_proposal_counts_towards_the_limit(office):
    _, agent = office(limit="150 USD", side_by_side=True)
    case = agent.open(TRIP).case_id
    agent.send(case, STAY)
    assert [part["type"] for part in agent.send(case, FLY).open] == ["signoff", "signoff"]


def test_side_by_side_an_overnight_flight_is_noted(office):
    _, agent = office(side_by_side=True)
    reply = finish(agent, agent.open(TRIP | {"origin": "New York"}))
    assert f"lands on {YEAR}-03-03" in reply.results["itinerary"]["notes"][-1]


def test_cancelling_after_a_restart_undoes_the_bookings(office, db):
    first, agent = office(server={"db": db})
    case = agent.open(TRIP).case_id
    agent.send(case, GO), agent.send(case, GO)
    with type(first)(first._process, db=db) as second:
        assert second.person("root", "admin", "manager").cancel(case).state == "canceled"
    assert statuses(first) == ["canceled", "canceled"]


@pytest.mark.parametrize("then", ["retry", "cancel"])
def test_a_failed_booking_is_retried_or_cancelled(office, then):
    providers = flaky(FLIGHT, *[OSError("lost")] * 4)
    harness, agent = office(server={"model": Scripted(obedient)}, providers=providers)
    case = agent.send(agent.open(TRIP).case_id, GO).case_id
    for _ in range(3):
        harness.advance(timedelta(seconds=10))
    assert agent.get(case).errors[0].code == "failed"
    agent.send(case, GO) if then == "retry" else agent.cancel(case)
    expected = ("booked", 5) if then == "retry" else ("canceled", 4)
    assert [(each.status, each.calls) for each in held(harness)] == [expected]


def test_a_refused_booking_gets_new_offers(office):
    harness, agent = office(providers=flaky(FLIGHT, Refused(Problem("", "invalid", "Sold out."))))
    reply = agent.send(agent.open(TRIP).case_id, GO)
    assert reply.errors[0].message == "Sold out." and reply.open[0]["preview"]["offers"]
    assert agent.send(reply.case_id, GO).step == "hotel" and statuses(harness) == ["booked"]


def test_a_flight_that_has_left_is_not_booked(office):
    harness, agent = office()
    case = agent.open(TRIP).case_id
    harness.advance(timedelta(days=800))
    assert "no offer" in agent.send(case, GO).errors[0].message and not held(harness)


def test_providers_are_chosen_by_name(office):
    _, agent = office(providers={"flight": "tests.processes.travel.test_trip:Airline"})
    shown = agent.open(TRIP).open[0]["preview"]
    assert (shown["provider"], shown["sandbox"], shown["notice"]) == ("airline", False, None)
    with pytest.raises(StepsignError, match="Use: flight, hotel, ride"):
        office(providers={"flights": Airline})


def test_a_price_in_another_currency_is_signed(office):
    _, agent = office(providers={"flight": Airline})
    assert agent.send(agent.open(TRIP).case_id, GO).state == "auth-required"


class Airline(Sandbox):
    name, sandbox = "airline", False

    def __init__(self, case):
        super().__init__(case, FLIGHT.simulate)

    async def search(self, request, currency):
        return await super().search(request, "EUR")


def test_a_fourth_specialist_takes_one_module_and_one_line(office):
    travel = coordinate([FLIGHT, HOTEL], RIDE, RAIL)
    _, agent = office(travel, server={"model": Scripted(obedient)})
    itinerary = finish(agent, agent.open(TRIP)).results["itinerary"]
    assert (itinerary["bookings"][3]["kind"], itinerary["bookings"][3]["path"]) == ("rail", "model")
    assert itinerary["total"] == "398.00 USD"


@pytest.mark.parametrize(
    ("module", "asked"),
    [
        (flight, {"origin": "PEK", "destination": "PVG", "date": TRIP["date"]}),
        (hotel, {"near": "PVG", "check_in": TRIP["date"], "nights": 1}),
        (ride, {"airport": "PVG", "to": "The Bund", "pickup_at": f"{YEAR}-03-02T12:00+08:00"}),
    ],
)
def test_each_specialist_works_alone(office, module, asked):
    _, agent = office(module.agent)
    reply = finish(agent, agent.open({"traveller": "Traveller A", **asked}))
    assert "PVG" in reply.results[module.agent.name]["reference"]


@pytest.mark.parametrize("language", ["de", "zh-CN", "zh-TW"])
def test_it_speaks_four_languages(office, language):
    _, agent = office(server={"language": language}, limit="1 USD")
    gate = agent.open(TRIP)
    text = gate.text + agent.send(gate.case_id, GO).text
    assert not any(words in text for words in ("Proceed to book", "made up", "over the limit"))


def test_it_runs_without_langchain():
    program = """
import sys
sys.modules["langchain_core"] = sys.modules["langchain"] = None
from stepsign.processes.travel import travel
from stepsign.testing import Harness
from tests.processes.travel.trips import TRIP, finish
with Harness(travel) as harness:
    agent = harness.agent("bot")
    print(finish(agent, agent.open(TRIP)).results["ride"]["path"])
"""
    root = ROOT
    assert subprocess.check_output([sys.executable, "-c", program], cwd=root).strip() == b"direct"
