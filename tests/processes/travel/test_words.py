import pytest


def test_a_trip_is_told_one_short_reply_at_a_time(office):
    _, agent = office()
    case = agent.open("to Vienna").case_id
    assert agent.send(case, "two").open[0]["form_data"]["nights"] == 2
    for words in ("Berlin", "Sample Person", "in 9 days"):
        reply = agent.send(case, words)
    trip = reply.results["trip"]
    assert (trip["origin"], trip["traveller"], trip["nights"]) == ("Berlin", "Sample Person", 2)


@pytest.mark.parametrize(
    ("day", "words"),
    [
        *(("", words) for words in ("next week", "Ende Januar", "下周", "irgendwann bald")),
        *(("in 9 days", words) for words in ("me", "我自己", "not sure yet", "Vienna")),
    ],
)
def test_other_talk_is_not_booked_as_the_travellers_name(office, day, words):
    _, agent = office()
    case = agent.open(f"Berlin to Vienna {day}, 2 nights").case_id
    reply = agent.send(case, words)
    assert reply.step == "trip" and "traveller" not in reply.open[0]["form_data"]


@pytest.mark.parametrize("name", ["Will Aa", "aa bb", "欧阳某"])
def test_the_last_gap_takes_an_unusual_name(office, name):
    _, agent = office()
    case = agent.open("Berlin to Vienna in 9 days, 2 nights").case_id
    assert agent.send(case, name).results["trip"]["traveller"] == name
