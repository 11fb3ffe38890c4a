from datetime import timedelta

import pytest

from stepsign.core.errors import StepsignError
from stepsign.processes.procurement import procurement
from stepsign.processes.travel import travel
from stepsign.testing import Harness
from tests.processes.procurement.conftest import Office
from tests.processes.procurement.purchase import GO, line
from tests.processes.travel.trips import TRIP

SEARCH = {"server": "box", "tool": "search", "argument": "q", "seconds": 45}
RIDES = {"server": "box", "search": "search_ride", "book": "book_ride", "cancel": "cancel_ride"}


def searching(toolbox, **tool):
    return Harness(procurement, mcp_servers={"box": toolbox}, procurement={"search": SEARCH | tool})


def test_search_steps_carry_capped_hits_which_are_no_evidence(toolbox):
    with searching(toolbox) as harness:
        purchase = Office(harness).buy().shortlisted()
        part = purchase.reply.open[0]
        hits = part["preview"]["hits"]
        assert [hit["source"] for hit in hits] == [f"https://mill.example/{n}" for n in range(8)]
        assert hits[0]["title"] == part["search"]["query"] and len(hits[0]["snippet"]) == 300
        assert "Unchecked search hits" in purchase.reply.text
        bare = {"vendor": "Alpha", "line": 1, "price": "5 EUR/piece"}
        assert purchase.refused({"quotes": [bare]})


@pytest.mark.parametrize("tool", [{"server": "absent"}, {"seconds": 0.2}])
def test_a_failed_or_slow_search_holds_nothing_up(toolbox, tool, caplog):
    with searching(toolbox, **tool) as harness:
        purchase = Office(harness).buy(line("1 piece", item="stall")).shortlisted()
        assert purchase.reply.step == "s04_quotes" and "No suggestions" in caplog.text
        assert purchase.reply.open[0]["preview"]["hits"] == []


def test_with_no_search_tool_nothing_is_fetched():
    with Harness(procurement) as harness:
        assert "preview" not in Office(harness).buy().shortlisted().reply.open[0]
        assert not harness.sql("SELECT seq FROM ledger WHERE kind LIKE 'preview%'")


def test_a_ride_is_booked_once_canceled_and_refused_through_tools(toolbox, tmp_path):
    servers = {"box": toolbox | {"cwd": tmp_path}}
    with Harness(travel, mcp_servers=servers, travel={"providers": {"ride": RIDES}}) as harness:
        agent = harness.agent("bot")

        def ride(traveller):
            case_id = agent.open(TRIP | {"traveller": traveller, "nights": 0}).case_id
            assert agent.send(case_id, GO).open[0]["preview"]["provider"] == "box"
            return agent.send(case_id, GO)

        lost = ride("Traveller A")
        assert lost.state == "working"
        harness.advance(timedelta(seconds=5))
        assert agent.get(lost.case_id).results["ride"]["reference"] == "JOB-1"
        agent.cancel(lost.case_id)
        assert (tmp_path / "canceled").read_text() == "JOB-1"
        assert ride("Unwelcome").errors[0].message == "box: No car is free."


def test_a_provider_that_lacks_a_tool_is_a_bad_setting():
    with pytest.raises(StepsignError, match=r"travel\.providers\.ride\.cancel: Field required"):
        Harness(travel, travel={"providers": {"ride": {"server": "box"}}})
