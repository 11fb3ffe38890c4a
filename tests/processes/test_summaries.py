"""What the pages say first of a claim, a trip, a quotation and an enquiry."""

from datetime import timedelta

from stepsign.processes.expense import expense
from stepsign.processes.quote import quote
from stepsign.processes.sales import sales
from stepsign.processes.travel import travel
from stepsign.testing import Harness
from tests.processes.summaries import Seen

GO = {"proceed": True}


def test_a_claim_names_its_receipt_or_that_it_has_none():
    with Harness(expense) as harness:
        bot, boss = harness.agent("bot"), harness.person("boss", "manager")
        claim = {"date": str(harness.now.date()), "amount": "1500 EUR", "purpose": "Fair"}
        bare = Seen(boss, bot.open(claim).case_id, "de")
        (asked,) = bare.proposals
        assert (str(asked.amount), asked.party, asked.purpose) == ("1500.00 EUR", "bot", "Fair")
        assert list(bare.facts(asked).values())[-1] == "ohne Beleg"
        assert bare.whole.amount == asked.amount
        page = Seen(boss, bot.open(claim | {"receipt": "a.txt"}, files={"a.txt": b"1500"}).case_id)
        assert page.facts(page.proposals[0])["Receipt"] == "a.txt"
        assert len(page.proposals[0].facts) == 2


def test_a_booking_stands_among_its_rivals_and_the_trip_adds_up_what_is_booked():
    with Harness(travel, travel={"limit": "1 EUR"}) as harness:
        bot, boss = harness.agent("bot"), harness.person("boss", "manager")
        day = str(harness.now.date() + timedelta(30))
        trip = {"traveller": "Ann", "origin": "TPE", "destination": "NRT", "date": day, "nights": 2}
        case_id = bot.open(trip).case_id
        bot.send(case_id, GO).accepted()
        page = Seen(boss, case_id)
        (flight,) = page.proposals
        offers = page.rows(flight, "Offers")
        assert len(offers) > 1
        assert [row[0] for row in offers if "chosen" in row[0]] == [f"{flight.purpose} | chosen"]
        assert (flight.party, page.whole.amount) == ("Ann", None)
        boss.sign(case_id).accepted()
        bot.send(case_id, GO).accepted()
        page = Seen(boss, case_id)
        (hotel,) = page.proposals
        with_hotel = dict(hotel.facts)["The trip with this booking"].value
        assert (page.whole.amount, with_hotel) == (flight.amount, flight.amount + hotel.amount)
        assert page.rows(page.whole, "Bookings")[0][-1].endswith("| Sandbox")
        bot.cancel(case_id, "Ill")
        assert Seen(boss, case_id).whole.amount is None


def test_a_quotation_keeps_its_caveats_in_the_readers_language():
    with Harness(quote) as harness:
        bot = harness.agent("bot")
        asked = {"product": "steel plate", "quantity": "2 sheet", "stock": "1 sheet"}
        reply = bot.open(asked).accepted()
        page = Seen(bot, reply.case_id, "de")
        assert (page.whole.reference, str(page.whole.amount)) == (
            "Q-000001",
            reply.results["quotation"]["total"],
        )
        assert "Bestand" in list(page.facts(page.whole).values())[-1]


def test_an_enquiry_is_summed_up_even_without_the_quotations_step():
    shorter = sales.derive("shorter", drop=["quotation"])
    with Harness(shorter) as harness:
        bot = harness.agent("bot")
        page = Seen(bot, bot.open({"product": "Wire", "quantity": "5 kg"}).case_id)
        assert (page.whole.purpose, page.facts(page.whole)) == ("Wire", {"Quantity": "5 kg"})
